"""The CDK app: the gate that seatrial.yaml describes."""

from pathlib import Path

from stacks.app import synthesize

synthesize(Path(__file__).with_name("seatrial.yaml"))
