"""A simulated gate to which releases are pushed, each with the speeds that its jobs report."""

from seatrial.testing.artifacts import JobOutputs
from tests.unit.workflow.builders import SimulatedGate, project

SPEED = {"regex": r"speed (\S+)", "better": "higher", "max_regression": "10%"}
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"


def measuring(folder, metric=SPEED, rule=(), case=(), **keys):
    case = {"expect": {"metrics": {"speed": metric}}, **dict(case)}
    return project(folder, [case], {"suites": ["./ours.yaml"], **dict(rule)}, **keys)


class Releases(SimulatedGate):
    def __init__(self, catalog, *speeds, scenario=None):
        super().__init__(catalog, scenario)
        self.outputs_of, self._given, self._speeds = self._outputs, {}, []
        for speed in speeds:
            assert self.release(speed).verdict == "passed"

    def jobs_report(self, *speeds):
        """Each job takes the next speed, or line of text, and the last repeats."""
        self._speeds = list(speeds)

    def release(self, *speeds, tag=None):
        self.jobs_report(*speeds)
        tag = tag or f"build{len(self.runs())}"
        return self.run(tag, tag)

    def _outputs(self, job):
        if job.name not in self._given:
            speed = self._speeds.pop(0) if self._speeds[1:] else self._speeds[0]
            self._given[job.name] = speed if isinstance(speed, str) else f"speed {speed}"
        return JobOutputs(logs=(self._given[job.name],))
