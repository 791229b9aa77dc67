"""JSON values from a job: finding one in a document, and comparing them strictly."""

import json
import math
import sys
from typing import Any, TypeGuard

import jmespath

from seatrial.domain.expect import PLAIN_PATH
from seatrial.evidence.limits import Limits


def parse(data: bytes, limits: Limits) -> Any:
    """Parses JSON, or raises ValueError. NaN and Infinity are kept, for checks to name."""
    try:
        document = json.loads(data)
    except RecursionError:
        raise ValueError(f"it is nested more than {limits.json_depth} deep") from None
    level = [document]
    for _ in range(limits.json_depth + 1):
        level = [child for value in level for child in _children(value)]
    if level:
        raise ValueError(f"it is nested more than {limits.json_depth} deep")
    return document


def _children(value: Any) -> Any:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def at(path: str, document: Any) -> Any:
    """The value at a dotted or JMESPath path, or None."""
    if PLAIN_PATH.fullmatch(path):
        path = ".".join(f'"{key}"' for key in path.split("."))
    try:
        return jmespath.search(path, document)
    except (ValueError, TypeError, ArithmeticError):  # a function met a value of the wrong kind
        return None


def is_number(value: Any) -> TypeGuard[float]:
    """Finite, and not a boolean."""
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def identical(left: Any, right: Any) -> bool:
    """As `==`, but true is not 1, and NaN is nothing, not even inside a list."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(identical, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(identical(left[k], right[k]) for k in left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def total(values: list[Any]) -> Any:
    """The sum of numbers, or the element-wise sum of equally long lists. Otherwise None."""
    if all(is_number(value) for value in values):
        try:
            return sum(values) if all(type(v) is int for v in values) else math.fsum(values)
        except OverflowError:
            return None
    if all(isinstance(value, list) and value and len(value) == len(values[0]) for value in values):
        sums = [total(list(column)) for column in zip(*values, strict=True)]
        return None if None in sums else sums
    return None
