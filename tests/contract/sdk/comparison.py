"""Compares a request of ours with the SDK's for the same job."""

from tests.unit.planning.builders import DIGEST, SITE

IMAGE = f"{SITE.registry}/pytorch-training@{DIGEST}"
OUTPUT = f"s3://{SITE.bucket}/isolated"
S3_URI = "DataSource.S3DataSource.S3Uri"
# As the suite says it. The SDK's side of each comparison states the same job in its own terms.
JOB = {
    "instance_count": 2,
    "instance_type": "ml.p4d.24xlarge",
    "timeout": "20m",
    "volume_size": 50,
    "checkpoints": True,
    "hyperparameters": {"epochs": 2, "rate": 0.1, "name": "a", "fast": True},
    "environment": {"OMP_NUM_THREADS": "1"},
    "channels": {
        "training": {
            "s3": {"us-west-2": "s3://data/train"},
            "content_type": "text/csv",
            "distribution": "ShardedByS3Key",
            "input_mode": "FastFile",
        }
    },
}
_LIST_KEYS = ("ChannelName", "Name", "Key")


def flat(value, path=""):
    """The leaves by dotted path. Lists of named things are keyed by name, not by position."""
    first = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
    if key := next((key for key in _LIST_KEYS if key in first), None):
        value = {item[key]: item for item in value}
    if not isinstance(value, dict):
        return {path: value}
    return {
        leaf: found
        for key, item in value.items()
        for leaf, found in flat(item, f"{path}.{key}".lstrip(".")).items()
    }


def differences(ours, theirs):
    """For each path that differs, our value and the SDK's. The gate's own variables aside."""
    ours, theirs = flat(ours), flat(theirs)
    return {
        path: (ours.get(path), theirs.get(path))
        for path in sorted(ours.keys() | theirs.keys())
        if ours.get(path) != theirs.get(path) and "Environment.SEATRIAL_" not in path
    }
