"""Makes a case's verdict final. It is written once, and nothing launches after it."""

from dataclasses import replace

from seatrial.model.attempt import Outcome
from seatrial.model.digest import Finding
from seatrial.model.errors import Unavailable
from seatrial.model.ports import Gate
from seatrial.model.rows import Row
from seatrial.model.run import CaseRun
from seatrial.model.verdict import Assessment, Verdict, inconclusive
from seatrial.steps import log, tracking
from seatrial.steps.state import CaseState, despite_conflicts
from seatrial.steps.stopping import Stopper


def settle(gate: Gate, run_id: str, case_id: str, otherwise: str) -> CaseState:
    """Ends a case with its draft or, lacking one, as inconclusive. Stops what it has running."""
    state = finalize(gate, run_id, case_id, otherwise)
    Stopper(gate).stop(state.open_attempts)
    return state


def settle_the_rest(gate: Gate, run_id: str, otherwise: str) -> int:
    """Ends every case of a run that has no verdict. Returns how many workloads it told to stop."""
    undecided = [case for case in gate.ledger.rows(CaseRun, run_id) if case.assessment is None]
    states = [finalize(gate, run_id, case.case.id, otherwise) for case in undecided]
    attempts = [attempt for state in states for attempt in state.open_attempts]
    Stopper(gate).stop(attempts)
    return len(attempts)


def finalize(gate: Gate, run_id: str, case_id: str, otherwise: str) -> CaseState:
    """Writes the verdict if there is none, and marks every open attempt as one that we stop."""

    def read_and_write() -> CaseState:
        state = CaseState.load(gate, run_id, case_id)
        if state.case.assessment is None:
            state.save(*_final_rows(state, state.case.draft or inconclusive(otherwise)))
            log.info("%s is %s", case_id, state.case.verdict)
        for attempt in state.open_attempts:
            if not attempt.stopping:
                state.save(tracking.marked(attempt, Outcome.CANCELLED, state.now))
        return state

    return despite_conflicts(read_and_write)


def repeating(gate: Gate, case: CaseRun, finding: Finding) -> CaseRun:
    """The case, ended with the verdict that another run reached."""
    source = gate.ledger.get(CaseRun, finding.run_id, finding.case_id)
    if source is None or source.assessment is None:
        raise Unavailable(f"run {finding.run_id} has lost its case {finding.case_id}")
    return replace(
        case,
        draft=None,
        assessment=source.assessment,
        region=source.region,
        reused_from=finding.run_id,
        ended_at=gate.clock.now(),
    )


def _final_rows(state: CaseState, assessment: Assessment) -> list[Row]:
    gate, case = state.gate, state.case
    final = replace(case, draft=None, assessment=assessment, ended_at=state.now)
    digest, name = case.image.digest or "", Finding.name_for(case.case, gate.settings.ran_on)
    known = gate.ledger.get(Finding, digest, name)
    if known and known.verdict is Verdict.FAILED:
        sticks = not case.fresh and assessment.verdict is not Verdict.FAILED
        return [repeating(gate, case, known) if sticks else final]
    if assessment.verdict is Verdict.INCONCLUSIVE:
        return [final]
    if known and assessment.verdict is Verdict.PASSED:
        return [final, known]  # unchanged, but a failure that lands meanwhile makes this conflict
    finding = Finding(
        revision=known.revision if known else 0,
        digest=digest,
        name=name,
        verdict=assessment.verdict,
        run_id=case.run_id,
        case_id=case.case.id,
    )
    return [final, finding]
