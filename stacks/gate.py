"""The public ways to put a gate in a CDK app of your own."""

from pathlib import Path

from constructs import Construct

from seatrial.config.gate import RegionConfig
from seatrial.config.rule import Rule, Traits
from seatrial.planning.project import load_project

from .construct import Gate, GateProps
from .deployment import Deployment
from .stacks import HomeStack, add_stacks

__all__ = ["Gate", "GateProps", "RegionConfig", "Rule", "Traits", "add_gate"]


def add_gate(scope: Construct, config: str | Path = "seatrial.yaml") -> HomeStack:
    """Adds a gate's stacks to an App or a Stage, and returns the Home stack.

    Its `verdict_topic`, `chat_topic`, `alarm_topic`, `runner_policy` and `approver_policy`
    are yours.
    Raises `UsageError`, with file and line, if the configuration or a suite is wrong.
    """
    return add_stacks(scope, Deployment(load_project(Path(config), sdk=True)))
