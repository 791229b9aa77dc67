"""What a case expects of its job: the `expect` key of a suite."""

from typing import Literal

from pydantic import ConfigDict

from seatrial.model.value import Value


class Expect(Value):
    model_config = ConfigDict(extra="forbid")

    status: Literal["completed", "failed"] = "completed"
    files: tuple[str, ...] = ()
    logs: tuple[str, ...] = ()

    @property
    def checks_only_status(self) -> bool:
        return self == Expect(status=self.status)

    @property
    def reads_logs(self) -> bool:
        """Whether a check depends on the logs, which can arrive after the job has ended."""
        return bool(self.logs)
