"""S3: encryption with the key that AWS keeps in every account."""

from ministack.core.responses import get_account_id, get_region
from ministack.services import s3

from . import Json

_ENCRYPTION = "x-amz-server-side-encryption"


def add_default_key() -> None:
    """A write may ask for aws:kms and name no key, as SDK v2 does for a job's source."""
    resolve = s3._resolve_sse_write_headers

    def resolve_with_key(headers: Json, bucket: str) -> object:
        if headers.get(_ENCRYPTION) == "aws:kms":
            key = f"arn:aws:kms:{get_region()}:{get_account_id()}:alias/aws/s3"
            headers = {f"{_ENCRYPTION}-aws-kms-key-id": key, **headers}
        return resolve(headers, bucket)

    s3._resolve_sse_write_headers = resolve_with_key
