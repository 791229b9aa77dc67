"""`seatrial plan`"""

import sys
from typing import TYPE_CHECKING

from seatrial.cli import options
from seatrial.domain.errors import UsageError

if TYPE_CHECKING:
    from seatrial.cli.images import NamedImage
    from seatrial.domain.image import ImageRecord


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
    from seatrial.report.document import as_json
    from seatrial.report.lines import console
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
