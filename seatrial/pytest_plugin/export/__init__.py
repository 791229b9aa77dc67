"""`--seatrial-export FOLDER`: writes the tests' jobs as a suite."""
