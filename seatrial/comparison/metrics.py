"""Holds the metrics of a job whose checks all passed to those of recent passes."""

from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.comparison.regressions import Reference, reference
from seatrial.domain.case import Case
from seatrial.domain.fields import parse_percentage
from seatrial.domain.history import PastValues
from seatrial.domain.text import one_line
from seatrial.domain.verdict import Assessment, Check, Verdict

_WARN_AT = "10%"
_MAX_LISTED = 20  # checks and notes that are added, so that the assessment still fits its row


@dataclass(frozen=True)
class Compared:
    """`assessment` stands if the case cannot be measured again, or need not be."""

    assessment: Assessment
    suspicion: str = ""  # why it should be measured once more


def compare_metrics(
    case: Case,
    passed: Assessment,
    past: Mapping[str, PastValues],
    first: Mapping[str, float] | None = None,
) -> Compared:
    """`case` is on the type that ran. `first` has the first job's values, if this is the second."""
    checks, notes, suspicions, unconfirmed = [], [], [], []
    for name, metric in case.compared_metrics.items():
        value = passed.metrics.get(name)
        if value is None:
            unconfirmed += [f"{name} was dropped: too many metrics"] * bool(metric.max_regression)
            continue
        if name not in past:
            shape = f"{case.instance_count} × {case.instance_type}"
            untold = f"{name} was not compared: no recent pass measured it on {shape}."
            notes += [untold] * bool(metric.max_regression)
            continue
        share = parse_percentage(metric.max_regression or _WARN_AT)
        held_to = reference(past[name].values, metric.better or "higher", share)
        earlier = (first or {}).get(name)
        values = [value] if earlier is None else [earlier, value]
        said = _described(name, values, held_to, past[name])
        if not metric.max_regression:
            notes += [f"Warning: {said}."] * all(map(held_to.is_beyond, values))
        elif earlier is not None and held_to.is_confirmed(earlier, value):
            detail = one_line(f"{metric.hint}: {said}" if metric.hint else said, 500)
            checks.append(Check(name=f"regression of {name}", ok=False, detail=detail))
        elif earlier is None and held_to.is_beyond(value):
            suspicions.append(said)
            unconfirmed.append(said)
        else:
            suspicions += [said] * (earlier is None and held_to.is_suspect(value))
            checks.append(Check(name=f"regression of {name}", ok=True, detail=said))

    checks.sort(key=lambda check: check.ok)
    changes: dict[str, object] = {
        "checks": (*passed.checks, *checks[:_MAX_LISTED]),
        "notes": (*passed.notes, *notes[:_MAX_LISTED]),
    }
    if checks and not checks[0].ok:
        changes |= {"verdict": Verdict.FAILED, "reason": checks[0].detail}
    elif unconfirmed:
        reason = f"{unconfirmed[0]}, and the case had no try left to confirm that"
        changes |= {"verdict": Verdict.INCONCLUSIVE, "reason": reason}
    return Compared(passed.model_copy(update=changes), next(iter(suspicions), ""))


def _described(name: str, values: list[float], held_to: Reference, past: PastValues) -> str:
    def amount(difference: float) -> str:
        return f"{difference / abs(held_to.level):.1%}" if held_to.level else f"{difference:g}"

    loss = held_to.loss(sum(values) / len(values))
    passes = f"{len(past.values)} recent pass{'es' * (len(past.values) > 1)}"
    return (
        f"{name} was {' and then '.join(f'{value:g}' for value in values)}, "
        f"{amount(abs(loss))} {'worse' if loss > 0 else 'better'} than the level of "
        f"{held_to.level:g} in {passes}{f' ({past.accepted})' if past.accepted else ''}; "
        f"{amount(held_to.allowed)} worse is allowed"
    )
