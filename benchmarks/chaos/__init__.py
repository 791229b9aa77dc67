"""The product's steps in virtual time, under injected faults, checked against the truth."""
