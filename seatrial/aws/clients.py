"""boto3 clients that give up quickly, so that a region that is down costs a step only seconds."""

from threading import Lock
from typing import Any

import boto3
from botocore.config import Config

_CONNECT_SECONDS = 2
_READ_SECONDS = 8
_TRIES = 2
# A retried create could hide a lost response, and a retried poll would only feed the throttling.
# The table is at home, and nothing goes on without it.
_TRIES_BY_SERVICE = {"sagemaker": 1, "dynamodb": 4}


class Clients:
    """Makes each client on first use: loading a service's model is most of a cold start."""

    def __init__(self, session: boto3.Session | None = None) -> None:
        self._session: Any = session or boto3.Session()
        self._made: dict[tuple[str, str], Any] = {}
        self._lock = Lock()  # a client is safe to share between threads; a session is not

    def __call__(self, service: str, region: str) -> Any:
        with self._lock:
            if (service, region) not in self._made:
                config = Config(
                    connect_timeout=_CONNECT_SECONDS,
                    read_timeout=_READ_SECONDS,
                    retries={
                        "mode": "standard",
                        "total_max_attempts": _TRIES_BY_SERVICE.get(service, _TRIES),
                    },
                    tcp_keepalive=True,
                    user_agent_extra="seatrial",
                )
                self._made[service, region] = self._session.client(service, region, config=config)
            return self._made[service, region]
