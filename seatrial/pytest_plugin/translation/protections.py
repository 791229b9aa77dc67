"""A job's network, keys and spot. It runs with them, or not at all."""

from collections.abc import Mapping
from typing import Any

from seatrial.pytest_plugin.translation import debugger
from seatrial.pytest_plugin.translation.inputs import NotCarried
from seatrial.workflow.protocol import Protection


def confined_to(request: Mapping[str, Any], region: str, home: Protection | None) -> str | None:
    """The one region in which the job may run, if any. Raises `NotCarried`.

    Debugger's rules name an image of that region. With a VPC or a key it must be home, since
    scripts and data pass through the bucket there.
    """
    if request.get("EnableManagedSpotTraining"):
        raise NotCarried("it asks for spot training, which the gate does not use")
    vpc = request.get("VpcConfig", {})
    keys = {
        request.get("OutputDataConfig", {}).get("KmsKeyId"),
        request.get("ResourceConfig", {}).get("VolumeKmsKeyId"),
    } - {None, ""}
    if not (vpc or keys):
        return region if debugger.carried(request) else None
    own = home if home and home.region == region else Protection(region=region)
    lacks = [f"the KMS key {key}" for key in sorted(keys) if not _is_key(key, own.kms_key)]
    subnets, groups = vpc.get("Subnets", ()), vpc.get("SecurityGroupIds", ())
    if vpc and (set(subnets), set(groups)) != (set(own.subnets), set(own.security_groups)):
        lacks.insert(0, f"the VPC of {', '.join([*subnets, *groups])}")
    if lacks:
        raise NotCarried(
            f"it asks for {' and '.join(lacks)}. That takes a gate on AWS whose first region "
            f"is {region}, with just these under `per_region`"
        )
    return region


def _is_key(asked: str, arn: str | None) -> bool:
    return arn is not None and asked in (arn, arn.rpartition("/")[2])
