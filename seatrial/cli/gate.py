"""A deployed gate, as the command line reaches it."""

import json
import os
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seatrial.aws.account import Account, explaining_access
from seatrial.aws.artifacts import PackageBucket
from seatrial.aws.errors import map_errors
from seatrial.aws.evidence import JobLog
from seatrial.aws.names import Names
from seatrial.cli.images import NamedImage, parse_image
from seatrial.cli.messages import warn
from seatrial.cli.options import CONFIG_VARIABLE, DEFAULT_CONFIG
from seatrial.config.loading import load_config
from seatrial.model.case import Package
from seatrial.model.errors import AwsError, TransientError, UsageError
from seatrial.model.image import ImageRef
from seatrial.model.result import Result
from seatrial.model.verdict import Verdict
from seatrial.report.wording import grounds
from seatrial.store.dynamodb import DynamoStore
from seatrial.store.results import find_run, latest_run, read_result
from seatrial.workflow.protocol import (
    FOR_APPROVERS,
    PROOF,
    Cancel,
    Command,
    Find,
    Reply,
    Start,
    subject_of,
)

_SAFE_TO_REPEAT = (Start, Find, Cancel)
_PAUSES = (1, 2)
_PAUSES_IF_THROTTLED = (1, 2, 4, 8, 15, 15, 15, 0)
_PASSING_FAULTS = ("TransientError", "Conflict", "Sandbox.Timedout")


class GateClient:
    """It reads the table itself, and sends every change to one of the gate's functions."""

    def __init__(self, names: Names, account: Account, flags: tuple[str, ...]) -> None:
        self.names = names
        self.account = account
        self.store = DynamoStore(account.client("dynamodb"), names.table)
        self._flags = flags  # those that chose this gate, for the commands that are suggested

    def send(self, command: Command, *, quiet: bool = False) -> Reply:
        """Prints the reply's warnings. Raises `UsageError` if the gate refuses the command."""
        reply = self._answer(command)
        for warning in () if quiet else reply.warnings:
            warn(warning)
        return reply

    def _answer(self, command: Command) -> Reply:
        for pause in _PAUSES if isinstance(command, _SAFE_TO_REPEAT) else ():
            with suppress(TransientError):
                return self._invoke(command)
            time.sleep(pause)
        return self._invoke(command)

    def own(self, image: NamedImage) -> ImageRef:
        """The image's name within this gate's registry. A URI must name that very registry."""
        image.require_region(self.account.home)
        if image.account:
            image.require_account(self.account.caller.account)
        return image.ref

    def latest_run_id(self, image: NamedImage) -> str | None:
        return self.send(Find(image=self.own(image))).run_id

    def run_id(self, name: str) -> str:
        """The id of the run that a whole id, the start of one, or an image names."""
        if ":" not in name:
            return find_run(self.store, name).id
        if run_id := self.latest_run_id(parse_image(name)):
            return run_id
        raise UsageError(f"{name} has no run. Start one with: {self.command('run', name)}")

    def result(self, run_id: str) -> Result:
        return read_result(self.store, run_id, time.time())

    def command(self, *words: str) -> str:
        return shlex.join(["seatrial", *words, *self._flags])

    def again(self, result: Result) -> str | None:
        """The command that runs again what did not pass. None if none would start a job."""
        cases = [case for case in result.cases if not case.waived]
        if result.verdict is None:
            return None
        if any(case.has_failed for case in cases):
            return self.command("rerun", result.run_id, "--failed")
        if any(case.verdict is Verdict.INCONCLUSIVE for case in cases):
            latest = latest_run(self.store, result.run_id.partition("-")[0])
            is_settled = latest and latest.verdict is Verdict.PASSED
            return None if is_settled else self.command("rerun", result.run_id)
        blocking = [run_id for run_id, case in grounds(result) if not case.waived]
        return self.command("rerun", blocking[0], "--failed") if blocking else None

    def logs(self, result: Result) -> str | None:
        """The command that prints the first failure's log, or else all. None if no job ran."""
        for run_id, case in grounds(result):
            if case.verdict is Verdict.FAILED:
                return self.command("logs", run_id, case.id)
        ran = (c.reused_from or any(a.started_at for a in c.attempts) for c in result.cases)
        return self.command("logs", result.run_id) if any(ran) else None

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
        payload = command.model_dump(mode="json")
        if not isinstance(command, Find):
            payload[PROOF] = self.account.sign(subject_of(self.names.gate, payload))
        is_approval = isinstance(command, FOR_APPROVERS)
        return self._ask(self.names.function("control" if is_approval else "submit"), payload)

    def _ask(self, function: str, command: dict[str, object]) -> Reply:
        with map_errors():
            response = self._once_admitted(function, json.dumps(command).encode())
            payload = response["Payload"].read()
        if "FunctionError" in response:
            fault = json.loads(payload)
            said = f"{function} failed: {fault.get('errorType')}: {fault.get('errorMessage')}"
            if fault.get("errorType") in _PASSING_FAULTS:
                raise TransientError(said)
            raise UsageError(f"{said}\nIts log in CloudWatch, in {self.account.home}, says more.")
        reply = Reply.model_validate_json(payload)
        if reply.error:
            raise UsageError(reply.error)
        return reply

    def _once_admitted(self, function: str, payload: bytes) -> Any:
        """A throttled call has run nothing, so any command can be sent again."""
        client = self.account.client("lambda")
        for pause in _PAUSES_IF_THROTTLED:
            with suppress(client.exceptions.TooManyRequestsException):
                return client.invoke(FunctionName=function, Payload=payload)
            time.sleep(pause)
        raise UsageError(
            f"Lambda has throttled {function} for a minute, and the command did nothing. "
            f'Try again, or raise the quota "Concurrent executions" in {self.account.home}.'
        )


@contextmanager
def connect(config: Path, name: str | None = None) -> Iterator[GateClient]:
    """The gate of that name, or else the configuration's. Trouble reaching it is a `UsageError`."""
    home, flags = None, ("--gate", name) if name else config_flags(config)
    if not name:
        loaded = load_config(config)
        name, home = loaded.name, loaded.home
    names = Names(name)
    policies = (
        f"The managed policy {names.runner_policy} allows what CI needs. "
        f"To waive or release takes {names.approver_policy}."
    )
    with explaining_access(policies):
        account = Account(home)
        with _explaining_absence(names, account.home):
            yield GateClient(names, account, flags)


@contextmanager
def _explaining_absence(names: Names, home: str) -> Iterator[None]:
    try:
        yield
    except AwsError as error:
        if error.code not in ("ResourceNotFoundException", "NoSuchBucket"):
            raise
        raise UsageError(
            f'no gate named "{names.gate}" is deployed in {home} of this account. '
            "Deploy it with: cdk deploy --all\nTo check the account first: seatrial doctor"
        ) from error


def config_flags(config: Path) -> tuple[str, ...]:
    implied = Path(os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)
    return () if config == implied else ("--config", str(config))
