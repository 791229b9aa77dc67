"""Checks on what a job left behind."""

from seatrial.evidence.assessment import assess

__all__ = ["assess"]
