"""`--seatrial IMAGE`: runs the tests' jobs through the gate."""
