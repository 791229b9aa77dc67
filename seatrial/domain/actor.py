"""Who asked for a waiver, a cancel or a rerun."""

from pydantic import Field

from seatrial.domain.value import Value


class Actor(Value):
    caller: str | None = Field(
        None, description="The ARN that AWS authenticated; null if the command came with no proof."
    )
    author: str | None = Field(None, description="The name that was stated, which nobody checked.")

    def __str__(self) -> str:
        if self.caller is None:
            return f"{self.author or 'somebody'} [not authenticated]"
        if self.author in (None, self.caller):
            return self.caller
        return f"{self.author} [as {self.caller}]"
