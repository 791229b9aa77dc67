"""The plugin when it is not asked, when it is asked wrongly, and an export with plain boto3."""

import pytest

from seatrial.planning.project import load_suite
from tests.e2e.pytest_plugin.builders import run_pytest

pytestmark = pytest.mark.emulator

UNTOUCHED = """
import sys

def test_untouched(pytestconfig):
    loaded = {name for name in sys.modules if name.startswith(("seatrial", "boto", "pydantic"))}
    assert loaded == {"seatrial", "seatrial.pytest_plugin"}
    assert not pytestconfig.pluginmanager.has_plugin("seatrial-session")
"""


def test_with_no_option_only_the_options_are_loaded(tmp_path):
    (tmp_path / "test_it.py").write_text(UNTOUCHED)
    session = run_pytest(tmp_path)
    assert session.code == 0, session.output
    assert "seatrial" not in session.output


def test_an_export_lists_what_it_leaves_and_never_overwrites(examples):
    chosen = "right or wrong or stopped or deploys or planned"
    arguments = ("test_boto3.py", "-k", chosen, "--seatrial-export", "out")
    session = run_pytest(examples, *arguments)
    assert session.code == 1, session.output  # test_deploys fails, and starts no job
    cases = [each.case for each in load_suite(examples / "out/suite.yaml").suite.candidates]
    assert [case.expect.status for case in cases] == ["completed", "failed"]
    written = (examples / "out/suite.yaml").read_text()
    for words in ("its test stops the job", "CreateEndpoint was not sent", "assert answer == '41'"):
        assert words in written
        assert words in session.output

    again = run_pytest(examples, *arguments)
    assert (again.code, "out/suite.yaml exists" in again.output) == (4, True)
    assert (examples / "out/suite.yaml").read_text() == written
