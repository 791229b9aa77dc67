"""Keeps the import path of the errors that `add_gate` raises."""
