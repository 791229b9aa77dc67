"""The release decision. `check`, results, events, the status page and promotion all rest on it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from seatrial.config.gate import Config
from seatrial.config.rule import Rule
from seatrial.model.case import Case
from seatrial.model.delivery import Place
from seatrial.model.digest import SESSION, RecordedSession
from seatrial.model.image import ACCELERATOR_NAMES
from seatrial.model.plan import Plan
from seatrial.model.release import Blocker, Decision, TagRunRef
from seatrial.model.text import listed, one_line
from seatrial.model.value import Actor
from seatrial.model.verdict import Verdict
from seatrial.planning.select import match_rule

_MOST = 20  # of each list, so that a decision fits an event and a row


@dataclass(frozen=True)
class CaseFacts:
    definition: Case
    run_id: str
    verdict: Verdict | None  # after failures in other runs
    waived_until: float | None = None
    slow_in: str | None = None  # the line, if the failure is a slow-down


@dataclass(frozen=True)
class TagFacts:
    """A tag's plan as it is deployed now, and the latest run of that plan."""

    tag: str | None
    plan: Plan
    promotes: bool  # whether its rule has `promote`
    needs_accelerator: bool
    run_id: str | None = None
    has_ended: bool = False
    cases: tuple[CaseFacts, ...] = ()


@dataclass(frozen=True)
class SessionFacts:
    """A pytest session that a rule of the repository requires."""

    name: str
    image: str  # as the command that records it names the digest
    is_required: bool  # by one of the digest's own tags. A failure blocks it under any
    record: RecordedSession | None  # its first failure, or else its latest pass
    waived_until: float | None = None


@dataclass(frozen=True)
class Facts:
    tags: Sequence[TagFacts]
    failures: Sequence[CaseFacts]  # of definitions that the repository still has, under any tag
    why_no_tags: str = "no rule takes any of its tags"
    sessions: Sequence[SessionFacts] = ()


def decide(facts: Facts) -> Decision:
    blockers = [*_failures(facts), *(b for tag in facts.tags for b in _unfinished(tag))]
    blockers += _sessions(facts.sessions)
    if not facts.tags:
        blockers.append(Blocker(kind="withdrawn", reason=facts.why_no_tags))
    cases = [case for tag in facts.tags for case in tag.cases]
    waived = {c.definition.id: c.waived_until for c in (*cases, *facts.failures) if c.waived_until}
    waived |= {f"{SESSION}/{s.name}": s.waived_until for s in facts.sessions if s.waived_until}
    runs = {t.run_id: (t.tag, t.plan.line) for t in reversed(facts.tags) if t.run_id}
    if all(each.line for each in blockers):  # which other lines leave out
        blockers += _untested(facts, cases)
    return Decision(
        blockers=tuple(sorted(blockers, key=lambda each: bool(each.line)))[:_MOST],
        waived=tuple(sorted(waived))[:_MOST],
        until=min(waived.values(), default=None),
        runs=tuple(TagRunRef(tag=t, run_id=r, line=line) for r, (t, line) in runs.items())[:_MOST],
    )


def _failures(facts: Facts) -> Iterator[Blocker]:
    for case in facts.failures:
        if not case.waived_until:
            reason = f"{case.definition.id} failed in run {case.run_id}"
            where = {"run_id": case.run_id, "case": case.definition.id, "line": case.slow_in}
            yield Blocker(kind="failed", reason=reason, **where)


def _sessions(sessions: Sequence[SessionFacts]) -> Iterator[Blocker]:
    for each in sessions:
        record, case = each.record, f"{SESSION}/{each.name}"
        if each.waived_until:
            continue
        if record and record.verdict is Verdict.FAILED:
            who, tests = Actor(caller=record.caller), listed(record.failed, 2)
            reason = one_line(f"{case} failed, as recorded by {who}: {tests}")
            yield Blocker(kind="failed", reason=reason, case=case)
        elif each.is_required and not record:
            command = f"pytest --seatrial {each.image} --seatrial-record {each.name}"
            reason = f"{case} has no recorded pass. Run: {command}"
            yield Blocker(kind="not-recorded", reason=reason, case=case)


def _unfinished(facts: TagFacts) -> Iterator[Blocker]:
    tag, run_id = facts.tag, facts.run_id
    name = f"the tag {tag}" if tag else "it"
    open_cases = [
        case.definition.id
        for case in facts.cases
        if case.verdict is Verdict.INCONCLUSIVE and not case.waived_until
    ]
    if why := facts.plan.why_empty or facts.plan.why_undecided:
        yield Blocker(
            kind="undecided", reason=one_line(f"for {name}, {why}"), tag=tag, run_id=run_id
        )
    elif run_id is None:
        reason = f"{name} has no run of its whole plan, as the gate is deployed now"
        yield Blocker(kind="not-run", reason=reason, tag=tag)
    elif not facts.has_ended:
        yield Blocker(kind="running", reason=f"run {run_id} goes on", tag=tag, run_id=run_id)
    elif open_cases:
        reason = f"run {run_id} could not decide {listed(open_cases, 3)}"
        yield Blocker(kind="inconclusive", reason=reason, tag=tag, run_id=run_id)


def _untested(facts: Facts, cases: Sequence[CaseFacts]) -> Iterator[Blocker]:
    """What waivers or a rule's choice of cases have left unproven."""
    tags = facts.tags
    if not any(c.verdict is Verdict.PASSED or (c.slow_in and not c.waived_until) for c in cases):
        yield Blocker(kind="nothing-passed", reason="no case passed: all are waived")
    ran = (c.definition.tested_accelerators for c in cases if c.verdict is not Verdict.INCONCLUSIVE)
    untested = {each for tag in tags for each in tag.plan.accelerators}.difference(*ran)
    untested -= {each for s in facts.sessions if s.record for each in s.record.accelerators}
    # A lighter rule, as for pull requests, has no say in what a release needs.
    deciding = [tag for tag in tags if tag.promotes] or tags
    if untested and any(tag.needs_accelerator for tag in deciding):
        reason = (
            f"it claims {ACCELERATOR_NAMES[min(untested)]}, and no case computed on one. "
            "Add such a case, or set `promote_without_accelerator: true` in the rule"
        )
        yield Blocker(kind="accelerator", reason=reason)


@dataclass(frozen=True)
class Route:
    """What follows a promotion."""

    places: tuple[Place, ...]
    attests: bool
    key_arn: str | None  # None for the gate's own key

    @property
    def leads_anywhere(self) -> bool:
        return bool(self.places) or self.attests


def can_promote_to(rule: Rule, tag: str) -> bool:
    return bool(rule.promote) and fnmatchcase(tag, re.sub(r"\{\w+\}", "*", rule.promote or ""))


def route_of(config: Config, repository: str, tag: str, earned_by: Sequence[str]) -> Route:
    """By the rules under which the holder earned the tag, or else by all that could give it."""
    rules = config.repositories.get(repository, ())
    giving = [rule for rule in rules if can_promote_to(rule, tag)]
    own = [matched[0] for each in earned_by if (matched := match_rule(rules, each, ()))]
    chosen = [rule for rule in giving if rule in own] or giving
    places = dict.fromkeys(to.place(config.home) for rule in chosen for to in rule.release_to)
    signing = next((rule for rule in chosen if rule.attests), None)
    return Route(tuple(places), bool(signing), signing.key_arn if signing else None)
