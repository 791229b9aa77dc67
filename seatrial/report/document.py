"""What `--json` prints."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel


def as_json(value: BaseModel | Sequence[BaseModel] | None) -> str:
    """JSON in ASCII and without `##`, so that no terminal or CI system finds a command."""
    return json.dumps(_plain(value), indent=2).replace("##", "#\\u0023") + "\n"


def _plain(value: BaseModel | Sequence[BaseModel] | None) -> Any:
    if isinstance(value, BaseModel):
        # By way of pydantic's own JSON, which writes null for NaN and infinity.
        return json.loads(value.model_dump_json())
    return None if value is None else [_plain(each) for each in value]
