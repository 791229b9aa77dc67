"""The JSON Schemas for editors. `python -m seatrial.config.schemas` rewrites them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from seatrial.config.gate import Config
from seatrial.config.suite import SuiteFile

FOLDER = Path(__file__).parent.parent / "schemas"
MODELS: dict[str, type[BaseModel]] = {"config.json": Config, "suite.json": SuiteFile}


class _AsWritten(GenerateJsonSchema):
    """Describes the YAML that is accepted, rather than the values that it becomes."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = self.generate_inner(schema["schema"])
        default = schema.get("default")
        is_duration = "pattern" in described
        if isinstance(default, str | int | float) and default != "" and not is_duration:
            described["default"] = default
        return described

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}


def schema_text(model: type[BaseModel]) -> str:
    schema = model.model_json_schema(schema_generator=_AsWritten)
    document = {"$schema": _AsWritten.schema_dialect, **schema, "patternProperties": {"^x-": {}}}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    for name, model in MODELS.items():
        (FOLDER / name).write_text(schema_text(model), encoding="utf-8")
