import json

import pytest

from seatrial.offline.variables import ACCOUNT
from tests.unit.cli.builders import fresh
from tests.unit.cli.conftest import project, seatrial, served

__all__ = ["project", "seatrial", "served"]


@pytest.fixture
def sign_in(served, monkeypatch):
    """Takes up a new role that has one managed policy, and no configuration. Gives its ARN."""
    iam, attached = served.client("iam"), []

    def with_policy(policy):
        trust = {"Effect": "Allow", "Principal": {"AWS": ACCOUNT}, "Action": "sts:AssumeRole"}
        document, name = json.dumps({"Version": "2012-10-17", "Statement": [trust]}), fresh("ci")
        role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]
        attached.append({"RoleName": name, "PolicyArn": f"arn:aws:iam::{ACCOUNT}:policy/{policy}"})
        iam.attach_role_policy(**attached[-1])
        for variable, value in served.emulator.credentials(role["Arn"]).items():
            monkeypatch.setenv(variable.upper(), value)
        monkeypatch.delenv("SEATRIAL_CONFIG", raising=False)
        return f"arn:aws:sts::{ACCOUNT}:assumed-role/{name}/service"

    yield with_policy
    for each in attached:
        iam.detach_role_policy(**each)
