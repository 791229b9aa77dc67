"""Tells the manifests of images from those of the other things that a registry holds."""

from typing import Any

Manifest = dict[str, Any]

_IMAGE_CONFIGS = (
    "application/vnd.docker.container.image.v1+json",
    "application/vnd.oci.image.config.v1+json",
)
_IMAGE_MANIFESTS = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
)
_FILE_SYSTEM_LAYERS = ("application/vnd.docker.image.rootfs.", "application/vnd.oci.image.layer.")


def is_artifact(artifact_type: str | None) -> bool:
    """Registries give an image's own config type as its artifact type."""
    return bool(artifact_type) and artifact_type not in _IMAGE_CONFIGS


def is_index(manifest: Manifest) -> bool:
    return "manifests" in manifest


def is_image(manifest: Manifest) -> bool:
    """Cosign's signatures and BuildKit's attestations have an image's config: the layers tell."""
    if manifest.get("schemaVersion") == 1:
        return True
    return (
        not is_artifact(manifest.get("artifactType"))
        and manifest.get("config", {}).get("mediaType") in _IMAGE_CONFIGS
        and all(
            layer.get("mediaType", "").startswith(_FILE_SYSTEM_LAYERS)
            for layer in manifest.get("layers") or ()
        )
    )


def candidates(index: Manifest) -> list[str]:
    """The digests of an index's children that may be images, SageMaker's platform first."""
    children = [
        child
        for child in index["manifests"] or ()
        if child.get("mediaType") in _IMAGE_MANIFESTS
        and not is_artifact(child.get("artifactType"))
        and _platform(child) != ("unknown", "unknown")
    ]
    children.sort(key=lambda child: _platform(child) != ("linux", "amd64"))
    return [child["digest"] for child in children]


def _platform(child: Manifest) -> tuple[str | None, str | None]:
    platform = child.get("platform") or {}
    return platform.get("os"), platform.get("architecture")
