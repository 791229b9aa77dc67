"""Limits that both the state machines and the placement policy depend on."""

CASES_AT_ONCE = 40  # of one run
