"""Checks a request against botocore's model: the enums, patterns and limits that boto3 skips."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import botocore.session
import regex
from botocore.model import ServiceModel

from seatrial.offline.sagemaker import errors

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "float": (int, float),
    "double": (int, float),
    "timestamp": (int, float),
}


@cache
def service_model() -> ServiceModel:
    return botocore.session.get_session().get_service_model("sagemaker")


def validate(operation: str, request: Mapping[str, Any]) -> None:
    shape = service_model().operation_model(operation).input_shape
    faults = [
        f"Value at '{path.removeprefix('.')}' failed to satisfy constraint: Member must {rule}"
        for path, rule in _faults(shape, request, "")
    ]
    if faults:
        count = f"{len(faults)} validation error{'s' if len(faults) > 1 else ''}"
        raise errors.invalid(operation, f"{count} detected: {'; '.join(faults)}")


def _faults(shape: Any, value: Any, path: str) -> Iterator[tuple[str, str]]:
    if type(value) not in _JSON_TYPES[shape.type_name]:
        yield path, f"be of type {shape.type_name}"
        return
    for rule in _broken_rules(shape.metadata, value):
        yield path, rule
    if shape.type_name == "structure":
        yield from _member_faults(shape, value, path)
    elif shape.type_name == "list":
        for index, item in enumerate(value, 1):
            yield from _faults(shape.member, item, f"{path}.{index}")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from _faults(shape.key, key, f"{path}.{key}")
            yield from _faults(shape.value, item, f"{path}.{key}")


def _member_faults(shape: Any, value: Mapping[str, Any], path: str) -> Iterator[tuple[str, str]]:
    for name in shape.required_members:
        if name not in value:
            yield f"{path}.{name}", "not be null"
    for name, member in value.items():
        if name in shape.members:
            yield from _faults(shape.members[name], member, f"{path}.{name}")
        else:
            yield f"{path}.{name}", "be a known field"


def _broken_rules(rules: Mapping[str, Any], value: Any) -> Iterator[str]:
    measure, size = ("value", value) if isinstance(value, int | float) else ("length", len(value))
    if size < rules.get("min", size):
        yield f"have {measure} greater than or equal to {rules['min']}"
    if size > rules.get("max", size):
        yield f"have {measure} less than or equal to {rules['max']}"
    elif "pattern" in rules and not regex.fullmatch(rules["pattern"], value):
        yield f"satisfy regular expression pattern: {rules['pattern']}"
    if "enum" in rules and value not in rules["enum"]:
        yield f"satisfy enum value set, which has no {value}"
