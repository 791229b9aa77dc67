"""Record: make a case's verdict final, after Judge or after an error."""

from seatrial.domain.verdict import Verdict
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.verdicts import finish_case, finish_open_cases


def record(services: Services, run_id: str, case_id: str, error: str | None = None) -> Verdict:
    otherwise = f"the gate could not finish the case: {(error or 'it was not judged')[:1000]}"
    case = finish_case(services, run_id, case_id, otherwise).case
    if case.verdict is Verdict.FAILED and case.limits.fail_fast:
        fail_fast(services, run_id, case_id)
    return case.verdict or Verdict.INCONCLUSIVE


def fail_fast(services: Services, run_id: str, failed_case: str) -> None:
    finish_open_cases(
        services, run_id, f"stopped, because {failed_case} failed and fail_fast is set"
    )
