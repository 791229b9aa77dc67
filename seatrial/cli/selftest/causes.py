"""What to do about the words with which one of the selftest's cases did not pass."""

import re

_RESTORE = (
    "The stacks grant this, so look for a permissions boundary, a service control policy, a "
    "resource's own policy, or a role that was edited by hand (cdk drift shows those)."
)
# The first pattern that the reason holds decides: the check that it belongs to, and the remedy.
_CAUSES = [
    (
        r"replica|copy failed",
        "replica",
        "See `seatrial doctor IMAGE`, and the log of the function {gate}-copy.",
    ),
    (
        r"the quota|ResourceLimitExceeded",
        "quota",
        "Request that quota in Service Quotas in {region}, or choose another --instance-type.",
    ),
    (r"not offered|no capacity", "capacity", "Choose another --instance-type, or try later."),
    (r"budget", "budget", "Raise that budget, or wait for other runs to end."),
    (
        r"\bkms\b",
        "key",
        "The key must be enabled, and its policy must let IAM policies grant its use.",
    ),
    (
        r"subnet|security ?group|\bvpc|reach each other|ec2:",
        "VPC",
        "The subnets need a route to S3, and the security groups must let hosts reach each other.",
    ),
    (r"not authorized|Access ?Denied|assume", "permissions", _RESTORE),
    (
        r"bucket|s3://",
        "bucket",
        "Deploy the region's stack, and see that no bucket policy shuts the gate's roles out.",
    ),
    (r"no longer configured|runs only in", "stacks", "Deploy this configuration: cdk deploy --all"),
    (
        r"the job failed|AlgorithmError|\btrain\b",
        "image",
        "Choose an image that has SageMaker's training toolkit and Python 3.8 or later.",
    ),
]
REPORT_IT = "AWS differs from what Seatrial assumes. Please report it, with the output of --json."


def cause_of(reason: str, gate: str, region: str) -> tuple[str | None, str]:
    """What is at fault, if the words tell, and the remedy."""
    for pattern, subject, remedy in _CAUSES:
        if re.search(pattern, reason, re.IGNORECASE):
            return subject, remedy.format(gate=gate, region=region)
    return None, REPORT_IT
