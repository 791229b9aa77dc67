"""Typed values and ports. Imports nothing else of Seatrial."""
