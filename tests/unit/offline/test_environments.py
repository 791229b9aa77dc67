import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from seatrial.offline.environments import BuildError, Recipe, ensure
from seatrial.offline.environments.training import PYTORCH


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEATRIAL_CACHE", str(tmp_path / "a cache"))


def recipe_running(script):
    return Recipe("ours", files={"etc/script": script}, commands=(("sh", "etc/script"),))


def test_an_environment_is_built_once_however_many_ask(cache, tmp_path):
    recipe = recipe_running(f"echo built >> {tmp_path}/builds; sleep 0.2")

    with ThreadPoolExecutor() as pool:
        (environment,) = set(pool.map(ensure, [recipe] * 3))

    assert (tmp_path / "builds").read_text() == "built\n"
    prefix = subprocess.check_output([environment.python, "-c", "import sys; print(sys.prefix)"])
    assert prefix.decode().strip() == str(environment.prefix)


def test_a_failed_build_shows_its_output_and_starts_afresh(cache, tmp_path):
    recipe = recipe_running(f"mkdir half-done && cat {tmp_path}/needed")
    with pytest.raises(BuildError, match="needed: No such file"):
        ensure(recipe)

    (tmp_path / "needed").touch()

    assert (ensure(recipe).prefix / "half-done").is_dir()


def test_the_users_python_settings_do_not_reach_the_environment(cache, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/their/packages")

    environment = ensure(recipe_running("echo $PYTHONPATH > seen"))

    assert (environment.prefix / "seen").read_text() == "\n"


def test_an_edited_recipe_gets_another_folder(cache):
    assert ensure(recipe_running("true")) != ensure(recipe_running(":"))


def test_an_unusable_cache_names_the_variable_that_moves_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SEATRIAL_CACHE", str(tmp_path / "file"))

    with pytest.raises(BuildError, match="set SEATRIAL_CACHE"):
        ensure(recipe_running("true"))


@pytest.mark.emulator
def test_the_toolkits_sleeps_are_shortened():
    (runner,) = ensure(PYTORCH).prefix.glob("lib/python3.11/*/sagemaker_training/mpi.py")

    assert "sleep(30)" not in runner.read_text()
    assert "range(20 * 1200)" in runner.read_text()
