"""The addresses of images and of S3 objects."""

import re
from dataclasses import dataclass

from seatrial.offline.sagemaker import errors

_IMAGE = re.compile(
    r"(?P<account>\d{12})\.dkr\.ecr\.(?P<region>[a-z0-9-]+)\.[^/]+/(?P<repository>[^:@]+)"
    r"(?::(?P<tag>[^@]+))?(?:@(?P<digest>.+))?"
)


@dataclass(frozen=True)
class ImageAddress:
    account: str
    region: str
    repository: str
    tag: str | None
    digest: str | None

    @property
    def repository_arn(self) -> str:
        return f"arn:aws:ecr:{self.region}:{self.account}:repository/{self.repository}"


def image_address(uri: str) -> ImageAddress:
    match = _IMAGE.fullmatch(uri)
    if match is None:
        raise errors.invalid("CreateTrainingJob", f"The image '{uri}' is not an Amazon ECR image.")
    return ImageAddress(**match.groupdict())


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key
