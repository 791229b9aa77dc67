"""The deployment that this function belongs to, read once from its asset."""

import os
from functools import cache
from pathlib import Path

import seatrial
from seatrial.aws.clients import Clients
from seatrial.aws.gate import connect
from seatrial.model import environment
from seatrial.model.case import Package
from seatrial.model.catalog import Catalog
from seatrial.model.ports import Gate
from seatrial.model.settings import Settings

ASSET = Path(seatrial.__file__).parent.parent


@cache
def gate() -> Gate:
    text = (ASSET / environment.SETTINGS_FILE).read_text(encoding="utf-8")
    for variable in environment.VARIABLES:
        text = text.replace(environment.placeholder(variable), os.environ[variable])
    return connect(
        Settings.model_validate_json(text),
        Clients(),
        partition=os.environ[environment.PARTITION],
        account=os.environ[environment.ACCOUNT],
        catalog=catalog,
        archive_of=_archive_of,
    )


@cache
def catalog() -> Catalog:
    return Catalog.model_validate_json((ASSET / environment.CATALOG_FILE).read_bytes())


def _archive_of(package: Package) -> bytes:
    return (ASSET / environment.PACKAGES_FOLDER / f"{package.sha256}.tar.gz").read_bytes()
