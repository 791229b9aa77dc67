"""A deployment's ports, on boto3."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from seatrial.aws.announcer import EventAnnouncer
from seatrial.aws.artifacts import S3Artifacts
from seatrial.aws.executions import RunExecutions
from seatrial.aws.images import EcrImages
from seatrial.aws.ledger import DynamoLedger
from seatrial.aws.workloads import SageMakerWorkloads
from seatrial.model.case import Package
from seatrial.model.catalog import Catalog
from seatrial.model.names import Names
from seatrial.model.ports import Gate
from seatrial.model.settings import Settings


class SystemClock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def connect(
    settings: Settings,
    clients: Callable[[str, str], Any],
    *,
    partition: str,
    account: str,
    catalog: Callable[[], Catalog],
    archive_of: Callable[[Package], bytes],
) -> Gate:
    """Makes no call, and no client but the table's: a step pays only for what it uses."""
    names, home = Names(settings.name), settings.home
    machine = f"arn:{partition}:states:{home}:{account}:stateMachine:{names.run_machine}"
    topic = f"arn:{partition}:sns:{home}:{account}:{names.topic}"
    return Gate(
        settings=settings,
        catalog=catalog,
        clock=SystemClock(),
        ledger=DynamoLedger(clients("dynamodb", home), names.table),
        workloads=SageMakerWorkloads(partial(clients, "sagemaker")),
        images=EcrImages(partial(clients, "ecr"), home, settings.timings),
        artifacts=S3Artifacts(
            settings.sites, partial(clients, "s3"), partial(clients, "logs"), archive_of
        ),
        executions=RunExecutions(partial(clients, "stepfunctions", home), machine),
        announcer=EventAnnouncer(lambda service: clients(service, home), settings.name, topic),
    )
