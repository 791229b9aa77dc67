"""Record: make a case's verdict final, after Judge or after an error."""

from seatrial.model.ports import Gate
from seatrial.model.verdict import Verdict
from seatrial.steps.verdicts import settle, settle_the_rest


def record(gate: Gate, run_id: str, case_id: str, error: str | None = None) -> Verdict:
    otherwise = f"the gate could not finish the case: {(error or 'it was not judged')[:1000]}"
    case = settle(gate, run_id, case_id, otherwise).case
    if case.verdict is Verdict.FAILED and case.terms.fail_fast:
        fail_fast(gate, run_id, case_id)
    return case.verdict or Verdict.INCONCLUSIVE


def fail_fast(gate: Gate, run_id: str, failed_case: str) -> None:
    settle_the_rest(gate, run_id, f"stopped, because {failed_case} failed and fail_fast is set")
