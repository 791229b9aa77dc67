"""Wake: pass one of SageMaker's state changes on to the case that waits for it."""

import re
from collections.abc import Mapping
from typing import Any

from seatrial.aws.names import Names
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.waking import wake_case


def wake(services: Services, detail: Mapping[str, Any]) -> str | None:
    """The wake key of the case that the job or pipeline belongs to, if it is this gate's."""
    name = detail.get("TrainingJobName") or detail.get("pipelineArn", "").rpartition("/")[2]
    prefix = Names(services.settings.name).workload_prefix
    found = re.match(rf"{prefix}(?:net-)?([0-9a-f]{{12}}(?:-r\d+)?-\d+)-", name)
    if found:
        wake_case(services, found[1])
    return found[1] if found else None
