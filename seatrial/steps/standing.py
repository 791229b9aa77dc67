"""A case's standing: its verdict, after failures in other runs and after waivers."""

from dataclasses import dataclass

from seatrial.model.digest import Finding, Waiver
from seatrial.model.ports import Ledger
from seatrial.model.run import CaseRun
from seatrial.model.verdict import RanOn, Verdict


@dataclass(frozen=True)
class CaseStanding:
    verdict: Verdict | None  # before any waiver
    failed_in: str | None  # the other run whose failure overrides this run's verdict
    waived: bool

    @property
    def effective(self) -> Verdict | None:
        return Verdict.PASSED if self.waived else self.verdict


class DigestRecord:
    """The failures and waivers of one digest, read once for any number of its cases."""

    def __init__(self, ledger: Ledger, digest: str, ran_on: RanOn, now: float) -> None:
        self._ledger, self._ran_on, self._now = ledger, ran_on, now
        findings = ledger.rows(Finding, digest)
        self._failures = {each.name: each for each in findings if each.verdict is Verdict.FAILED}
        self.waivers = ledger.rows(Waiver, digest)

    def standing(self, case: CaseRun) -> CaseStanding:
        name = Finding.name_for(case.case, self._ran_on) if self._failures else ""
        failure = self._failures.get(name)
        verdict = Verdict.FAILED if failure and case.verdict else case.verdict
        waived = any(
            waiver.case_id == case.case.id
            and waiver.until > self._now
            and waiver.definition in (None, case.case.fingerprint)
            and verdict is (waiver.verdict or self._verdict_when_given(waiver, failure))
            for waiver in self.waivers
        )
        failed_in = failure.run_id if failure and verdict is not case.verdict else None
        return CaseStanding(verdict, failed_in, waived)

    def _verdict_when_given(self, waiver: Waiver, failure: Finding | None) -> Verdict:
        """For a waiver that was stored without its verdict: a failure, if there was one by then."""
        failed = self._ledger.get(CaseRun, failure.run_id, failure.case_id) if failure else None
        had_failed = failed and (failed.ended_at or 0) <= waiver.created_at
        return Verdict.FAILED if had_failed else Verdict.INCONCLUSIVE
