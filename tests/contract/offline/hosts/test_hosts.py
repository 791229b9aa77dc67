"""What sandbox hosts and container hosts must both do."""

import json
import os
import signal
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seatrial.offline.hosts import Channel, Relay
from tests.contract.offline.hosts.builders import (
    DEADLINE,
    eventually,
    files_in,
    processes_with,
    run,
    shell_job,
    start,
)


@pytest.fixture(
    params=[
        pytest.param("sandbox", marks=pytest.mark.emulator),
        pytest.param("containers", marks=pytest.mark.heavy),
    ]
)
def hosts(request):
    hosts = request.getfixturevalue(request.param)
    yield hosts
    assert leftovers(hosts) == []


def leftovers(hosts):
    if hosts.ran_on == "sandbox":
        return []
    names = hosts.engine.run("ps", "--all", "--format={{.Names}}").stdout.split()
    names += hosts.engine.run("network", "ls", "--format={{.Name}}").stdout.split()
    return [name for name in names if name.startswith("seatrial-")]


@pytest.fixture
def outside():
    """A server on this machine's loopback, which answers with the path that was asked for."""

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Relay(*server.server_address)
        server.shutdown()


def test_hosts_have_their_own_files_and_their_outputs_are_merged(hosts, tmp_path, monkeypatch):
    monkeypatch.setenv("USERS_SECRET", "leaked")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/rows").write_text("1,2")
    script = """
        me=$(uname -n); echo "$me $OURS$USERS_SECRET"; echo "to stderr" >&2
        mkdir /tmp/only-once /opt/ml/model/$me || exit 1
        cp /opt/ml/input/config/resourceconfig.json /opt/ml/input/data/train/rows /opt/ml/model/$me
        echo $me > /opt/ml/output/data/$me; touch /saved/$me
    """
    job = shell_job(
        script,
        environment={"OURS": "two words"},
        channels={"train": Channel(tmp_path / "data")},
        checkpoints=tmp_path / "checkpoints",
        checkpoint_path="/saved",
    )

    ran = run(hosts, job, tmp_path)

    assert (ran.result.exit_code, ran.result.stopped) == (0, False)
    for host in ("algo-1", "algo-2"):
        assert sorted(ran.lines(host)) == [f"{host} two words", "to stderr"]
        assert json.loads(ran.model[f"{host}/resourceconfig.json"])["current_host"] == host
        assert ran.model[f"{host}/rows"] == "1,2"
    assert files_in(ran.result.output) == {"algo-1": "algo-1\n", "algo-2": "algo-2\n"}
    assert sorted(os.listdir(tmp_path / "checkpoints")) == ["algo-1", "algo-2"]


def test_the_first_failure_ends_the_job_and_gives_its_reason(hosts, tmp_path):
    script = """
        if [ $(uname -n) = algo-1 ]; then touch /opt/ml/checkpoints/up; exec sleep 3600; fi
        until [ -e /opt/ml/checkpoints/up ]; do sleep 0.05; done
        printf 'out of luck' > /opt/ml/output/failure; echo kept > /opt/ml/model/left; exit 7
    """

    ran = run(hosts, shell_job(script, checkpoints=tmp_path / "shared"), tmp_path)

    assert (ran.result.exit_code, ran.result.failure) == (7, "out of luck")
    assert not ran.result.stopped
    assert ran.model == {"left": "kept\n"}


def test_a_stop_is_sigterm_and_then_sigkill(hosts, tmp_path):
    word = uuid.uuid4().hex
    script = f"trap 'echo heard' TERM; echo up; while :; do sleep 0.1; done # {word}"
    running, logs = start(hosts, shell_job(script), tmp_path)
    eventually(lambda: len(logs) == 2)

    running.stop(grace=DEADLINE)
    eventually(lambda: {("algo-1", "heard"), ("algo-2", "heard")} <= set(logs))
    assert running.wait(0) is None
    running.stop(grace=0)
    result = running.wait(DEADLINE)

    assert (result.stopped, result.exit_code) == (True, 137)
    assert processes_with(word) == []
    running.stop()  # too late, and harmless


_PARENT = """
import os, pathlib, sys
from seatrial.offline.hosts.container import ContainerHosts
from seatrial.offline.hosts.sandbox import SandboxHosts
from tests.contract.offline.hosts.builders import shell_job
image, folder = sys.argv[1:]
hosts = ContainerHosts.of(image) if image else SandboxHosts()
job = shell_job("trap '' TERM; echo up; sleep 3600 # " + os.environ["WORD"])
hosts.start(job, pathlib.Path(folder), lambda *_: os.write(1, b"up\\n")).wait()
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_parent(hosts, tmp_path, ending, request):
    word = uuid.uuid4().hex
    image = hosts.image.name if hosts.ran_on == "container" else ""
    with subprocess.Popen(
        [sys.executable, "-c", _PARENT, image, tmp_path],
        cwd=request.config.rootpath,
        env={**os.environ, "WORD": word},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as parent:
        assert parent.stdout.read(6) == b"up\nup\n"
        assert processes_with(word)
        os.killpg(parent.pid, ending)  # to the whole group, as a terminal does

    eventually(lambda: not processes_with(word) and not leftovers(hosts))


def test_only_a_job_with_a_network_reaches_this_machine(hosts, tmp_path, outside):
    fetch = (
        "python -c 'import sys, urllib.request as web; "
        "print(web.urlopen(sys.argv[1]).read().decode())'"
    )
    retried = f"until {fetch} $AWS_ENDPOINT_URL/bucket 2> /dev/null; do sleep 0.1; done"
    direct = f"{fetch} http://{outside.host}:{outside.port}/ || echo ${{AWS_ENDPOINT_URL:-none}}"

    networked = run(hosts, shell_job(retried, relay=outside), tmp_path / ("long" * 30))
    isolated = run(hosts, shell_job(direct, instance_count=1), tmp_path)

    assert sorted(networked.logs) == [("algo-1", "/bucket"), ("algo-2", "/bucket")]
    assert isolated.lines("algo-1")[-1] == "none"
