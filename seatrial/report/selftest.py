"""What `seatrial selftest` found: for a terminal, and as JSON that can be shared."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field
from rich.console import Console
from rich.text import Text

from seatrial.domain.text import counted, one_line
from seatrial.domain.value import Value
from seatrial.domain.verdict import RanOn
from seatrial.report.diagnosis import State
from seatrial.report.lines import line, paragraph, show

_ACCOUNT = re.compile(r"(?<![0-9])[0-9]{12}(?![0-9])")
_PERSON = re.compile(r"(:user/|:federated-user/|:assumed-role/[\w+=,.@-]+/)[\w+=,.@/-]+")
_STATES = {"ok": State.OK, "problem": State.PROBLEM, "not-checked": State.UNKNOWN}


class Finding(Value):
    check: str
    region: str
    state: Literal["ok", "problem", "not-checked"]
    expected: str
    observed: Annotated[str, AfterValidator(lambda text: one_line(text, 1000))]
    remedy: str = ""


class SelftestReport(Value):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    seatrial: str = Field(description="The version of the command line.")
    ran_on: RanOn
    instance_type: str
    cost: float = Field(description="US dollars, from the price table.")
    findings: tuple[Finding, ...]

    @property
    def exit_code(self) -> int:
        states = {finding.state for finding in self.findings}
        return 1 if "problem" in states else 3 if "not-checked" in states else 0

    def anonymous(self) -> "SelftestReport":
        """The report without account ids, and without the names of users and their sessions."""

        def blank(text: str) -> str:
            return _PERSON.sub(r"\1<name>", _ACCOUNT.sub("<account>", text))

        findings = (
            each.model_copy(update={"observed": blank(each.observed), "remedy": blank(each.remedy)})
            for each in self.findings
        )
        return self.model_copy(update={"findings": tuple(findings)})


def print_selftest(on: Console, report: SelftestReport) -> None:
    for region in dict.fromkeys(finding.region for finding in report.findings):
        here = (finding for finding in report.findings if finding.region == region)
        show(on, [line(), line((region, "bold")), *(x for each in here for x in _lines(on, each))])
    states = [finding.state for finding in report.findings]
    tally = f"{states.count('ok')} as expected, {counted(states.count('problem'), 'problem')}"
    if unchecked := states.count("not-checked"):
        tally += f", {unchecked} not checked"
    tally += f". It ran on {report.ran_on}, for ${report.cost:.2f}."
    show(on, [line(), line((tally, "bold"))])


def _lines(on: Console, finding: Finding) -> Iterator[Text]:
    yield line(_STATES[finding.state].value, finding.check)
    for label in ("expected", "observed", "remedy"):
        if text := getattr(finding, label):
            yield from paragraph(on, line((f"    {label:<10}", "dim")), text)
