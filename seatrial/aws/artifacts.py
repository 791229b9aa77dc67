"""The regions' buckets, on S3."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seatrial.aws.data_copies import copy_data
from seatrial.aws.errors import tolerating, translated
from seatrial.aws.evidence import JobEvidence
from seatrial.domain.case import Package
from seatrial.domain.errors import Refused
from seatrial.domain.job import Job
from seatrial.domain.settings import RegionResources, package_prefix

_UPLOADS_AT_ONCE = 10  # a client's pool of connections


class S3Artifacts:
    def __init__(
        self,
        regions: Mapping[str, RegionResources],
        s3_for: Callable[[str], Any],
        logs_for: Callable[[str], Any],
        archive_of: Callable[[Package], bytes],
    ) -> None:
        self._regions = regions
        self._home = next(iter(regions))
        self._s3_for = s3_for
        self._logs_for = logs_for
        self._archive_of = archive_of

    def publish(self, package: Package) -> None:
        self._bucket(self._home).publish(package, self._archive_of)

    def stage(self, package: Package, region: str) -> None:
        self._bucket(region).stage(package, lambda: self._bucket(self._home).published(package))

    def copy_data(self, uri: str, region: str) -> None:
        self._bucket(region).copy_data(uri)

    def evidence(self, job: Job) -> JobEvidence:
        return JobEvidence(job, self._s3_for, self._logs_for)

    def _bucket(self, region: str) -> "PackageBucket":
        resources = self._regions[region]
        return PackageBucket(self._s3_for(region), resources.bucket, resources.kms_key)


class PackageBucket:
    """The packages in one bucket. An archive is fetched only if the bucket lacks it."""

    def __init__(self, client: Any, name: str, kms_key: str | None = None) -> None:
        self._client = client
        self._name = name
        self._encryption = (
            {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": kms_key} if kms_key else {}
        )

    def publish(self, package: Package, archive_of: Callable[[Package], bytes]) -> None:
        if not self._holds(_archive_key(package)):
            self._put(_archive_key(package), archive_of(package))

    def stage(self, package: Package, fetch: Callable[[], bytes]) -> None:
        if not package.unpacked:
            self.publish(package, lambda _: fetch())
        elif not self._holds(_marker_key(package)):
            self._put_files(package_prefix(package), fetch())
            self._put(_marker_key(package), b"")

    def copy_data(self, uri: str) -> None:
        copy_data(self._client, uri, self._name, self._encryption)

    def published(self, package: Package) -> bytes:
        key = _archive_key(package)
        uri = f"s3://{self._name}/{key}"
        with tolerating("NoSuchKey"):
            archive: bytes = self._client.get_object(Bucket=self._name, Key=key)["Body"].read()
            if _hash(archive) != package.sha256:
                raise Refused("PackageAltered", f"{uri} does not match its hash. Delete it.")
            return archive
        raise Refused("PackageMissing", f"the case's scripts are not at {uri}")

    def _holds(self, key: str) -> bool:
        with tolerating("404", "NoSuchKey"):
            self._client.head_object(Bucket=self._name, Key=key)
            return True
        return False

    def _put(self, key: str, body: bytes) -> None:
        with translated():
            self._client.put_object(Bucket=self._name, Key=key, Body=body, **self._encryption)

    def _put_files(self, prefix: str, archive: bytes) -> None:
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            uploads = [
                pool.submit(self._put, prefix + name, body) for name, body in _files(archive)
            ]
        for upload in uploads:
            upload.result()


def _archive_key(package: Package) -> str:
    return f"{package_prefix(Package(sha256=package.sha256))}sourcedir.tar.gz"


def _marker_key(package: Package) -> str:
    """The key that marks a package as fully unpacked. It is outside the folder that jobs get."""
    return f"{package_prefix(package).removesuffix('files/')}unpacked"


def _hash(archive: bytes) -> str | None:
    """The hash of the uncompressed tar, since builds of zlib compress differently."""
    digest = hashlib.sha256()
    try:
        with gzip.open(io.BytesIO(archive)) as tar:
            while chunk := tar.read(2**20):
                digest.update(chunk)
    except (OSError, EOFError, zlib.error):
        return None
    return digest.hexdigest()


def _files(archive: bytes) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name.removeprefix("./"), content.read()
