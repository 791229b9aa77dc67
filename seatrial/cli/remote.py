"""A deployed gate, as the command line reaches it: it reads the table, and asks for the rest."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from seatrial.aws.account import Account, explaining_access
from seatrial.aws.artifacts import PackageBucket
from seatrial.aws.errors import translated
from seatrial.aws.job_log import JobLog
from seatrial.aws.names import Names
from seatrial.domain.case import Package
from seatrial.domain.errors import Refused, Unavailable, UsageError
from seatrial.store.dynamodb import DynamoStore
from seatrial.workflow.shared.commands import Cancel, Command, Find, Reply, Start

_SAFE_TO_REPEAT = (Start, Find, Cancel)
_PAUSES = (1, 2)
_PASSING_FAULTS = ("Unavailable", "Conflict", "Sandbox.Timedout")


class Remote:
    def __init__(self, names: Names, account: Account) -> None:
        self.names = names
        self.account = account
        self.store = DynamoStore(account.client("dynamodb"), names.table)

    def send(self, command: Command) -> Reply:
        """Raises `UsageError` if the gate refuses the command."""
        for pause in _PAUSES if isinstance(command, _SAFE_TO_REPEAT) else ():
            with suppress(Unavailable):
                return self._invoke(command)
            time.sleep(pause)
        return self._invoke(command)

    def publish(self, packages: Iterable[Package], archives: Mapping[str, bytes]) -> None:
        """Puts packages that were never deployed where the gate will look for them."""
        home = self.account.home
        bucket = self.names.bucket(self.account.caller.account, home)
        store = PackageBucket(self.account.client("s3"), bucket)
        if_denied = f"--suite needs to list s3://{bucket}, and to read and write its packages/*."
        with explaining_access(if_denied), _explaining_absence(self.names, home):
            for package in packages:
                store.publish(package, lambda each: archives[each.sha256])

    def log(self, region: str, job: str) -> JobLog:
        return JobLog(self.account.client("logs", region), job)

    def _invoke(self, command: Command) -> Reply:
        function = self.names.function("control")
        with translated():
            response = self.account.client("lambda").invoke(
                FunctionName=function, Payload=command.model_dump_json().encode()
            )
            payload = response["Payload"].read()
        if "FunctionError" in response:
            fault = json.loads(payload)
            said = f"{function} failed: {fault.get('errorType')}: {fault.get('errorMessage')}"
            if fault.get("errorType") in _PASSING_FAULTS:
                raise Unavailable(said)
            raise UsageError(f"{said}\nIts log in CloudWatch, in {self.account.home}, says more.")
        reply = Reply.model_validate_json(payload)
        if reply.error:
            raise UsageError(reply.error)
        return reply


@contextmanager
def reach(gate: str, home: str | None) -> Iterator[Remote]:
    """Within the block, a gate that cannot be reached raises `UsageError` with the remedy."""
    names = Names(gate)
    with explaining_access(f"The managed policy {names.ci_policy} allows what CI needs."):
        account = Account(home)
        with _explaining_absence(names, account.home):
            yield Remote(names, account)


@contextmanager
def _explaining_absence(names: Names, home: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.code not in ("ResourceNotFoundException", "NoSuchBucket"):
            raise
        raise UsageError(
            f'no gate named "{names.gate}" is deployed in {home} of this account. '
            "Deploy it with: cdk deploy --all\nTo check the account first: seatrial doctor"
        ) from error
