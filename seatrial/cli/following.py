"""Follows runs until they end."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seatrial.cli.gate import ChosenGate
from seatrial.cli.messages import say, suggest
from seatrial.domain.errors import Unavailable
from seatrial.domain.result import Result
from seatrial.domain.verdict import RanOn, Verdict
from seatrial.report.lines import console
from seatrial.report.progress import progress
from seatrial.store.results import get_run

_POLL_ON_AWS = 5
_POLL_OFFLINE = 1
_OUTAGE_TIMEOUT = 300
_PROMOTION_TIMEOUT = 120


def follow(gate: ChosenGate, run_ids: Sequence[str]) -> list[Result]:
    results = [gate.result(run_id) for run_id in run_ids]
    if any(result.verdict is None for result in results):
        with progress(console(stderr=True)) as update:
            update(results)
            while any(result.verdict is None for result in results):
                results = [result if result.verdict else later(gate, result) for result in results]
                update(results)
    return [_once_promoted(gate, result) for result in results]


def later(gate: ChosenGate, result: Result) -> Result:
    """Reads the run again after a pause, riding out a few minutes without a network."""
    deadline = time.monotonic() + _OUTAGE_TIMEOUT
    while True:
        time.sleep(_POLL_ON_AWS if result.ran_on is RanOn.AWS else _POLL_OFFLINE)
        try:
            return gate.result(result.run_id)
        except Unavailable:
            if result.ran_on is not RanOn.AWS or time.monotonic() > deadline:
                raise


@contextmanager
def it_may_have_started(gate: ChosenGate) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, Unavailable):
        suggest("The run may have started all the same. Look with", gate.command("list"))
        raise


@contextmanager
def leaving_it_running(gate: ChosenGate, run_id: str) -> Iterator[None]:
    """If the wait is cut short, tells the user that the run goes on, and how to stop it."""
    try:
        yield
    except BaseException:
        say_it_goes_on(gate, run_id)
        raise


def say_it_goes_on(gate: ChosenGate, run_id: str) -> None:
    say(f"Run {run_id} goes on.")
    suggest("Follow it with", gate.command("show", run_id, "--wait"))
    suggest("Stop it and its jobs with", gate.command("cancel", run_id))


def _once_promoted(gate: ChosenGate, result: Result) -> Result:
    """Waits for a passed run's promotion, since a release script may use the tag next."""
    if result.verdict is not Verdict.PASSED:
        return result
    deadline = time.monotonic() + _PROMOTION_TIMEOUT
    while get_run(gate.remote.store, result.run_id).promotions_due and time.monotonic() < deadline:
        later(gate, result)
    return gate.result(result.run_id)
