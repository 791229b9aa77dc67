"""The schemas of what `--json` prints. `python -m seatrial.report.schemas` rewrites them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from seatrial.domain.result import Result
from seatrial.report.plan import PlanReport

FOLDER = Path(__file__).parent.parent / "schemas"
DOCUMENTS: dict[str, type[BaseModel]] = {
    "result.json": Result,
    "plan.json": PlanReport,
}


class _AsPrinted(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        return True  # defaults are printed too

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(model: type[BaseModel]) -> str:
    schema = model.model_json_schema(mode="serialization", schema_generator=_AsPrinted)
    return json.dumps({"$schema": _AsPrinted.schema_dialect, **schema}, indent=2) + "\n"


if __name__ == "__main__":
    for name, document in DOCUMENTS.items():
        (FOLDER / name).write_text(schema_of(document))
