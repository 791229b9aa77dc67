"""`seatrial init`"""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from seatrial.domain.errors import UsageError

_STARTER = Path(__file__).with_name("starter")
_SCHEMAS = Path(__file__).parent.parent / "schemas"
_REGIONS = ("us-west-2", "us-east-1", "us-east-2")
_REPOSITORY = "pytorch-training"


def init(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where to write it.")] = Path(),
    name: Annotated[str, Option("--name", metavar="NAME", help="The gate's name.")] = "seatrial",
    region: Annotated[
        list[str] | None,
        Option("--region", metavar="REGION", help="Repeatable; the first is home."),
    ] = None,
    repository: Annotated[
        str | None,
        Option("--repository", metavar="NAME", help="An ECR repository that exists already."),
    ] = None,
) -> None:
    """Write a small CDK project with an example case."""
    from seatrial.cli.messages import say, suggest
    from seatrial.cli.reports import require_writable, write_file

    regions, watched = region or list(_REGIONS), repository or _REPOSITORY
    _validate(name, regions, watched)
    files = _render(
        name=name,
        regions=", ".join(regions),
        repository=watched,
        create=str(repository is None).lower(),
        app=json.dumps(f"{_python()} app.py"),
    )
    for schema in ("config.json", "suite.json"):
        files[Path(".schemas", schema)] = (_SCHEMAS / schema).read_text(encoding="utf-8")
    if (folder / ".gitignore").exists():
        del files[Path(".gitignore")]
    if taken := [str(folder / path) for path in files if os.path.lexists(folder / path)]:
        raise UsageError(f"nothing was written, since it would replace: {', '.join(taken)}")
    for path in files:
        require_writable(folder / path)
    for path, text in files.items():
        write_file(folder / path, text)

    image = f"{watched}:2.9.0-gpu"
    say(f"Next, in {folder}:" if folder != Path() else "Next:")
    suggest("  see what would run", f"seatrial plan {image}")
    suggest("  try the example here", f"seatrial run {image} --offline --case ours")
    suggest("  check the AWS account", "seatrial doctor")
    suggest("  deploy", "npx aws-cdk deploy --all")


def _validate(name: str, regions: list[str], repository: str) -> None:
    from pydantic import ValidationError

    from seatrial.config.gate import Config

    try:
        Config.model_validate({"name": name, "regions": regions, "repositories": {repository: {}}})
    except ValidationError as error:
        raise UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _render(**values: str) -> dict[Path, str]:
    return {
        path.relative_to(_STARTER).with_name(path.stem.replace("dot-", ".")): Template(
            path.read_text(encoding="utf-8")
        ).safe_substitute(values)
        for path in sorted(_STARTER.rglob("*.in"))
    }


def _python() -> str:
    """The command for this interpreter: `python3`, or its path after pipx or uv tool."""
    found = shutil.which("python3")
    is_this_one = found and Path(found).parent == Path(sys.executable).parent
    return "python3" if is_this_one else shlex.quote(sys.executable)
