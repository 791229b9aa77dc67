"""Conclude: write a run's verdict, promote its image, and tell of it."""

from collections import Counter
from dataclasses import replace

from seatrial.model.errors import Conflict, Refused, Unavailable
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun, Run
from seatrial.model.verdict import Verdict
from seatrial.steps import log
from seatrial.steps.promotion import promote
from seatrial.steps.results import get_run, read_result
from seatrial.steps.state import despite_conflicts
from seatrial.steps.verdicts import settle_the_rest


def conclude(gate: Gate, run_id: str) -> Verdict:
    settle_the_rest(gate, run_id, "the run ended before the case did")
    run = despite_conflicts(lambda: _write_verdict(gate, run_id))
    try:
        despite_conflicts(lambda: _follow_up(gate, run_id))
    except (Unavailable, Refused, Conflict) as error:
        # The verdict stands. The run stays open, so the reaper comes back to it.
        log.error("run %s is not promoted or announced yet: %s", run_id, error)
    return run.verdict or Verdict.INCONCLUSIVE


def _write_verdict(gate: Gate, run_id: str) -> Run:
    run = get_run(gate.ledger, run_id)
    if run.verdict:
        return run
    recorded = {case.case.id: case.verdict for case in gate.ledger.rows(CaseRun, run_id)}
    verdicts = [recorded.get(case_id) for case_id in run.case_ids]
    counts = Counter(verdict or Verdict.INCONCLUSIVE for verdict in verdicts)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    reason = tally or run.why_empty or "no case applies to this image"
    if run.why_undecided:
        reason = f"{reason}; {run.why_undecided}"
    run = replace(run, verdict=run.combine(verdicts), reason=reason, ended_at=gate.clock.now())
    gate.ledger.commit(run)
    log.info("run %s is %s: %s", run_id, run.verdict, reason)
    return run


def _follow_up(gate: Gate, run_id: str) -> None:
    while (run := get_run(gate.ledger, run_id)).promotions_due:
        promote(gate, run, run.promotions_due[0])
    if not run.announced:
        gate.announcer.announce(read_result(gate.ledger, run_id, gate.clock.now()))
        gate.ledger.commit(replace(run, announced=True))
