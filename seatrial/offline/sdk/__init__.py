"""What the SageMaker SDKs need, beyond boto3's variables, to work offline with their defaults."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seatrial.offline.emulator.process import Emulator
from seatrial.offline.sdk.proxy import serving_proxy
from seatrial.offline.variables import ACCOUNT

ROLE = "SageMakerRole"  # the name that AWS's examples and tests use
_CONFIG = str(Path(__file__).with_name("config.yaml"))


@contextmanager
def sdk_variables(emulator: Emulator) -> Iterator[dict[str, str]]:
    """Variables for the SDK's process, and not for this one, which may have packages to fetch."""
    # The caller is the role, as in a notebook, so that `get_execution_role` finds it.
    keys = emulator.credentials(create_role(emulator.client("iam"), ROLE))
    with serving_proxy(emulator.port) as proxy:
        yield {
            **{name.upper(): value for name, value in keys.items()},
            "SAGEMAKER_ADMIN_CONFIG_OVERRIDE": _CONFIG,
            "SAGEMAKER_USER_CONFIG_OVERRIDE": _CONFIG,
            "HTTPS_PROXY": proxy.url,
            "https_proxy": proxy.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "no_proxy": "127.0.0.1,localhost",
            "AWS_CA_BUNDLE": str(proxy.certificate),
        }


def create_role(iam: Any, name: str) -> str:
    """Makes a role on the emulator that SageMaker may assume, and that may do anything."""
    trust = _policy(Action="sts:AssumeRole", Principal={"Service": "sagemaker.amazonaws.com"})
    with suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
        everything = _policy(Action="*", Resource="*")
        iam.put_role_policy(RoleName=name, PolicyName="everything", PolicyDocument=everything)
    return f"arn:aws:iam::{ACCOUNT}:role/{name}"


def _policy(**statement: object) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})
