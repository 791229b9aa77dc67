"""What `doctor` and `selftest` ask of the delivering function, since only its role can tell."""

import json
import time
from base64 import b64encode

from seatrial.aws import attestations
from seatrial.aws.manifests import blobs, candidates, is_index
from seatrial.aws.release_access import refusals
from seatrial.aws.releases import EcrReleases
from seatrial.model.delivery import Place
from seatrial.model.errors import AwsError, TransientError
from seatrial.workflow.protocol import Probe


def probe(releases: EcrReleases, asked: Probe) -> dict[str, object]:
    try:
        if asked.nonce:
            return _sign(releases, asked)
        assert asked.place
        refused = refusals(releases.repository(asked.place))
        if asked.image and asked.image.digest and not refused:
            _copy_config(releases, asked.image.repository, asked.image.digest, asked.place)
    except (AwsError, TransientError) as error:
        return {"error": str(error)}
    return {"refused": refused}


def _sign(releases: EcrReleases, asked: Probe) -> dict[str, object]:
    """Signs bytes that are no statement, and attaches a bundle that holds none, for a moment."""
    key = releases.kms(asked.key_arn)
    answer: dict[str, object] = {
        "signature": b64encode(attestations.sign(*key, asked.signed_bytes)).decode(),
        "key": b64encode(attestations.public_key(*key)).decode(),
    }
    if asked.image is None:
        return answer
    home = releases.repository(Place(repository=asked.image.repository, region=releases.home))
    digest = asked.image.digest or ""
    own = attestations.attach(home, digest, b"{ }", "selftest")
    listed = own in attestations.attached_by(home, digest, "selftest")
    home.delete(own)
    return {**answer, "listed": listed}


def _copy_config(releases: EcrReleases, repository: str, digest: str, place: Place) -> None:
    """One small layer and no manifest, since only what is released may arrive."""
    home = Place(repository=repository, region=releases.home)
    copier = releases.copier(home, place, time.time() + 60)
    manifest = json.loads(copier.source.require(digest)["imageManifest"])
    if is_index(manifest):
        child = next(iter(candidates(manifest)))
        manifest = json.loads(copier.source.require(child)["imageManifest"])
    layer, size = next(iter(blobs(manifest).items()))
    if not copier.copy_layer(layer, size) or copier.target.missing([layer]):
        raise TransientError(f"the layer {layer} did not arrive")
