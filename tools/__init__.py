"""Writes the files that follow the code. `make generated` runs it."""
