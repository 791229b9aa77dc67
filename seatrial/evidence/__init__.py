"""Pure: checks on what a job left behind."""
