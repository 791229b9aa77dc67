"""AWS's JSON protocol, on a loopback port."""

import json
import logging
import re
from collections.abc import Callable
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from botocore.exceptions import ClientError

from seatrial.offline.sagemaker import errors
from seatrial.offline.sagemaker.permissions import Caller

Answer = Callable[[Caller, str, dict[str, Any]], dict[str, Any]]
"""Takes the caller, the operation and its request. Returns the response, or raises ClientError."""

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d{8}/([a-z0-9-]+)/sagemaker/")
_MAX_REQUEST_BYTES = 4 * 1024 * 1024

logger = logging.getLogger("seatrial")


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, answer: Answer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("A connection to the offline endpoint broke", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        operation = self.headers.get("X-Amz-Target", "").removeprefix("SageMaker.")
        try:
            request = self._request(operation)
            self._send(200, self.server.answer(self._caller(operation), operation, request))
        except ClientError as refusal:
            body = {"__type": refusal.response["Error"]["Code"]}
            status = refusal.response["ResponseMetadata"]["HTTPStatusCode"]
            self._send(status, body | {"message": errors.message_of(refusal)})
        except ConnectionError:
            raise
        except Exception as fault:
            logger.exception("The offline endpoint failed on %s", operation)
            self._send(500, {"__type": "InternalFailure", "message": repr(fault)})

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing. The default would write each request to the user's terminal."""

    def _caller(self, operation: str) -> Caller:
        """Reads the access key and the region from the signature. All regions share a port."""
        credential = _CREDENTIAL.search(self.headers.get("Authorization", ""))
        if credential is None:
            raise errors.error(
                operation, "MissingAuthenticationTokenException", "Missing Authentication Token"
            )
        return Caller(*credential.groups())

    def _request(self, operation: str) -> dict[str, Any]:
        try:
            size = int(self.headers.get("Content-Length", 0))
            request = json.loads(self.rfile.read(size)) if 0 < size <= _MAX_REQUEST_BYTES else None
        except ValueError:
            request = None
        if not isinstance(request, dict):
            message = f"The body must be a JSON object of at most {_MAX_REQUEST_BYTES} bytes."
            raise errors.error(operation, "SerializationException", message)
        return request

    def _send(self, status: int, body: dict[str, Any]) -> None:
        payload = json.dumps(body, default=datetime.timestamp).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)
