"""Images for the offline registry: a manifest and labels, with no layers."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_CONFIG = "application/vnd.oci.image.config.v1+json"


@dataclass(frozen=True)
class StandInImage:
    """Two of them have the same digest when their `content` and labels are the same."""

    content: str
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def config(self) -> str:
        described = {"Labels": dict(self.labels)}
        history = [{"comment": self.content}]
        config = {"architecture": "amd64", "os": "linux", "config": described, "history": history}
        return json.dumps(config, sort_keys=True)

    @property
    def manifest(self) -> str:
        config = {"mediaType": _CONFIG, "digest": _digest(self.config), "size": len(self.config)}
        return json.dumps(
            {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": []}
        )

    @property
    def digest(self) -> str:
        return _digest(self.manifest)


def _digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
