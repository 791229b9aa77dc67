import socket

import pytest
from botocore.exceptions import NoCredentialsError, ReadTimeoutError

from seatrial.aws.clients import Clients
from seatrial.aws.errors import tolerating, translated
from seatrial.domain.errors import Refused, Unavailable
from tests.contract.builders import client_error


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (client_error("ThrottlingException"), Unavailable),
        (client_error("ServerException", 500), Unavailable),
        (ReadTimeoutError(endpoint_url="http://127.0.0.1"), Unavailable),
        (client_error("AccessDeniedException"), Refused),
        (NoCredentialsError(), NoCredentialsError),
    ],
)
def test_an_error_says_whether_to_try_again(error, raised):
    with pytest.raises(raised), tolerating("NoSuchKey"):
        raise error


@pytest.mark.parametrize(("service", "tries"), [("sagemaker", 1), ("ecr", 2)])
def test_a_region_that_is_down_is_soon_given_up(monkeypatch, service, tries):
    sent = []
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        client = Clients()(service, "us-east-1")
        client.meta.events.register("before-send", lambda **_: sent.append(1))
        call = client.list_training_jobs if service == "sagemaker" else client.describe_registry
        with pytest.raises(Unavailable), translated():
            call()
    assert len(sent) == tries
