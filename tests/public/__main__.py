"""Runs other people's test files, unmodified and with no network, and prints a table.

It fetches no repository. FOLDER holds a checkout for each, named REPOSITORY-COMMIT.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from seatrial.cli.images import parse_image
from seatrial.model.text import one_line
from seatrial.offline.environments import ensure
from seatrial.offline.environments.training import with_packages
from seatrial.pytest_plugin.offline.parent import OfflineSettings, offline_process
from tests.public.files import FILES, XGBOOST_COMMIT, XGBOOST_LIBRARY
from tests.public.made_up import write_mnist

AS_ROOT = ("--map-root-user",) if os.geteuid() else ()
CLOSED = ("unshare", *AS_ROOT, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
KINDS = ("passed", "inconclusive", "skipped", "failed")
XGBOOST_PROJECT = f"""
[project]
name = "{XGBOOST_LIBRARY}"
version = "2.0"
dependencies = [
    "pandas==2.2.3", "pyarrow==22.0.0", "protobuf==3.20.3", "sagemaker-containers==2.8.6.post2"
]
"""


def require_unmodified(folder, repository, commit):
    """A snapshot may lack its largest files, so only changes count."""

    checkout = folder / f"{repository}-{commit}"

    def git(*words):
        return subprocess.run(
            ["git", "-C", checkout, *words], capture_output=True, text=True
        ).stdout

    head = git("rev-parse", "HEAD")
    if not head or head != git("rev-parse", f"{commit}^{{commit}}"):
        sys.exit(f"{checkout} must be a checkout of aws/{repository} at {commit}.")
    if changed := git("diff", "--name-only", "--diff-filter=d", "HEAD"):
        sys.exit(f"{checkout} has been modified: {one_line(changed)}")
    return checkout


def offer_xgboost_library(folder, wheels):
    """Lets pip find AWS's code, with only the requirements that training scripts need of it."""
    checkout = require_unmodified(folder, XGBOOST_LIBRARY, XGBOOST_COMMIT)
    with TemporaryDirectory() as source:
        shutil.copytree(checkout / "src", Path(source, "src"))
        Path(source, "pyproject.toml").write_text(XGBOOST_PROJECT)
        uv = [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", wheels]
        subprocess.run([*uv, source], check=True)
    os.environ["PIP_FIND_LINKS"] = f"{wheels.as_uri()} {os.environ.get('PIP_FIND_LINKS', '')}"


def run(file, checkout, logs, more):
    """Each test's name, its outcome and the message."""
    python = ensure(file.python).python
    for recipe in file.stand_ins:
        stand_in = ensure(recipe)
        if file.packages:
            ensure(with_packages(stand_in, file.packages))
    junit = logs / f"{file.name}.xml"
    junit.unlink(missing_ok=True)
    command = [python, "-m", "pytest", file.path, f"--junitxml={junit}", *file.options, *more]
    command += ["--seatrial", file.image, "--seatrial-offline", "-o", "junit_logging=system-out"]
    command += [f"--seatrial-package={each}" for each in file.packages]
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    with TemporaryDirectory() as scratch, (logs / f"{file.name}.log").open("w") as log:
        copy = Path(scratch, file.repository)
        shutil.copytree(checkout, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        if file.made_up_mnist:
            write_mnist(copy / file.made_up_mnist)
        variables = os.environ | {"PATH": path} | file.variables
        subprocess.run([*CLOSED, *command], cwd=copy, env=variables, stdout=log, stderr=log)
    if not junit.exists():
        return [("(no test ran)", "failed", f"see {log.name}")]
    cases = ElementTree.parse(junit).iter("testcase")
    return [(case.get("name"), *outcome(case, file.proof)) for case in cases]


def outcome(case, proof):
    found = [each for each in case if each.tag in ("failure", "error", "skipped")]
    for each in found:
        if each.tag != "skipped" and each.get("type") != "inconclusive":
            return "failed", each.get("message", "")
    for each in found:
        kind = "skipped" if each.tag == "skipped" else "inconclusive"
        return kind, each.get("message", "").removeprefix("inconclusive: ")
    if not re.search(proof, case.findtext("system-out", "")):
        return "failed", "it passed, but its job's log does not show that it trained"
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=[file.name for file in FILES])
    parser.add_argument("--container", help="a local image, in place of the stand-ins")
    parser.add_argument("--logs", type=Path, default=Path("build/public"))
    given = parser.parse_args()
    files = [file for file in FILES if not given.only or file.name in given.only]
    for file in files:
        require_unmodified(given.folder, file.repository, file.commit)
    given.logs.mkdir(parents=True, exist_ok=True)
    if any(XGBOOST_LIBRARY in file.packages for file in files):
        offer_xgboost_library(given.folder, given.logs.absolute() / "wheels")
    with offline_process(OfflineSettings(image=parse_image(files[0].image).ref)):
        pass  # builds the emulator's environments while there is a network
    more = ["--seatrial-container", given.container] if given.container else []
    results = {}
    for file in files:
        print(f"Running {file.name}: {file.path}", file=sys.stderr)
        results[file.name] = run(file, given.folder / file.checkout, given.logs.absolute(), more)

    print(f"| File | {' | '.join(KINDS)} | Data |\n{'|---' * (len(KINDS) + 2)}|")
    for file in files:
        counts = Counter(kind for _, kind, _ in results[file.name])
        cells = [f"{file.name}: {Path(file.path).name}", *(str(counts[kind]) for kind in KINDS)]
        print(f"| {' | '.join(cells)} | {'made up' if file.made_up_mnist else 'its own'} |")
    print()
    for name, tests in results.items():
        for test, kind, message in tests:
            if kind != "passed":
                print(f"{name}: {test} {kind}: {one_line(message, 240)}")
    return any(kind == "failed" for tests in results.values() for _, kind, _ in tests)


if __name__ == "__main__":
    sys.exit(main())
