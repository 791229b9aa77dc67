import shutil
import subprocess
import sys
from pathlib import Path

from seatrial.aws.names import Names
from seatrial.planning.project import load_project

ROOT = Path(__file__).parents[2]


def test_cdk_synth_needs_no_docker_credentials_or_lookups(tmp_path, no_account):
    command = ["cdk", "synth", "--no-notices", "--no-lookups", "--output", tmp_path]
    done = subprocess.run(
        command, cwd=ROOT, env=no_account, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    config = load_project(ROOT / "seatrial.yaml").config
    names = Names(config.name)
    stacks = {path.name.split(".")[0] for path in tmp_path.glob("*.template.json")}
    assert stacks == {names.home_stack, *map(names.region_stack, config.regions)}


def test_a_mistake_gets_its_file_line_and_cause_with_exit_code_2(tmp_path, no_account):
    shutil.copy(ROOT / "app.py", tmp_path)
    (tmp_path / "seatrial.yaml").write_text(
        "regions: [us-west-2]\nrepositories: {trainer: }\nbudgte: 5\n"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "app.py"],
        env=no_account | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert 'seatrial.yaml:3: unknown key "budgte"' in done.stderr
    assert "Traceback" not in done.stderr
