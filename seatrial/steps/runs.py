"""Opens runs. A plan is frozen in the table before its execution starts."""

from dataclasses import replace

from seatrial.model.case import Plan
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun, Run, run_id
from seatrial.steps import log
from seatrial.steps.conclude import conclude
from seatrial.steps.results import latest_run
from seatrial.steps.state import despite_conflicts

_CASES_IN_A_COMMIT = 10


def start_or_join(gate: Gate, plan: Plan, pushed_at: float) -> tuple[Run, bool]:
    """The plan's latest run, and whether it was there already."""

    def read_and_write() -> tuple[Run, bool]:
        if run := latest_run(gate.ledger, plan.id()):
            return _join(gate, run, plan), True
        return write_run(gate, plan, pushed_at), False

    run, joined = despite_conflicts(read_and_write)
    if run.verdict is None:
        gate.executions.start(run.id)
    elif run.promotions_due:
        conclude(gate, run.id)
    return run, joined


def _join(gate: Gate, run: Run, plan: Plan) -> Run:
    tags = tuple(dict.fromkeys((*run.image.tags, *plan.image.tags)))
    joined = replace(
        run,
        image=run.image.model_copy(update={"tags": tags}),
        accelerators=tuple(dict.fromkeys((*run.accelerators, *plan.accelerators))),
    )
    if plan.promote_to and plan.promote_to not in run.promote_to:
        joined = replace(joined, promote_to=(*run.promote_to, plan.promote_to), announced=False)
    if joined != run:
        gate.ledger.commit(joined)
    return joined


def write_run(
    gate: Gate, plan: Plan, pushed_at: float, *, after: Run | None = None, fresh: bool = False
) -> Run:
    """Raises `Conflict` if another step wrote it first. `after` is the run that it repeats."""
    now = gate.clock.now()
    run = Run(
        plan_id=plan.id(fresh=fresh),
        rerun=after.rerun + 1 if after else 0,
        image=plan.image,
        pushed_at=pushed_at,
        terms=plan.terms,
        ran_on=gate.settings.ran_on,
        case_ids=tuple(case.id for case in plan.cases),
        not_selected=plan.not_selected,
        why_empty=plan.why_empty,
        why_undecided=plan.why_undecided,
        accelerators=plan.accelerators,
        warnings=plan.warnings,
        partial=plan.partial,
        promote_to=after.promote_to if after else (plan.promote_to,) if plan.promote_to else (),
        created_at=now,
        first_created_at=after.first_created_at if after else now,
    )
    # The run's row comes last: once it exists, so does everything that the run needs.
    for package in dict.fromkeys(package for case in plan.cases for package in case.packages):
        gate.artifacts.publish(package)
    _write_cases(gate, plan, run_id(run.plan_id, run.rerun), fresh=fresh)
    gate.ledger.commit(run)
    log.info("run %s opened with %d cases", run.id, len(plan.cases))
    return run


def _write_cases(gate: Gate, plan: Plan, run: str, *, fresh: bool) -> None:
    written = {case.case.id for case in gate.ledger.rows(CaseRun, run)}
    first_attempts_cost = sum(case.max_cost for case in plan.cases)
    rows = [
        CaseRun(
            run_id=run,
            position=position,
            case=case,
            image=plan.image,
            terms=plan.terms,
            first_attempts_cost=first_attempts_cost,
            run_size=len(plan.cases),
            fresh=fresh,
        )
        for position, case in enumerate(plan.cases)
        if case.id not in written
    ]
    for start in range(0, len(rows), _CASES_IN_A_COMMIT):
        gate.ledger.commit(*rows[start : start + _CASES_IN_A_COMMIT])
