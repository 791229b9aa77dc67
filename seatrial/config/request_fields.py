"""Validates a case's `request` against botocore's model of CreateTrainingJob."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from seatrial.config.case_rules import Fault
from seatrial.domain.fields import did_you_mean

Keys = tuple[str | int, ...]

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "structure": ((dict,), "a mapping"),
    "map": ((dict,), "a mapping"),
    "list": ((list,), "a list"),
    "string": ((str,), "text (put it in quotes)"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number"),
    "long": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "timestamp": ((int, float), "a number"),
    "double": ((int, float), "a number"),
}
# The gate's own request has what these require.
_MERGED: tuple[Keys, ...] = (
    ("request",),
    ("request", "AlgorithmSpecification"),
    ("request", "OutputDataConfig"),
)


@cache
def _request_shape() -> Any:
    import botocore.session  # slow, and only cases with a `request` need it

    model = botocore.session.get_session().get_service_model("sagemaker")
    return model.operation_model("CreateTrainingJob").input_shape


def shape_faults(request: dict[str, Any]) -> Iterator[Fault]:
    if request:
        yield from faults_in(request, _request_shape(), ("request",))


def regions_named(request: dict[str, Any]) -> set[str]:
    """The regions of the ARNs in it, such as a training plan's. A job can use only its own."""
    return set(re.findall(r"'arn:[a-z-]+:[a-z0-9-]+:([a-z0-9-]+):", repr(request)))


def faults_in(value: Any, shape: Any, keys: Keys) -> Iterator[Fault]:
    """Where a JSON value breaks one of botocore's shapes. `keys` starts with the value's name."""
    name = next(key for key in reversed(keys) if isinstance(key, str))
    types, wanted = _TYPES[shape.type_name]
    if type(value) not in types:
        yield Fault(keys, f"{name}: expected {wanted}.")
    elif cause := _out_of_bounds(value, shape.metadata):
        yield Fault(keys, f"{name}: {cause}")
    elif shape.type_name == "structure":
        yield from _member_faults(value, shape, keys)
    elif shape.type_name == "list":
        for index, item in enumerate(value):
            yield from faults_in(item, shape.member, (*keys, index))
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from faults_in(key, shape.key, keys)
            yield from faults_in(item, shape.value, (*keys, key))


def _member_faults(value: dict[str, Any], shape: Any, keys: Keys) -> Iterator[Fault]:
    for key, item in value.items():
        if key in shape.members:
            yield from faults_in(item, shape.members[key], (*keys, key))
        else:
            hint = did_you_mean(key, shape.members)
            yield Fault((*keys, key), f'there is no field "{key}" here.{hint}')
    for key in shape.required_members:
        if key not in value and keys not in _MERGED:
            yield Fault(keys, f'the field "{key}" is missing.')


def _out_of_bounds(value: Any, limits: dict[str, Any]) -> str | None:
    import regex  # AWS's patterns use Unicode classes, which `re` lacks

    if "enum" in limits and value not in limits["enum"]:
        return f'"{value}" is not a choice.{did_you_mean(value, limits["enum"])}'
    if "pattern" in limits and not regex.fullmatch(limits["pattern"], value):
        return f'"{value}" does not match {limits["pattern"]}'
    sized = isinstance(value, str | list | dict)
    size, what = (len(value), "its length") if sized else (value, "it")
    if size < limits.get("min", size):
        return f"{what} must be at least {limits['min']}."
    if size > limits.get("max", size):
        return f"{what} must be at most {limits['max']}."
    return None
