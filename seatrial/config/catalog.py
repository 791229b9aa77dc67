"""The configuration and its suites, compiled: what a plan is made from."""

import hashlib
import json
from collections.abc import Iterator

from seatrial.config.gate import Config
from seatrial.config.instance_choice import InstanceChoice
from seatrial.config.suite import Given, When
from seatrial.model.case import Case, Package
from seatrial.model.plan import RunLimits
from seatrial.model.value import Value


class Candidate(Value):
    """A suite's case, before an image decides its instance type and number of processes."""

    case: Case
    when: tuple[When, ...] = ()  # all must fit
    when_any: tuple[When, ...] = ()  # if there are any, one must fit
    instance_type: InstanceChoice
    built_in: bool = False
    processes_per_host: int | None = None
    waits_for: tuple[str, ...] = ()  # case globs or suites
    given: tuple[Given, ...] = ()
    warnings: tuple[str, ...] = ()


class Suite(Value):
    """A suite whose folders have become packages."""

    name: str
    candidates: tuple[Candidate, ...] = ()

    @property
    def packages(self) -> tuple[Package, ...]:
        return tuple(dict.fromkeys(p for each in self.candidates for p in each.case.packages))

    def with_cases_changed(self, **changes: object) -> "Suite":
        """A copy in which each case has these values."""
        candidates = tuple(
            each.model_copy(update={"case": each.case.replace(**changes)})
            for each in self.candidates
        )
        return self.model_copy(update={"candidates": candidates})


class Catalog(Value):
    """In `config`, each rule's `suites` has become the ids of its cases, beside any `default`."""

    config: Config
    suites: dict[str, Suite]

    @property
    def repositories(self) -> tuple[str, ...]:
        return tuple(self.config.repositories)

    @property
    def limits(self) -> RunLimits:
        return RunLimits(**{name: getattr(self.config, name) for name in RunLimits.model_fields})

    def candidates(self) -> Iterator[Candidate]:
        for suite in self.suites.values():
            yield from suite.candidates

    def data_uris(self, region: str) -> tuple[str, ...]:
        """The S3 prefixes of the cases' channels in a region, which the jobs' roles must read."""
        channels = (channel for c in self.candidates() for channel in c.case.channels.values())
        return tuple(sorted({channel.s3[region] for channel in channels if region in channel.s3}))

    @property
    def copied_uris(self) -> tuple[str, ...]:
        """The S3 prefixes that the gate copies to its regions, and so must read."""
        return tuple(sorted({uri for each in self.candidates() for uri in each.case.copied_uris}))

    @property
    def fingerprint(self) -> str:
        """A hash of the rules and the cases: the same with and without the SDK's parts."""
        rules = self.config.model_dump(mode="json", include={"repositories"}, exclude_defaults=True)
        selection = {"when", "instance_type", "processes_per_host", "waits_for", "given"}
        selection |= {"when_any"}
        cases = [
            (each.case.fingerprint, each.model_dump(include=selection, exclude_defaults=True))
            for each in self.candidates()
        ]
        return hashlib.sha256(json.dumps([rules, cases], sort_keys=True).encode()).hexdigest()
