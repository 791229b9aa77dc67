"""ministack, in a process and an environment of its own, with its gaps filled."""
