"""Fixtures as a team would have them. Nothing here knows of Seatrial."""

import io
import json
import sys
import tarfile
from pathlib import Path

import boto3
import pytest

HERE = Path(__file__).parent
ESCAPES = []


def stay_on_this_machine(event, arguments):
    """Refuses any address but loopback before it is used. An SDK may swallow the error."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host != "127.0.0.1":
            ESCAPES.append(host)
            raise OSError(f"{host} is not on this machine")


sys.addaudithook(stay_on_this_machine)


@pytest.fixture(autouse=True)
def nothing_leaves():
    yield
    assert not ESCAPES


@pytest.fixture(scope="session")
def boto_session():
    return boto3.Session(region_name="us-west-2")


@pytest.fixture(scope="session")
def scripts():
    return lambda name: str(HERE / "scripts" / name)


@pytest.fixture(scope="session")
def numbers():
    return str(HERE / "data" / "numbers")


@pytest.fixture(scope="session")
def archive(boto_session):
    def read(uri):
        bucket, key = uri.removeprefix("s3://").split("/", 1)
        body = boto_session.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
        with tarfile.open(fileobj=io.BytesIO(body)) as tar:
            texts = {each.name: tar.extractfile(each).read().decode() for each in tar}
        return {name: json.loads(t) if name.endswith(".json") else t for name, t in texts.items()}

    return read
