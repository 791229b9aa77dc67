"""The JSON Schemas: of the files that users write, and of what `--json` prints."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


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


def written_schema(model: type[BaseModel]) -> str:
    schema = model.model_json_schema(schema_generator=_AsWritten)
    document = {"$schema": _AsWritten.schema_dialect, **schema, "patternProperties": {"^x-": {}}}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


class _AsPrinted(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        return True  # defaults are printed too

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def printed_schema(model: type[BaseModel]) -> str:
    schema = model.model_json_schema(mode="serialization", schema_generator=_AsPrinted)
    return json.dumps({"$schema": _AsPrinted.schema_dialect, **schema}, indent=2) + "\n"
