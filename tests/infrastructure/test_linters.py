import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial.offline import tools
from seatrial.offline.environments import Recipe, ensure
from tests.infrastructure.templates import ACCOUNT, STACKS

ASL_VALIDATOR = Recipe(
    "asl-validator",
    commands=(("npm", "install", "--global", "--prefix", ".", "asl-validator@4.0.0"),),
)


def test_cdk_nag_and_the_cdks_validation_object_only_to_the_apps_own_mistakes(assembly):
    reports = assembly.read("validation-report.json")["pluginReports"]
    paths = {
        construct["constructPath"]
        for report in reports
        for violation in report["violations"]
        for construct in violation["violatingConstructs"]
    }
    assert paths == {"theirs/Careless/Resource", "theirs/Mistagged"}


def test_cfn_lint_is_clean(assembly):
    templates = [assembly[stack].path for stack in STACKS]
    command = [Path(sys.executable).with_name("cfn-lint"), *templates]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("machine", ["seatrial-run", "seatrial-case"])
def test_asl_validator_is_clean(machine, assembly, monkeypatch):
    monkeypatch.setenv("PATH", tools.cdk_path())
    validator = ensure(ASL_VALIDATOR).bin / "asl-validator"
    definition = json.dumps(assembly["seatrial-home"].definition(machine))
    definition = re.sub(r"<(\w+)>", rf"arn:aws:lambda:us-west-2:{ACCOUNT}:function:\1", definition)

    def validate(text):
        command = [validator, "--json-definition", text]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    done = validate(definition)
    assert done.returncode == 0, done.stdout + done.stderr
    assert validate(definition.replace('"Next": "', '"Next": "Nowhere', 1)).returncode != 0
