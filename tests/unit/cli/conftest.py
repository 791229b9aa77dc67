import pytest

from tests.unit.cli.builders import Outcome, write_project


@pytest.fixture
def seatrial(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in an empty folder."""
    from seatrial.cli import main

    monkeypatch.chdir(tmp_path)
    for name in ("SEATRIAL_CONFIG", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path)


@pytest.fixture
def served(gate, seatrial, monkeypatch):
    """The shared offline gate, with this process's environment leading to it."""
    from tests.e2e.deployment import CONFIG

    for name, value in {**gate.variables, "SEATRIAL_CONFIG": str(CONFIG)}.items():
        monkeypatch.setenv(name, value)
    return gate
