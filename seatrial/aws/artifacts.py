"""The regions' buckets, on S3."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seatrial.aws.errors import tolerating, translated
from seatrial.aws.evidence import JobEvidence
from seatrial.model.case import Package
from seatrial.model.errors import Refused
from seatrial.model.job import Job
from seatrial.model.settings import Site, package_prefix

_UPLOADS_AT_ONCE = 10  # a client's pool of connections


class S3Artifacts:
    def __init__(
        self,
        sites: Mapping[str, Site],
        s3_for: Callable[[str], Any],
        logs_for: Callable[[str], Any],
        archive_of: Callable[[Package], bytes],
    ) -> None:
        self._sites = sites
        self._home = next(iter(sites.values()))
        self._s3_for = s3_for
        self._logs_for = logs_for
        self._archive_of = archive_of

    def publish(self, package: Package) -> None:
        if not self._holds(self._home, _archive_key(package)):
            self._put(self._home, _archive_key(package), self._archive_of(package))

    def stage(self, package: Package, region: str) -> None:
        site = self._sites[region]
        last_key = _marker_key(package) if package.unpacked else _archive_key(package)
        if self._holds(site, last_key):
            return
        archive = self._published(package)
        if package.unpacked:
            self._put_files(site, package_prefix(package), archive)
        self._put(site, last_key, b"" if package.unpacked else archive)

    def evidence(self, job: Job) -> JobEvidence:
        return JobEvidence(job, self._s3_for, self._logs_for)

    def _holds(self, site: Site, key: str) -> bool:
        with tolerating("404", "NoSuchKey"):
            self._s3_for(site.region).head_object(Bucket=site.bucket, Key=key)
            return True
        return False

    def _put(self, site: Site, key: str, body: bytes) -> None:
        encryption = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": site.kms_key}
        with translated():
            self._s3_for(site.region).put_object(
                Bucket=site.bucket, Key=key, Body=body, **(encryption if site.kms_key else {})
            )

    def _put_files(self, site: Site, prefix: str, archive: bytes) -> None:
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            uploads = [
                pool.submit(self._put, site, prefix + name, body) for name, body in _files(archive)
            ]
        for upload in uploads:
            upload.result()

    def _published(self, package: Package) -> bytes:
        bucket, key = self._home.bucket, _archive_key(package)
        with tolerating("NoSuchKey"):
            reply = self._s3_for(self._home.region).get_object(Bucket=bucket, Key=key)
            archive: bytes = reply["Body"].read()
            if _hash(archive) != package.sha256:
                raise Refused(
                    "PackageAltered", f"s3://{bucket}/{key} does not match its hash. Delete it."
                )
            return archive
        raise Refused("PackageMissing", f"the case's scripts are not at s3://{bucket}/{key}")


def _archive_key(package: Package) -> str:
    return f"{package_prefix(Package(sha256=package.sha256))}sourcedir.tar.gz"


def _marker_key(package: Package) -> str:
    """Written once every file is there, and beside their folder so that no job receives it."""
    return f"{package_prefix(package).removesuffix('files/')}unpacked"


def _hash(archive: bytes) -> str | None:
    """A package is known by its tar, since builds of zlib compress differently."""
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
