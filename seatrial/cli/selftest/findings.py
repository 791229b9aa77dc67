"""Sets what the selftest's jobs showed beside what Seatrial expects of AWS."""

from collections.abc import Iterator
from importlib.metadata import version

from seatrial.cli.selftest.causes import cause_of
from seatrial.cli.selftest.checks import AT_HOME, IN_EACH_REGION, Check, Site, Unchecked
from seatrial.cli.selftest.running import Trial
from seatrial.domain.errors import Refused, Unavailable
from seatrial.report.selftest import Finding, SelftestReport


def report_on(trial: Trial) -> SelftestReport:
    return SelftestReport(
        seatrial=version("seatrial"),
        ran_on=trial.results[0].ran_on,
        instance_type=trial.jobs.instance_type,
        cost=round(trial.cost, 4),
        findings=tuple(each for region in trial.jobs.regions for each in _in(Site(trial, region))),
    )


def _in(site: Site) -> Iterator[Finding]:
    for check in [
        *IN_EACH_REGION,
        *(AT_HOME if site.region == site.trial.jobs.config.home else ()),
    ]:
        if check.applies(site):
            yield _finding(check, site)


def _finding(check: Check, site: Site) -> Finding:
    about = {"check": check.name, "region": site.region, "expected": check.expected}
    try:
        holds, observed = check.observe(site)
    except Unchecked as why:
        return Finding(**about, state="not-checked", observed=str(why))
    except (Refused, Unavailable) as error:
        observed = f"your own credentials could not look: {error}"
        return Finding(**about, state="not-checked", observed=observed)
    if holds:
        return Finding(**about, state="ok", observed=observed)
    names = {"gate": site.trial.gate.names.gate, "region": site.region}
    cause, remedy = cause_of(observed, **names)
    if check.remedy:
        remedy = check.remedy.format(**names)
    elif cause:
        observed = f"{cause}: {observed}"
    return Finding(**about, state="problem", observed=observed, remedy=remedy)
