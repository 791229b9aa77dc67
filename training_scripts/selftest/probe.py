"""What `seatrial selftest` runs. It needs nothing of the image but Python and the toolkit."""

from __future__ import annotations

import json
import os
import socket
import time
from pathlib import Path

# The toolkit copies source lines into the failure reason, so the message is not on the `raise`.
_MESSAGE = "the selftest fails this job on purpose"
_PORT = 7777
_MEETING_SECONDS = 180
_WAITING_SECONDS = 480  # for the stop, and well inside the job's timeout


def meet(hosts: list[str], host: str) -> None:
    """Every other host connects to the first, as a distributed job's do."""
    if host == hosts[0]:
        with socket.create_server(("", _PORT)) as server:
            server.settimeout(_MEETING_SECONDS)
            for _ in hosts[1:]:
                server.accept()[0].close()
        return
    deadline = time.monotonic() + _MEETING_SECONDS
    while True:
        try:
            socket.create_connection((hosts[0], _PORT), timeout=5).close()
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def main() -> None:
    resources = json.loads(Path("/opt/ml/input/config/resourceconfig.json").read_text())
    host, ending = resources["current_host"], os.environ["SELFTEST_ENDING"]
    try:
        meet(sorted(resources["hosts"]), host)
    except OSError as error:
        raise ConnectionError("the job's hosts could not reach each other") from error
    Path("/opt/ml/output/data", f"{host}.json").write_text(json.dumps({"host": host}))
    print(f"selftest\t{ending}", flush=True)
    if ending == "fails":
        raise RuntimeError(_MESSAGE)
    if ending == "stopped":
        time.sleep(_WAITING_SECONDS)


if __name__ == "__main__":
    main()
