"""`seatrial logs`"""

import sys
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from seatrial.cli import options
from seatrial.domain.errors import UsageError

if TYPE_CHECKING:
    from seatrial.aws.job_log import JobLog
    from seatrial.cli.job_logs import CaseJob
    from seatrial.domain.result import CaseResult, Result


def logs(
    run: options.RunName,
    case: Annotated[str, Argument(metavar="CASE", help="A case's id, or a glob.")] = "*",
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep printing until the cases end.")
    ] = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Print the logs of a run's jobs, from whichever region ran them."""
    from seatrial.cli.following import later
    from seatrial.cli.gate import connect
    from seatrial.cli.job_logs import jobs_of, printable
    from seatrial.cli.messages import say

    read: dict[CaseJob, JobLog] = {}
    heard: list[CaseJob] = []
    with connect(config, gate) as client:
        result = client.result(client.run_id(run))
        while True:
            cases = _matching(result, case)
            for job in (job for each in cases for job in jobs_of(client, each)):
                log = read.setdefault(job, client.log(job.region, job.name))
                for text in printable(log):
                    if heard[-1:] != [job]:
                        heard.append(job)
                        print(f"== {job}")
                    sys.stdout.write(text)
            sys.stdout.flush()
            if not follow or all(each.verdict for each in cases):
                break
            result = later(client, result)
    for each in cases:
        if all(job.case_id != each.id for job in heard):
            say(f"{each.id} has no log: {each.reason}")


def _matching(result: "Result", glob: str) -> "list[CaseResult]":
    cases = [
        case
        for case in result.cases
        if fnmatchcase(case.id, glob) or case.id.startswith(f"{glob}/")
    ]
    if not cases:
        has = ", ".join(case.id for case in result.cases) or "no cases"
        raise UsageError(f'run {result.run_id} has no case "{glob}". It has: {has}')
    return cases
