"""The emulator, with or without a gate, in a process beside pytest."""
