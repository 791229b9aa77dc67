"""One IAM statement for the same use of many regions, so that a policy barely grows with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from aws_cdk import Aws

from .arns import Arns
from .deployment import Deployment
from .grants import Grant

_ANY_REGION = "A condition limits the statement to the gate's regions."


def in_regions(
    deployment: Deployment, use: Callable[[Arns], list[Grant]], regions: Sequence[str] = ()
) -> Iterator[Grant]:
    """Merges the grants that `use` gives for each of `regions`, by default all the gate's.

    `use` must give the same actions, in the same order, for every region.
    """
    regions = regions or deployment.regions
    for grants in zip(*(use(Arns(deployment, region)) for region in regions), strict=True):
        exact = [(arn, r) for r, g in zip(regions, grants, strict=True) for arn in g.resources]
        patterns = list(dict.fromkeys(_pattern(arn, region) for arn, region in exact))
        merged = replace(grants[0], resources=patterns)
        if set(patterns) != {arn for arn, _ in exact}:
            equals = {
                **merged.conditions.get("StringEquals", {}),
                "aws:RequestedRegion": [*regions],
            }
            merged = replace(
                merged,
                conditions={**merged.conditions, "StringEquals": equals},
                why_wildcard=f"{merged.why_wildcard} {_ANY_REGION}".strip(),
            )
        yield merged


def _pattern(arn: str, region: str) -> str:
    """The ARN of a resource of this account, for any region. Others, such as a key's, stay."""
    # In a bucket's name a `*` would match slashes too, and so let one prefix pass for another.
    arn = arn.replace(f"-{Aws.ACCOUNT_ID}-{region}", f"-{Aws.ACCOUNT_ID}-{'?' * len(region)}")
    return arn.replace(f":{region}:{Aws.ACCOUNT_ID}:", f":*:{Aws.ACCOUNT_ID}:")
