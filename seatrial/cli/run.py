"""`seatrial plan`, `run` and `check`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from seatrial.cli import options
from seatrial.model.errors import UsageError

if TYPE_CHECKING:
    from seatrial.cli.images import NamedImage
    from seatrial.model.image import ImageRecord


def plan(
    image: options.ImageName,
    case: options.CaseGlobs = None,
    suite: options.SuiteFile = None,
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
) -> None:
    """Show which cases an image gets, and the most they can cost.

    It reads the local files, and AWS only for an image that is named by its digest alone.
    """
    from seatrial.cli.images import local_plan, parse_image, require_configured, unseen_record
    from seatrial.cli.messages import warn
    from seatrial.planning.project import load_project, load_suite
    from seatrial.report.lines import as_json, console
    from seatrial.report.plan import PlanReport, print_plan

    named = parse_image(image)
    catalog = load_project(config).catalog
    named.require_region(catalog.config.home)
    require_configured(named.ref.repository, catalog.repositories)
    record = unseen_record(named.ref) if named.ref.tag else _look_up(named, catalog.config.home)
    instead = load_suite(suite).suite if suite else None
    report = PlanReport.of(local_plan(catalog, record, named.ref.tag, case or (), instead))
    if json:
        sys.stdout.write(as_json(report))
    else:
        print_plan(console(), report)
    for warning in report.warnings:
        warn(warning)
    if named.account and named.ref.tag:
        warn(
            f"no registry was read: the plan holds only if the gate is in account {named.account}."
        )


def _look_up(image: "NamedImage", home: str) -> "ImageRecord":
    from functools import partial

    from seatrial.aws.account import Account, explaining_access
    from seatrial.aws.images import EcrImages

    try:
        with explaining_access():
            account = Account(home)
            if image.account:
                image.require_account(account.caller.account)
            record = EcrImages(partial(account.client, "ecr"), home).find(image.ref)
    except UsageError as error:
        raise UsageError(f"{error}\nAn image that is named with a tag needs no AWS.") from error
    if record is None:
        raise UsageError(f"{image} is not in ECR in {home}. Push it, or name it with a tag.")
    return record


def run(
    image: options.ImageName,
    case: options.CaseGlobs = None,
    suite: options.SuiteFile = None,
    capacity_wait: options.CapacityWait = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Run every case again, and reuse no verdict.")
    ] = False,
    no_wait: options.NoWait = False,
    offline: Annotated[
        bool, Option("--offline", help="Run on this machine, from the local files.")
    ] = False,
    scenario: options.ScenarioFile = None,
    container: options.Container = None,
    python: options.Python = None,
    json: options.Json = False,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    logs: Annotated[
        Path | None, Option("--logs", metavar="FOLDER", help="Save each case's whole log.")
    ] = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Start or join an image's run, and exit with its verdict."""
    from seatrial.cli.following import (
        Reports,
        awaited,
        end_with,
        exit_code,
        follow,
        it_may_have_started,
        require_writable,
    )
    from seatrial.cli.gate import connect
    from seatrial.cli.images import parse_image
    from seatrial.cli.job_logs import save_logs
    from seatrial.cli.request import Request, start
    from seatrial.model.verdict import Verdict
    from seatrial.planning.project import load_project, load_suite

    if offline:
        _refuse(
            "cannot go with --offline; see `seatrial offline serve`", no_wait=no_wait, gate=gate
        )
    else:
        _refuse("needs --offline", scenario=scenario, container=container, python=python)
    if logs:
        _refuse("cannot go with --logs", no_wait=no_wait)
        require_writable(logs, folder=True)
    reports = Reports(json, junit, markdown, html)
    request = Request(
        parse_image(image),
        tuple(case or ()),
        load_suite(suite, sdk=True) if suite else None,
        options.capacity_seconds(capacity_wait),
        fresh and not offline,  # A gate that was just deployed has nothing to reuse.
    )

    if offline:
        from seatrial.cli.offline_run import OfflineRun

        here = OfflineRun(request, config, suite, scenario, container, python)
        with here.started() as (client, run_id):
            [result] = follow(client, [run_id])
            if logs:
                save_logs(client, result, logs)
        reports.write(result, here.again(result))
        raise Exit(exit_code(result))

    local_catalog = None if gate else load_project(config).catalog.fingerprint
    with connect(config, gate) as client:
        with it_may_have_started(client):
            run_id = start(client, request, local_catalog)
        result = awaited(client, run_id, image, wait=not no_wait)
        if logs:
            save_logs(client, result, logs)
        # A rerun would repeat the suite as it was, not as it is about to be fixed.
        being_fixed = suite and result.verdict is Verdict.FAILED
        again = client.command("run", image, "--suite", str(suite)) if being_fixed else None
        end_with(client, result, reports, started=True, again=again)


def _refuse(why: str, **flags: object) -> None:
    for flag, value in flags.items():
        if value:
            raise UsageError(f"--{flag.replace('_', '-')} {why}.")


def check(
    image: options.ImageName,
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Exit with 0 only if an image is releasable. Starts nothing.

    It exits with 1 if a failure blocks the digest, under whichever tag, and otherwise with 3.
    """
    from seatrial.cli.following import Reports
    from seatrial.cli.gate import connect
    from seatrial.cli.images import parse_image
    from seatrial.cli.messages import say, suggest
    from seatrial.model.release import standing_of
    from seatrial.report.lines import as_json
    from seatrial.workflow.protocol import Find

    named = parse_image(image)
    with connect(config, gate) as client:
        reply = client.send(Find(image=client.own(named), decide=True))
        blockers = reply.decided()
        result = client.result(reply.run_id) if reply.run_id else None
        again = client.again(result) if result else None
    if result:
        decided = result.model_copy(update={"releasable": not blockers, "blockers": blockers})
        Reports(json).write(decided, again)
    elif json:
        sys.stdout.write(as_json(None))
    standing = standing_of(blockers)
    for blocker in blockers:
        say(f"{standing}: {named} is not releasable: {blocker.reason}.")
    for blocker in blockers[:1]:
        name = f"{named.ref.repository}:{blocker.tag}" if blocker.tag else str(named)
        if blocker.kind == "not-run":
            suggest("Start one with", client.command("run", name))
        elif blocker.run_id and blocker.case:
            suggest("Read the whole log with", client.command("logs", blocker.run_id, blocker.case))
    raise Exit(standing.exit_code)
