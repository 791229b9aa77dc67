"""An HTTPS proxy on loopback that leads STS to the emulator, and refuses every other host.

The SDKs build STS's address themselves, so no endpoint setting reaches those calls. They send
telemetry outside botocore, and an SDK that is given a configuration of its own ignores ours.
"""

import re
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import botocore.session

from seatrial.offline import tools

_STS = re.compile(r"sts(\.[a-z0-9-]+)?\.amazonaws\.com(\.cn)?:443")


class Proxy(ThreadingHTTPServer):
    block_on_close = False

    def __init__(self, emulator_port: int, folder: Path) -> None:
        self.emulator_port = emulator_port
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        _write_certificate(self.certificate, key)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, key)
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Prints nothing. A client whose connection broke says so itself."""


@contextmanager
def serving_proxy(emulator_port: int) -> Iterator[Proxy]:
    with (
        TemporaryDirectory(prefix="seatrial-") as folder,
        Proxy(emulator_port, Path(folder)) as proxy,
    ):
        Thread(target=proxy.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Quiet(BaseHTTPRequestHandler):
    server: Proxy

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing. The default would write each request to the user's terminal."""


class _Tunnel(_Quiet):
    def do_CONNECT(self) -> None:
        if not _STS.fullmatch(self.path):
            self.send_error(403, "Seatrial is offline, and lets nothing leave this machine")
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Sts(inner, self.client_address, self.server)


class _Sts(_Quiet):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection("127.0.0.1", self.server.emulator_port)) as emulator:
            emulator.request("POST", self.path, body, dict(self.headers))
            answer = emulator.getresponse()
            content = answer.read()
        self.send_response(answer.status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)


def _write_certificate(certificate: Path, key: Path) -> None:
    """A certificate for STS's addresses. It is trusted only where AWS_CA_BUNDLE names it."""
    session = botocore.session.get_session()
    domains = {"aws": "com", "aws-us-gov": "com", "aws-cn": "com.cn"}
    names = [
        f"DNS:sts.{region}.amazonaws.{domain}"
        for partition, domain in domains.items()
        for region in session.get_available_regions("sts", partition)
    ]
    command = [str(tools.openssl()), "req", "-x509", "-noenc", "-days", "365"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", "/CN=Seatrial offline", "-keyout", str(key), "-out", str(certificate)]
    command += ["-addext", f"subjectAltName=DNS:sts.amazonaws.com,{','.join(names)}"]
    command += ["-addext", "keyUsage=digitalSignature,keyCertSign"]
    subprocess.run(command, check=True, capture_output=True)
