"""The manual's links, commands, YAML and messages agree with the code."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
from typer.main import get_command

from seatrial.cli.app import app
from seatrial.config.gate import Config
from seatrial.config.rule import Rule
from seatrial.config.suite import CaseEntry, SuiteFile
from seatrial.config.yaml_file import Document
from seatrial.model.expect import Expect
from seatrial.offline.sagemaker.scenario import load_scenario
from seatrial.planning.project import load_project
from tests.unit.planning.builders import suite_text, write_project
from tools.generate import generated

ROOT = Path(__file__).parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_generated_files_are_current():
    files = generated()
    stale = [path for path, text in files.items() if (ROOT / path).read_text() != text]
    assert stale == [], "run: make generated"
    for schema in (text for path, text in files.items() if path.endswith(".json")):
        jsonschema.Draft202012Validator.check_schema(json.loads(schema))


@every_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    named = re.findall(
        r"`((?:tests|seatrial|stacks|lambda|benchmarks)/[\w/.-]*)`", page.read_text()
    )
    assert broken + [path for path in named if not (ROOT / path).exists()] == []


def commands():
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
            if line.startswith("seatrial "):
                yield re.split(r" (?:&&|\|\|?|>|&)(?: |$)", line)[0]


@pytest.mark.parametrize("line", sorted(set(commands())))
def test_commands_and_their_options_exist(line):
    command, words = get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    assert {word for word in words if word.startswith("--")} <= known


def examples():
    pages = [page for page in PAGES if page.name != "gate-a-release.md"]  # its YAML is GitHub's
    return [(p, text) for p in pages for text in blocks(p, "yaml") if Document(text, p).data]


@pytest.mark.parametrize(("page", "text"), examples(), ids=lambda each: getattr(each, "name", ""))
def test_yaml_is_accepted(page, text, tmp_path):
    """An example may be a whole file, or the part of one that its keys belong to."""
    data = Document(text, page).data
    if page.name == "offline.md":
        (tmp_path / "scenario.yaml").write_text(text)
        assert load_scenario(tmp_path / "scenario.yaml")
        return
    case = {"id": "a", "instance_type": "ml.c5.xlarge"}
    config = {"regions": ["us-west-2"], "repositories": {"trainer": None}}
    if isinstance(data, list):
        model, whole = SuiteFile, {"cases": data}
    elif "cases" in data:
        model, whole = SuiteFile, data
    elif data.keys() <= Config.model_fields.keys():
        model, whole = Config, config | data
    elif data.keys() <= Rule.model_fields.keys():
        model, whole = Rule, data
    elif data.keys() <= CaseEntry.model_fields.keys():
        model, whole = CaseEntry, case | data
    else:
        model, whole = Expect, data
    assert Document(json.dumps(whole), page).parse(model)


def test_a_case_may_name_its_stand_in(tmp_path):
    variables = {"SEATRIAL_STAND_IN": "torch-xla"}
    catalog = load_project(write_project(tmp_path, suite_text({"environment": variables}))).catalog
    assert catalog.suites["ours"].candidates[0].case.environment == variables


def test_the_messages_to_look_up_are_in_the_source():
    folders = ("seatrial", "stacks", "lambda", "training_scripts")
    source = "".join(path.read_text() for each in folders for path in (ROOT / each).rglob("*.py"))
    source = re.sub(r'"\n\s+f?"', "", source)  # joins strings that go on over several lines
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    messages = re.findall(r"`(.+?)`", "".join(rows))
    assert len(messages) > 20
    assert [message for message in messages if message not in source] == []
