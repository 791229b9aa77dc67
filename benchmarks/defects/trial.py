"""Runs the built-in cases on one image, and judges the same jobs twice."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.defects.images import HEALTHY, Specimen
from benchmarks.direct import SETTINGS, run_directly
from seatrial.domain.image import ImageRecord
from seatrial.domain.verdict import RanOn, Verdict, combine
from seatrial.evidence import assess
from seatrial.offline.hosts.container import ContainerHosts
from seatrial.planning.project import Project, load_project
from seatrial.planning.select import plan_for

_SETTINGS = SETTINGS.model_copy(update={"ran_on": RanOn.CONTAINER, "cpu_stands_in": True})


@dataclass(frozen=True)
class Row:
    image: str
    healthy: bool
    status_only: Verdict
    seatrial: Verdict
    reason: str
    """That of the first case that did not pass."""
    case: str | None
    defect: str
    as_it_should: bool
    """A healthy image passed, or another failed with a reason that points at its defect."""


def project() -> Project:
    return load_project(Path(__file__).with_name("seatrial.yaml"))


def try_image(specimen: Specimen, hosts: ContainerHosts, project: Project, timeout: int) -> Row:
    """Cases run one after another, until both judges have failed the image."""
    record = ImageRecord(
        repository="pytorch-training", digest=hosts.image.digest, labels=hosts.image.labels
    )
    plan = plan_for(project.catalog, record, specimen.tag, cpu_stands_in=True)
    assert plan
    statuses, verdicts = [], []
    case_id, reason = None, f"all {len(plan.cases)} cases passed"
    for planned in plan.cases:
        case = planned.model_copy(update={"timeout": timeout})
        with tempfile.TemporaryDirectory(prefix="seatrial-") as folder:
            evidence = run_directly(hosts, case, plan.image, project.archives, Path(folder))
            assessment = assess(case, [evidence], _SETTINGS)
        as_expected = evidence.job.status.lower() == case.expect.status
        statuses.append(Verdict.PASSED if as_expected else Verdict.FAILED)
        verdicts.append(assessment.verdict)
        if assessment.verdict != Verdict.PASSED and case_id is None:
            case_id, reason = case.id, assessment.reason
        if combine(statuses) == combine(verdicts) == Verdict.FAILED:
            break
    healthy, verdict = specimen is HEALTHY, combine(verdicts)
    caught = verdict == Verdict.FAILED and bool(re.search(specimen.points_at, reason))
    return Row(
        image=specimen.name,
        healthy=healthy,
        status_only=combine(statuses),
        seatrial=verdict,
        reason=reason,
        case=case_id,
        defect=specimen.defect,
        as_it_should=verdict == Verdict.PASSED if healthy else caught,
    )
