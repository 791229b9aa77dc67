"""One handler for each task."""
