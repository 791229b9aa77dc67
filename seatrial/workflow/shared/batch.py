"""Goes through many items, so that one item's error does not skip the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from seatrial.workflow import log


class Batch:
    """Raises the first error at the end, so that the step still fails and its alarm rings."""

    def __init__(self) -> None:
        self._errors: list[Exception] = []

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._errors and error_type is None:
            raise self._errors[0]

    @contextmanager
    def item(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.exception("%s is left for the next round", name)
            self._errors.append(error)
