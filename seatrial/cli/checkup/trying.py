"""Turns a check that AWS does not answer into "not checked", so that the others go on."""

from collections.abc import Iterable, Iterator

from seatrial.domain.errors import Refused, Unavailable
from seatrial.report.diagnosis import Diagnosis, State


def trying(subject: str, diagnoses: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
    try:
        yield from diagnoses
    except (Refused, Unavailable) as error:
        yield unchecked(subject, error)


def unchecked(subject: str, error: Exception) -> Diagnosis:
    return Diagnosis(State.UNKNOWN, subject, f"could not be checked: {error}")
