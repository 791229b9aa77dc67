"""The base of values that are validated or serialized."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable. Unknown fields are ignored, so that a newer release's JSON still opens."""

    model_config = ConfigDict(frozen=True, defer_build=True)
