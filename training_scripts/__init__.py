"""The built-in suites: what runs inside the image."""
