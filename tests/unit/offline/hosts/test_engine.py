"""The engines' command lines, against a script that answers as Docker is documented to."""

import json
import os

import pytest

from seatrial.offline.hosts import HostJob, HostsError
from seatrial.offline.hosts.container import ContainerHosts
from tests.contract.offline.hosts.builders import fake_program, run

DESCRIPTION = {
    "Id": "sha256:1d",
    "RepoDigests": ["registry/ours@sha256:d1"],
    "Architecture": "amd64",
    "Config": {"Labels": {"seatrial.version": "2.9"}, "Env": ["PATH=/image/bin"]},
}


class FakeDocker:
    def __init__(self, folder):
        self.folder = folder

    def answers(self, otherwise="", **changes):
        description = json.dumps([DESCRIPTION | changes])
        fake_program(
            self.folder,
            "docker",
            f"""echo "$*" >> {self.folder}/calls
            case "$*" in
                "image inspect -- ours") echo '{description}';;
                "image inspect"*) exit 1;;
                {otherwise}
            esac""",
        )

    def has_gpus(self, count):
        fake_program(self.folder, "nvidia-smi", "echo 'GPU 0: A10G'\n" * count)

    def calls(self, start):
        lines = (self.folder / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(start)]


@pytest.fixture
def docker(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("SEATRIAL_CONTAINER_ENGINE", raising=False)
    return FakeDocker(tmp_path / "bin")


def test_a_missing_engine(docker):
    with pytest.raises(HostsError, match=r"no `podman` or `docker` on the PATH\. Install"):
        ContainerHosts.of("ours")


def test_an_engine_that_is_not_running(docker):
    docker.answers('*) echo "Cannot connect to the Docker daemon" >&2; exit 1;;')

    with pytest.raises(HostsError, match="`docker` says: Cannot connect to the Docker daemon"):
        ContainerHosts.of("ours")


def test_a_missing_image(docker):
    docker.answers()

    with pytest.raises(HostsError, match='no local image "theirs" in docker'):
        ContainerHosts.of("theirs")


def test_a_wrong_architecture(docker):
    docker.answers(Architecture="s390x")

    with pytest.raises(HostsError, match=r"architecture s390x.*--platform linux/amd64"):
        ContainerHosts.of("ours")


def test_an_engine_that_cannot_start_containers_is_found_out_before_any_job(docker):
    docker.answers('start*) echo "cgroups are not mounted"; exit 1;;')

    with pytest.raises(HostsError, match="docker cannot run ours: cgroups are not mounted"):
        ContainerHosts.of("ours")


def test_the_engine_that_has_the_image_is_used(docker):
    docker.answers()
    fake_program(docker.folder, "podman", '[ "$1" = images ]')

    assert ContainerHosts.of("ours").engine.name == "docker"


@pytest.mark.parametrize(
    ("changes", "digest"), [({}, "sha256:d1"), ({"RepoDigests": []}, "sha256:1d")]
)
def test_digest_and_labels_come_from_the_image(docker, changes, digest):
    docker.answers(**changes)

    image = ContainerHosts.of("ours").image

    assert (image.digest, image.labels) == (digest, {"seatrial.version": "2.9"})


@pytest.mark.parametrize(
    ("gpus", "options"),
    [
        (4, ['--gpus="device=0,1"', '--gpus="device=2,3"']),
        (3, ["--env=PATH=/opt/seatrial:/image/bin"] * 2),
    ],
)
def test_gpus_are_passed_through_only_if_every_rank_gets_one(docker, tmp_path, gpus, options):
    docker.answers()
    docker.has_gpus(gpus)

    run(
        ContainerHosts.of("ours"), HostJob("job", "ml.g5.12xlarge", 2, devices_per_host=2), tmp_path
    )

    created = docker.calls("create")[-2:]
    assert all(call.endswith(" sha256:1d train") for call in created)
    words = " ".join(created).split()
    assert [word for word in words if word.startswith(("--gpus", "--env=PATH"))] == options


def test_a_failed_start_removes_what_was_made(docker, tmp_path):
    docker.answers('create*algo-2*) echo "no space left"; exit 1;;')
    hosts = ContainerHosts.of("ours")

    with pytest.raises(HostsError, match="no space left"):
        run(hosts, HostJob("job", "ml.c5.xlarge", 2), tmp_path)

    network = docker.calls("network create")[-1].split()[-1]
    assert docker.calls(f"rm --force --volumes {network}-algo-1")
    assert docker.calls(f"network rm {network}")


def test_an_ordinary_user_gets_the_containers_files_back(docker, tmp_path, monkeypatch):
    docker.answers()
    monkeypatch.setattr(os, "geteuid", lambda: 1000)

    run(ContainerHosts.of("ours"), HostJob("job", "ml.c5.xlarge"), tmp_path)

    assert f"--volume={tmp_path}/job/algo-1/ml/model:" in docker.calls("run --rm")[-1]
