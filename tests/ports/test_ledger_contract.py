from dataclasses import replace
from itertools import islice

import pytest

from benchmarks.world.ledger import MemoryLedger
from seatrial.aws.ledger import DynamoLedger
from seatrial.model.attempt import Attempt, Outcome
from seatrial.model.errors import Conflict, OverBudget
from seatrial.model.memory import Hint, Topic
from seatrial.model.rows import Balance, Charge
from seatrial.model.run import Run
from tests.ports.builders import attempt, create_table, run


@pytest.fixture
def ledger(emulator_or_none):
    if emulator_or_none is None:
        return MemoryLedger()
    client = emulator_or_none.client("dynamodb")
    return DynamoLedger(client, create_table(client))


def stored(ledger, row):
    return ledger.get(type(row), *row.key)


def test_each_commit_adds_one_to_the_revision(ledger):
    assert stored(ledger, attempt()) is None
    ledger.commit(attempt())
    assert stored(ledger, attempt()) == attempt(revision=1)
    ledger.commit(attempt(revision=1, detail="changed"))
    assert stored(ledger, attempt()) == attempt(revision=2, detail="changed")


@pytest.mark.parametrize("revision", [0, 1, 3])
@pytest.mark.parametrize("others", [(), (attempt(2),)])
def test_a_stale_row_writes_nothing(ledger, revision, others):
    ledger.commit(attempt())
    ledger.commit(attempt(revision=1))
    with pytest.raises(Conflict):
        ledger.commit(*others, attempt(revision=revision, detail="late"))
    assert ledger.rows(Attempt, "4f1c9a") == [attempt(revision=2)]


def test_a_row_that_was_forgotten_cannot_be_revised(ledger):
    ledger.commit(attempt())
    ledger.forget(attempt())
    ledger.forget(attempt())
    with pytest.raises(Conflict):
        ledger.commit(attempt(revision=1))
    assert ledger.open_rows(Attempt) == []


def test_rows_come_by_name_and_only_from_their_group_and_prefix(ledger):
    ledger.commit(attempt(10), attempt(2), attempt(1, "torch/ddp2"), attempt(1, run_id="other"))
    ledger.commit(run())
    found = ledger.rows(Attempt, "4f1c9a", Attempt.prefix("torch/ddp"))
    assert [row.number for row in found] == [2, 10]
    assert len(ledger.rows(Attempt, "4f1c9a")) == 3


def test_rows_go_on_past_a_page(ledger):
    for number in range(12):
        ledger.commit(attempt(number, detail="x" * 100_000))
    assert [row.number for row in ledger.rows(Attempt, "4f1c9a")] == list(range(12))


def test_a_row_is_open_until_it_closes(ledger):
    ledger.commit(attempt(1), attempt(2), run())
    ledger.commit(attempt(1, revision=1, outcome=Outcome.COMPLETED))
    assert ledger.open_rows(Attempt) == [attempt(2, revision=1)]


def test_recent_rows_come_newest_first(ledger):
    times = [(7 * step) % 30 + 0.5 for step in range(30)]
    for time in times:
        ledger.commit(run(f"plan{time}", time))
    assert [row.created_at for row in ledger.recent(Run)] == sorted(times, reverse=True)
    assert list(islice(ledger.recent(Attempt), 1)) == []


def test_a_note_replaces_whatever_is_there(ledger):
    hint = Hint(instance_type="ml.g5.2xlarge", region="us-east-1", topic=Topic.SHORTAGE, at=4e9)
    ledger.note(hint)
    ledger.note(replace(hint, at=5e9))
    assert ledger.rows(Hint, "ml.g5.2xlarge") == [replace(hint, at=5e9)]


def test_a_purse_can_be_filled_exactly_and_no_further(ledger):
    assert ledger.balance("run") == Balance()
    ledger.commit(attempt(1), charges=[Charge("run", 60, limit=100)])
    ledger.commit(attempt(1, revision=1), charges=[Charge("run", -60, 25)])
    ledger.commit(attempt(2), charges=[Charge("run", 75, limit=100)])
    with pytest.raises(OverBudget):
        ledger.commit(attempt(3), charges=[Charge("run", 1, limit=100)])
    assert ledger.balance("run") == Balance(reserved=75, spent=25)


def test_a_refusal_names_its_purse_and_writes_nothing(ledger):
    charges = [Charge("run", 101, limit=500), Charge("day", 101, limit=100)]
    with pytest.raises(OverBudget) as refusal:
        ledger.commit(attempt(), charges=charges)
    assert refusal.value.purse == "day"
    assert (ledger.balance("run"), ledger.balance("day")) == (Balance(), Balance())
    assert stored(ledger, attempt()) is None


def test_charges_to_one_purse_add_up(ledger):
    with pytest.raises(OverBudget):
        ledger.commit(attempt(), charges=[Charge("run", 60, limit=100)] * 2)
    ledger.commit(attempt(), charges=[Charge("run", 120, limit=100), Charge("run", -30, 5)])
    assert ledger.balance("run") == Balance(reserved=90, spent=5)


def test_a_conflict_outranks_the_budget_and_charges_nothing(ledger):
    ledger.commit(attempt(), charges=[Charge("run", 60, limit=100)])
    with pytest.raises(Conflict):
        ledger.commit(attempt(), charges=[Charge("run", 60, limit=100)])
    assert ledger.balance("run") == Balance(reserved=60)


def test_an_empty_commit_is_no_error(ledger):
    assert ledger.commit() is None
