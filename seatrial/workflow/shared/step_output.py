"""What the Case machine and its tasks pass to each other: ids and the next move, never state."""

from typing import Literal, TypedDict

Move = Literal["launch", "wait", "judge", "record"]


class StepOutput(TypedDict):
    run_id: str
    case_id: str
    turn: int  # how many tasks the execution has run
    move: Move
    seconds: int  # for `wait`
