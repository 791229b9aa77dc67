"""Which test each job belongs to. A fixture's job belongs to every test that uses the fixture."""

import re
from collections import defaultdict
from collections.abc import Generator
from typing import Any, Generic, TypeVar

import pytest

T = TypeVar("T")

_LONGEST_ID = 60  # a case's id has 64 characters, and may need a number


class Tracker(Generic[T]):
    """A base for the plugin's sessions. `T` is their record of a job."""

    def __init__(self) -> None:
        self.test: pytest.Item | None = None
        self._fixtures: list[str] = []  # those that are being set up
        self._by_test: defaultdict[str, list[T]] = defaultdict(list)
        self._by_fixture: dict[str, list[T]] = {}
        self._ids: set[str] = set()
        self._refusals: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def test_id(self) -> str:
        return self.test.nodeid if self.test else "outside any test"

    def track(self, job: T) -> None:
        owners = [self._by_test[self.test_id], *(self._by_fixture[name] for name in self._fixtures)]
        for jobs in owners:
            if job not in jobs:
                jobs.append(job)

    def jobs_of(self, test: pytest.Item) -> list[T]:
        fixtures = getattr(test, "fixturenames", ())
        shared = (job for name in fixtures for job in self._by_fixture.get(name, ()))
        return list(dict.fromkeys([*self._by_test[test.nodeid], *shared]))

    def own_jobs(self, test: pytest.Item) -> list[T]:
        """The test's jobs that no fixture shares with other tests."""
        shared = [job for jobs in self._by_fixture.values() for job in jobs]
        return [job for job in self._by_test[test.nodeid] if job not in shared]

    def unsupported(self, reason: str) -> None:
        self._refusals[self.test_id].append(reason)

    def refusals_of(self, test: pytest.Item) -> list[str]:
        return self._refusals[test.nodeid]

    def new_case_id(self) -> str:
        """An id from the test's name and parameters, which no other job of the session has."""
        name = self.test.name if self.test else "job"
        plain = _as_id(name)
        qualified = _as_id(f"{self.test.path.stem}.{name}") if self.test else plain
        again = self._by_test[self.test_id]
        base = chosen = qualified if plain in self._ids and not again else plain
        number = 1
        while chosen in self._ids:
            number += 1
            chosen = f"{base}-{number}"
        self._ids.add(chosen)
        return chosen

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.test = item
        yield
        self.test = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            self._by_fixture.pop(fixturedef.argname, None)
            yield
            return
        self._by_fixture[fixturedef.argname] = []
        self._fixtures.append(fixturedef.argname)
        yield
        self._fixtures.pop()


def _as_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:_LONGEST_ID].strip("-_.") or "job"


def set_apart(report: pytest.TestReport, category: str, reason: str) -> None:
    """Makes a report neither a pass nor a failure. Other tools see a skip, with the reason."""
    report.outcome = "skipped"
    report.longrepr = (report.location[0], (report.location[1] or 0) + 1, f"{category}: {reason}")
    vars(report).pop("wasxfail", None)
    vars(report)["seatrial_category"] = category


def category_of(report: pytest.TestReport | pytest.CollectReport) -> str | None:
    return getattr(report, "seatrial_category", None)
