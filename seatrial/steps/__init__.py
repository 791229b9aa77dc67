"""What the Lambda tasks do, written against the ports."""
