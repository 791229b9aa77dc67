"""Picks, from a line's passes, the values with which a case's metrics are compared."""

from collections.abc import Sequence

from seatrial.domain.actor import Actor
from seatrial.domain.case import Case
from seatrial.domain.history import AcceptedLevel, CaseSummary, PastValues, RunSummary
from seatrial.domain.text import one_line

RECENT_PASSES = 30


def past_values(
    case: Case, passes: Sequence[RunSummary], levels: Sequence[AcceptedLevel]
) -> dict[str, dict[str, PastValues]]:
    """The past of each compared metric, by instance type. Both lists are oldest first."""
    by_type = {each: _on_type(case, each, passes, levels) for each in case.type_choices}
    return {each: found for each, found in by_type.items() if found}


def _on_type(
    case: Case, instance_type: str, passes: Sequence[RunSummary], levels: Sequence[AcceptedLevel]
) -> dict[str, PastValues]:
    def is_alike(other: CaseSummary) -> bool:
        return (other.instance_type, other.instance_count) == (instance_type, case.instance_count)

    # By the run that measured them, so that a verdict which was reused counts once.
    measured: dict[str, CaseSummary] = {}
    accepted = ""
    if own := [level for level in levels if level.case_id == case.id]:
        level = own[-1]
        # What was accepted on one type makes the older values of the other types outdated too.
        passes = [each for each in passes if each.pushed_at > level.pushed_at]
        if len(passes) < RECENT_PASSES and is_alike(level.case):
            measured[level.case.reused_from or level.run_id] = level.case
            who = Actor(caller=level.caller, author=level.author)
            accepted = one_line(f"accepted from run {level.run_id} by {who}: {level.reason}")
    for each in passes:
        if (earlier := each.cases.get(case.id)) and is_alike(earlier):
            measured.setdefault(earlier.reused_from or each.run_id, earlier)
    series = {
        name: tuple(each.metrics[name] for each in measured.values() if name in each.metrics)
        for name in case.compared_metrics
    }
    return {name: PastValues(values=v, accepted=accepted) for name, v in series.items() if v}
