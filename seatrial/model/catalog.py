"""The configuration and its suites, compiled: what a plan is made from."""

from seatrial.model.value import Value


class Suite(Value):
    """A suite whose folders have become packages."""

    name: str


class Catalog(Value):
    suites: dict[str, Suite]

    @property
    def repositories(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def fingerprint(self) -> str:
        raise NotImplementedError
