"""Keeps a copy of a channel's data, which is in one S3 place, in a region's own bucket."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seatrial.aws.errors import translated
from seatrial.domain.errors import Refused, Unavailable
from seatrial.domain.settings import copy_prefix

# A step has 60 s. It starts no copy after this many, and its next call goes on from there.
_SECONDS = 15
_AT_ONCE = 10  # a client's pool of connections
_MAX_OBJECTS = 10_000
_MAX_OBJECT_BYTES = 2**30
_REMEDY = "Copy it yourself, and give the channel a URI for each region"

Listing = dict[str, Mapping[str, Any]]


def copy_data(client: Any, uri: str, bucket: str, encryption: Mapping[str, str]) -> None:
    """Brings the copy up to date, within S3. Raises `Unavailable` until it is whole."""
    deadline = time.monotonic() + _SECONDS
    source, _, prefix = uri.removeprefix("s3://").partition("/")
    folder = copy_prefix(uri)
    originals = _originals(client, uri, source, prefix)
    copies = _listed(client, bucket, folder, 2 * _MAX_OBJECTS)

    def is_current(key: str) -> bool:
        original, copy = originals[key], copies.get(folder + key)
        if copy is None or copy["Size"] != original["Size"]:
            return False
        return bool(
            copy["ETag"] == original["ETag"] or copy["LastModified"] > original["LastModified"]
        )

    def update(name: str) -> bool:
        if time.monotonic() > deadline:
            return False
        key = name.removeprefix(folder)
        with translated():
            if key in originals:
                client.copy_object(
                    Bucket=bucket,
                    Key=name,
                    CopySource={"Bucket": source, "Key": key},
                    TaggingDirective="REPLACE",  # copying tags would need more permissions
                    **encryption,
                )
            else:
                client.delete_object(Bucket=bucket, Key=name)
        return True

    due = [folder + key for key in originals if not is_current(key)]
    due += [name for name in copies if name.removeprefix(folder) not in originals]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        left = list(pool.map(update, due)).count(False)
    if left:
        raise Unavailable(f"{uri} is still being copied: {left} objects are left")


def _originals(client: Any, uri: str, bucket: str, prefix: str) -> Listing:
    try:
        objects = _listed(client, bucket, prefix, _MAX_OBJECTS)
    except Refused as refusal:
        hint = " The gate may read only the data of the suites that are deployed"
        said = f"{uri} cannot be read: {refusal.message.rstrip('.')}."
        raise Refused(refusal.code, said + hint * ("Denied" in refusal.code)) from refusal
    if not objects:
        raise Refused("DataMissing", f"there is no data at {uri}")
    if len(objects) > _MAX_OBJECTS:
        raise Refused("DataTooLarge", f"{uri} has over {_MAX_OBJECTS:,} objects. {_REMEDY}")
    if any(each["Size"] > _MAX_OBJECT_BYTES for each in objects.values()):
        raise Refused("DataTooLarge", f"{uri} has an object of over 1 GB. {_REMEDY}")
    return objects


def _listed(client: Any, bucket: str, prefix: str, most: int) -> Listing:
    """The objects by key. The listing ends once there are more than `most`."""
    pages = client.get_paginator("list_objects_v2").paginate(
        Bucket=bucket, Prefix=prefix, PaginationConfig={"MaxItems": most + 1}
    )
    with translated():
        return {each["Key"]: each for page in pages for each in page.get("Contents", ())}
