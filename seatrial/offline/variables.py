"""The environment variables that keep an offline gate away from AWS."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

ACCOUNT = "000000000000"


def offline_variables(region: str, emulator_url: str, sagemaker_url: str) -> dict[str, str]:
    """What points boto3, the AWS CLI and the CDK at the offline gate, and at nothing else."""
    already_exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    exempt = ",".join(filter(None, ["127.0.0.1", already_exempt]))
    return {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ENDPOINT_URL": emulator_url,
        "AWS_ENDPOINT_URL_S3": emulator_url,
        "AWS_ENDPOINT_URL_SAGEMAKER": sagemaker_url,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "NO_PROXY": exempt,
        "no_proxy": exempt,
    }


def foreign_variables(offline: Mapping[str, str]) -> list[str]:
    """The user's own AWS settings (a profile, a session token), which have to be unset."""
    return sorted(
        name for name in os.environ if name.startswith(("AWS_", "CDK_")) and name not in offline
    )


@contextmanager
def applied(offline: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.pop(name, None) for name in [*foreign_variables(offline), *offline]}
    os.environ.update(offline)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
