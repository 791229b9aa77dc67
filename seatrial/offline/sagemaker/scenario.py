"""A scenario: what each region answers, request by request, and how late its replicas are."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import RootModel

from seatrial.model.fields import Region, did_you_mean, parse_duration
from seatrial.model.instances import INSTANCE_TYPES
from seatrial.offline.sagemaker.fate import FATE_NAMES, Fate, FateName
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.suites.document import Document

_REPLICA = "replica"
_SETBACK_SECONDS = 1  # long enough to be seen as Pending first, as on AWS


@dataclass(frozen=True)
class Scenario:
    # By region, then by a glob of instance types. The first glob that matches decides.
    outcomes: Mapping[str, Mapping[str, Sequence[FateName]]] = field(default_factory=dict)
    replica_delays: Mapping[str, float | None] = field(default_factory=dict)  # None is never

    def player(self) -> Callable[[TrainingJob], Fate]:
        """Plays the scenario from its beginning."""
        asked: Counter[tuple[str, str]] = Counter()

        def fate_of(job: TrainingJob) -> Fate:
            for glob, outcomes in self.outcomes.get(job.region, {}).items():
                if fnmatchcase(job.instance_type, glob):
                    outcome = outcomes[min(asked[job.region, glob], len(outcomes) - 1)]
                    asked[job.region, glob] += 1
                    starts = outcome in ("ok", "lost-response")
                    return Fate(outcome, 0 if starts else _SETBACK_SECONDS)
            return Fate()

        return fate_of


class _File(RootModel[dict[Region, dict[str, object] | None]]):
    """Regions, and their entries."""


def load_scenario(path: Path) -> Scenario:
    """Raises UsageError with the file, the line and the cause."""
    document = Document.read(path)
    if document.data is None:
        return Scenario()
    outcomes: dict[str, dict[str, Sequence[FateName]]] = {}
    delays: dict[str, float | None] = {}
    for region, entries in document.parse(_File).root.items():
        globs = outcomes[region] = {}
        for key, value in (entries or {}).items():
            if key == _REPLICA:
                delays[region] = _delay(document, region, value)
            else:
                _check_glob(document, region, key, list(globs))
                globs[key] = _outcomes(document, (region, key), value)
    return Scenario(outcomes, delays)


def _delay(document: Document, region: str, value: object) -> float | None:
    try:
        return None if value == "never" else parse_duration(value)
    except ValueError as fault:
        cause = f'{fault} For a replica that does not arrive, write "never".'
        raise document.error((region, _REPLICA), cause) from fault


def _check_glob(document: Document, region: str, glob: str, earlier: list[str]) -> None:
    """An entry that can never apply would make a test pass without testing anything."""
    types = [name for name in INSTANCE_TYPES if fnmatchcase(name, glob)]
    if not types:
        hint = did_you_mean(glob, [_REPLICA, *INSTANCE_TYPES])
        raise document.error((region, glob), f'"{glob}" matches no instance type.{hint}')
    if all(any(fnmatchcase(name, other) for other in earlier) for name in types):
        cause = f'"{glob}" never applies: the first entry that matches decides. Move it up.'
        raise document.error((region, glob), cause)


def _outcomes(document: Document, where: tuple[str, str], value: object) -> list[FateName]:
    if value in (None, []):
        raise document.error(where, f"give an outcome or a list of them: {', '.join(FATE_NAMES)}.")
    if not isinstance(value, list):
        return [_outcome(document, where, value)]
    return [_outcome(document, (*where, index), item) for index, item in enumerate(value)]


def _outcome(document: Document, where: tuple[str | int, ...], value: object) -> FateName:
    for name in FATE_NAMES:
        if value == name:
            return name
    hint = did_you_mean(str(value), FATE_NAMES) or f" Choose from: {', '.join(FATE_NAMES)}."
    raise document.error(where, f'unknown outcome "{value}".{hint}')
