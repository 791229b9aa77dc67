"""The sorting and paging that every List call shares."""

from collections.abc import Mapping, Sequence
from typing import Any

from seatrial.offline.sagemaker import errors

_DEFAULT_PAGE = 10


def page(
    operation: str,
    field: str,
    ascending: Sequence[Any],
    request: Mapping[str, Any],
    default_order: str = "Descending",
) -> dict[str, Any]:
    items = ascending[:: 1 if request.get("SortOrder", default_order) == "Ascending" else -1]
    token = request.get("NextToken", "0")
    if not token.isdecimal():
        raise errors.invalid(operation, "The NextToken is not valid.")
    start = int(token)
    end = start + request.get("MaxResults", _DEFAULT_PAGE)
    response: dict[str, Any] = {field: items[start:end]}
    if end < len(items):
        response["NextToken"] = str(end)
    return response
