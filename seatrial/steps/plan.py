"""Plan: end the cases that need no job, and list the others."""

from graphlib import TopologicalSorter

from seatrial.model.digest import Finding
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun
from seatrial.model.verdict import RanOn, Verdict
from seatrial.steps.record import fail_fast
from seatrial.steps.results import get_run
from seatrial.steps.verdicts import repeating, settle


def plan(gate: Gate, run_id: str) -> list[str]:
    ledger, run = gate.ledger, get_run(gate.ledger, run_id)
    findings = {finding.name: finding for finding in ledger.rows(Finding, run.image.digest or "")}
    for case in ledger.rows(CaseRun, run_id):
        if case.assessment or case.attempts:
            continue
        finding = findings.get(Finding.name_for(case.case, run.ran_on))
        if finding and not case.fresh:
            ledger.commit(repeating(gate, case, finding))
        elif case.case.needs_aws and run.ran_on is not RanOn.AWS:
            settle(gate, run_id, case.case.id, f"it runs only on AWS: {case.case.needs_aws}")

    cases = sorted(ledger.rows(CaseRun, run_id), key=lambda case: case.position)
    failed = [case.case.id for case in cases if case.verdict is Verdict.FAILED]
    if failed and run.terms.fail_fast:
        fail_fast(gate, run_id, failed[0])
        return []
    # Prerequisites come first, so that cases which wait for them cannot fill the Map's slots.
    waits = {case.case.id: case.case.waits_for for case in cases if case.assessment is None}
    return [case_id for case_id in TopologicalSorter(waits).static_order() if case_id in waits]
