"""Runs a frozen plan again, under today's regions and budgets."""

from seatrial.model.case import Plan, Terms
from seatrial.model.errors import UsageError
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun, Run
from seatrial.model.verdict import Verdict
from seatrial.steps import memory
from seatrial.steps.results import latest_run
from seatrial.steps.runs import write_run
from seatrial.steps.state import despite_conflicts


def rerun(gate: Gate, run: Run, terms: Terms, *, failed: bool) -> tuple[Run, bool]:
    """The new run, or one that is going on already, and whether it was joined.

    A plain rerun keeps the whole plan: Plan repeats its passes and failures, and the inconclusive
    cases run. With `failed`, the failed cases run afresh, as a partial run.
    """
    if run.verdict is None:
        raise UsageError(f"run {run.id} is still going on. Wait for it, or cancel it first")
    cases = sorted(gate.ledger.rows(CaseRun, run.id), key=lambda case: case.position)
    wanted = Verdict.FAILED if failed else Verdict.INCONCLUSIVE
    repeated = [case for case in cases if case.verdict is wanted]
    if not repeated:
        hint = " Use --failed for its failed cases." if run.verdict is Verdict.FAILED else ""
        if cause := run.why_empty or run.why_undecided:
            hint += f" Running it again would not help: {cause}"
        raise UsageError(f"run {run.id} has no {wanted} case.{hint}")
    for instance_type in sorted({case.case.instance_type for case in repeated}):
        memory.forget_quotas(gate.ledger, instance_type)

    fresh = failed or cases[0].fresh
    plan = Plan(
        image=run.image,
        terms=terms,
        cases=tuple(case.case for case in (repeated if fresh else cases)),
        not_selected=run.not_selected,
        partial=run.partial or fresh,
        why_undecided="" if fresh else run.why_undecided,
        accelerators=run.accelerators,
        warnings=() if fresh else run.warnings,
    )

    def read_and_write() -> tuple[Run, bool]:
        latest = latest_run(gate.ledger, plan.id(fresh=fresh))
        if latest and latest.verdict is None:
            return latest, True
        return write_run(gate, plan, run.pushed_at, after=latest, fresh=fresh), False

    again, joined = despite_conflicts(read_and_write)
    gate.executions.start(again.id)
    return again, joined
