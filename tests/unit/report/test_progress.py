from seatrial.report.progress import progress
from tests.unit.report.builders import attempt, case, result, screen

REFUSED = attempt("us-west-2", "capacity-error", (0, None, 1))
WAITING = attempt("us-east-1", None, (1, None, None))


def test_a_log_gets_a_line_for_each_change_and_is_never_silent_for_long():
    on, now = screen(), [0]
    asking = result(case("a/b", None, reason="waiting for capacity", attempts=[REFUSED, WAITING]))
    with progress(on, clock=lambda: now[0]) as update:
        for now[0], shown in [(1, asking), (60, asking), (300, asking), (301, result(case("a/b")))]:
            update([shown])
    assert on.file.getvalue().splitlines() == [
        "[00:01] … a/b  us-west-2 capacity-error → waiting for capacity",
        "[05:00] run 4f1c9a02b7d3: 1 running",
        "[05:01] ✓ a/b  passed: all 2 checks hold",
    ]


def test_a_short_terminal_shows_the_cases_that_still_go_on():
    on = screen(terminal=True, height=8)
    cases = [*(case(f"a/done-{n}") for n in range(20)), case("a/live", None, attempts=[WAITING])]
    with progress(on) as update:
        update([result(*cases)])
    assert "a/live" in on.file.getvalue()
    assert "20 passed, 1 running" in on.file.getvalue()
    assert "a/done-19" not in on.file.getvalue()
