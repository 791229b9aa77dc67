"""Translates a training job into the `HostJob` that local hosts run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seatrial.aws.launchers import STAND_IN_PACKAGES
from seatrial.domain.case import InstanceGroup
from seatrial.domain.instances import devices
from seatrial.offline.environments.training import RECIPES
from seatrial.offline.hosts.job import Channel, HostJob
from seatrial.offline.sagemaker.job import TrainingJob


def host_job(job: TrainingJob, folder: Path) -> HostJob:
    """The job for the hosts, with its channels and checkpoints to be staged under `folder`."""
    request = job.request
    environment = request.get("Environment", {})
    algorithm = request["AlgorithmSpecification"]
    checkpoints = request.get("CheckpointConfig", {})
    channels = {
        channel["ChannelName"]: _channel(channel, algorithm, folder / "channels")
        for channel in request.get("InputDataConfig", ())
    }
    return HostJob(
        name=job.name,
        instance_type=job.instance_type,
        instance_count=job.instance_count,
        framework=environment.get("SEATRIAL_IMAGE_FRAMEWORK") or _framework(algorithm),
        version=environment.get("SEATRIAL_IMAGE_VERSION"),
        accelerator=environment.get("SEATRIAL_IMAGE_ACCELERATOR"),
        packages=tuple(environment.get(STAND_IN_PACKAGES, "").split()),
        devices_per_host=devices(job.instance_type, cpu_stands_in=True),
        hyperparameters=request.get("HyperParameters", {}),
        environment=environment,
        channels=channels,
        entry_point=tuple(algorithm.get("ContainerEntrypoint", ())),
        arguments=tuple(algorithm.get("ContainerArguments", ())),
        checkpoints=folder / "checkpoints" if checkpoints else None,
        checkpoint_path=checkpoints.get("LocalPath", HostJob.checkpoint_path),
        region=job.region,
        groups=tuple(
            InstanceGroup(each["InstanceGroupName"], each["InstanceType"], each["InstanceCount"])
            for each in request["ResourceConfig"].get("InstanceGroups", ())
        ),
    )


def _framework(algorithm: Mapping[str, Any]) -> str | None:
    """The framework in the image's name, for a job that did not come through the gate."""
    repository = algorithm.get("TrainingImage", "").partition("/")[2].partition(":")[0]
    return next((name for name in RECIPES if name in repository), HostJob.framework)


def _channel(channel: Mapping[str, Any], algorithm: Mapping[str, Any], parent: Path) -> Channel:
    source = channel["DataSource"]["S3DataSource"]
    return Channel(
        folder=parent / channel["ChannelName"],
        content_type=channel.get("ContentType"),
        distribution=source.get("S3DataDistributionType", Channel.distribution),
        input_mode=channel.get("InputMode", algorithm["TrainingInputMode"]),
    )
