"""Checks a request against botocore's model: the enums, patterns and limits that boto3 skips."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import botocore.session
from botocore.model import ServiceModel

from seatrial.config.request_fields import faults_in
from seatrial.offline.sagemaker import errors


@cache
def service_model() -> ServiceModel:
    return botocore.session.get_session().get_service_model("sagemaker")


def validate(operation: str, request: Mapping[str, Any]) -> None:
    shape = service_model().operation_model(operation).input_shape
    faults = [
        f"At {'.'.join(map(str, fault.keys))}, {fault.cause}"
        for fault in faults_in(request, shape, (operation,))
    ]
    if faults:
        raise errors.invalid(operation, " ".join(["The request is not valid.", *faults]))
