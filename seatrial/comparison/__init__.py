"""Compares a run with earlier releases: what changed, and what got slower. It is pure."""
