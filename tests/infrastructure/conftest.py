import os
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial.offline import tools
from tests.infrastructure.templates import Assembly


@pytest.fixture(scope="session")
def no_account():
    """An environment with Node, and with no credentials, region or container engine."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return kept | {
        "PATH": tools.cdk_path(),
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"],
        "CDK_DOCKER": "false",
    }


@pytest.fixture(scope="session")
def assembly(tmp_path_factory, no_account):
    """The app in gates/. It ends with complaints about the two resources of its own."""
    folder = tmp_path_factory.mktemp("assembly")
    app = Path(__file__).with_name("gates") / "app.py"
    done = subprocess.run(
        [sys.executable, app, folder],
        env=no_account,
        umask=0o077,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (folder / "validation-report.json").exists(), done.stderr
    return Assembly(folder)
