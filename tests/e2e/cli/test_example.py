"""examples/github-actions.yml"""

import os
import shlex
import subprocess
from pathlib import Path
from string import Template

import pytest
from ruamel.yaml import YAML

from tests.unit.cli.builders import ROOT, fresh

WORKFLOW = ROOT / "examples" / "github-actions.yml"


@pytest.mark.heavy
def test_actionlint_accepts_the_workflow_and_would_notice_a_mistake(tmp_path):
    from seatrial.offline.environments import Recipe, ensure

    tools = ensure(Recipe("actionlint", conda=("actionlint 1.7.*",))).bin

    def lint(text):
        path = f"{tools}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": {"PATH": path}, "capture_output": True, "text": True}
        ended = subprocess.run([tools / "actionlint", "-"], input=text, **options)
        return ended.returncode, ended.stdout + ended.stderr

    assert lint(WORKFLOW.read_text()) == (0, "")
    assert "built" in lint(WORKFLOW.read_text().replace("steps.build.", "steps.built."))[1]


@pytest.mark.emulator
def test_the_workflows_commands_work_with_the_runner_policy_alone(seatrial, served, sign_in):
    sign_in(served.names.runner_policy)
    tag = fresh("ci")
    variables = {"GATE": "e2e", "REPOSITORY": "quick", "TAG": tag}
    variables |= {"DIGEST": served.push("quick", tag), "GITHUB_STEP_SUMMARY": "summary.md"}
    steps = YAML(typ="safe").load(WORKFLOW)["jobs"]["image"]["steps"]
    commands = [
        shlex.split(Template(step.get("run", "")).safe_substitute(variables)) for step in steps
    ]
    codes = [seatrial(*words[1:]).code for words in commands if words[:1] == ["seatrial"]]
    assert codes == [0, 0]
    assert f"`quick:{tag}` passed" in Path("summary.md").read_text()
    assert sorted(os.listdir("seatrial")) == ["junit.xml", "report.html"]
    assert "quick job ran" in seatrial("logs", f"quick:{tag}", "--gate", "e2e").out
    assert tag in seatrial("list", "--limit", "1", "--gate", "e2e").out
