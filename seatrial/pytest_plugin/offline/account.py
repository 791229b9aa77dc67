"""Tests assume that their account has certain roles and buckets. Offline, each is made on need."""

from contextlib import suppress
from typing import Any

from seatrial.aws.account import Account
from seatrial.offline.sdk import create_role
from seatrial.pytest_plugin.interception import Call

_WRITES = ("PutObject", "CopyObject", "CreateMultipartUpload")


class OfflineAccount:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._buckets: set[str] = set()

    def prepare(self, call: Call) -> None:
        """Makes what the call needs. The call itself goes on to the emulator."""
        given = call.parameters
        if call.service == "s3" and call.operation in _WRITES:
            if given["Bucket"] not in self._buckets:
                create_bucket(self._account.client("s3", call.region), given["Bucket"])
                self._buckets.add(given["Bucket"])
        elif call.service == "s3" and call.operation == "DeleteBucket":
            self._buckets.discard(given["Bucket"])
        elif call.service == "iam" and call.operation in ("GetRole", "SimulatePrincipalPolicy"):
            role = given.get("RoleName") or given["PolicySourceArn"]
            create_role(self._account.client("iam"), role.rpartition("/")[2])


def create_bucket(s3: Any, name: str) -> None:
    region = s3.meta.region_name
    where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
    with suppress(s3.exceptions.BucketAlreadyOwnedByYou, s3.exceptions.BucketAlreadyExists):
        s3.create_bucket(Bucket=name, **({} if region == "us-east-1" else where))
