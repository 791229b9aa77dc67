"""The reaper: stops what a dead execution left running, and closes its rows.

It works from this deployment's open rows alone, so it cannot touch anybody else's job.
"""

from seatrial.model.attempt import Attempt
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun, Run
from seatrial.steps import log, tracking
from seatrial.steps.conclude import conclude
from seatrial.steps.rounds import Round
from seatrial.steps.state import CaseState, despite_conflicts
from seatrial.steps.stopping import Stopper
from seatrial.steps.verdicts import finalize, settle, settle_the_rest


def reap_execution(gate: Gate, run_id: str, case_id: str | None, status: str) -> int:
    """When an execution has ended badly. Returns how many workloads it told to stop."""
    run = gate.ledger.get(Run, *Run.key_of(run_id))
    if run is None or (case_id is not None and case_id not in run.case_ids):
        return 0
    why = f"its execution ended as {status}"
    if case_id is not None:
        return len(settle(gate, run_id, case_id, why).open_attempts)
    stopped = settle_the_rest(gate, run_id, why)
    conclude(gate, run_id)
    return stopped


def reap(gate: Gate) -> int:
    """On a schedule, for events that were lost. Returns how many workloads were still live."""
    live, stopper = 0, Stopper(gate)
    with Round() as this_round:
        with this_round.item("the open runs"):
            for run in gate.ledger.open_rows(Run):
                with this_round.item(f"run {run.id}"):
                    _reap_run(gate, run)
        cases = dict.fromkeys((a.run_id, a.case_id) for a in gate.ledger.open_rows(Attempt))
        for run_id, case_id in cases:
            with this_round.item(f"{case_id} of run {run_id}"):
                live += _reap_case(gate, stopper, run_id, case_id)
    return live


def _reap_run(gate: Gate, run: Run) -> None:
    state = "ended" if run.verdict else gate.executions.state(run.id)
    waited = gate.clock.now() - run.created_at
    if state == "ended":
        conclude(gate, run.id)
    elif state == "absent" and waited > gate.settings.timings.start_patience:
        log.warning("run %s has no execution; starting it", run.id)
        gate.executions.start(run.id)


def _reap_case(gate: Gate, stopper: Stopper, run_id: str, case_id: str) -> int:
    case = gate.ledger.get(CaseRun, run_id, case_id)
    if case is None or case.assessment is None:
        return 0
    stopper.stop(finalize(gate, run_id, case_id, "").open_attempts)

    def close_what_has_ended() -> int:
        state = CaseState.load(gate, run_id, case_id)
        for attempt in [a for a in state.attempts if a.region not in stopper.silent_regions]:
            if attempt.outcome is None:
                tracking.refresh(state, attempt)
            elif attempt.undeleted:
                tracking.delete_pipeline(state, attempt)
        return len(state.open_attempts)

    return despite_conflicts(close_what_has_ended)
