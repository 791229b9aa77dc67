"""The configuration file, seatrial.yaml."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    field_serializer,
    field_validator,
    model_validator,
)

from seatrial.config.rule import (
    KeyArn,
    Repository,
    Rule,
    Rules,
)
from seatrial.model.delivery import Place
from seatrial.model.fields import (
    Count,
    Dollars,
    Duration,
    Entry,
    Region,
    Regions,
    matching,
    one_or_many,
)
from seatrial.model.instances import InstanceType

MAX_CAPACITY_WAIT = 12 * 3600
_MAX_REGIONS = 26  # home, and the 25 destinations that ECR replicates to
_MAX_TAGS = 40  # of SageMaker's 50; the gate adds its own
_TAG_TEXT = r"[\w .:/=+@-]"


def _own_tag_key(key: str) -> str:
    if key.lower().startswith(("aws:", "seatrial:")):
        raise ValueError(f'the prefix of "{key}" is reserved.')
    return key


TagKey = Annotated[
    str,
    matching(f"{_TAG_TEXT}{{1,128}}", "a tag key: up to 128 letters, digits, spaces or _.:/=+-@"),
    AfterValidator(_own_tag_key),
]
TagValue = Annotated[
    str,
    matching(f"{_TAG_TEXT}{{1,256}}", "a tag value: 1 to 256 letters, digits, spaces or _.:/=+-@"),
]
Subnet = Annotated[str, matching(r"subnet-[0-9a-f]+", "the id of a subnet")]
SecurityGroup = Annotated[str, matching(r"sg-[0-9a-f]+", "the id of a security group")]
PlanArn = Annotated[
    str,
    matching(
        r"arn:[a-z-]+:sagemaker:[a-z0-9-]+:\d{12}:training-plan/[\w-]+",
        "the ARN of a training plan",
    ),
]
RoleArn = Annotated[
    str, matching(r"arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+", "the ARN of an IAM role")
]
Policy = Annotated[
    str,
    matching(
        r"(arn:[a-z-]+:iam::(\d{12}|aws):policy/)?[\w+=,.@/-]+", "the name or ARN of an IAM policy"
    ),
]
GateName = Annotated[
    str,
    matching(
        r"(?=.{1,24}$)[a-z][a-z0-9]*(-[a-z0-9]+)*",
        "a name of up to 24 lower-case letters, digits and single hyphens",
    ),
]
LogRetention = Literal[1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653]
Qualifier = Annotated[str, matching(r"[A-Za-z0-9_-]{1,10}", "up to 10 letters or digits")]


_Protection = Literal["vpc", "kms_key", "repository_key"]


class RegionConfig(Entry):
    subnets: Annotated[tuple[Subnet, ...], one_or_many(str)] = Field(
        (), max_length=16, description="Run jobs in these subnets."
    )
    security_groups: Annotated[tuple[SecurityGroup, ...], one_or_many(str)] = Field(
        (), max_length=5, description="They must let a job's hosts reach each other."
    )
    kms_key: KeyArn | None = Field(None, description="Encrypts the bucket and the jobs' volumes.")
    training_plans: dict[InstanceType, PlanArn] = Field(
        {}, description="For an instance type, the training plan whose capacity its jobs use here."
    )

    without: Annotated[tuple[_Protection, ...], one_or_many(_Protection)] = Field(
        (),
        description="`vpc` or `kms_key`: it wants none, although other regions have one. "
        "At home, `repository_key` leaves the key off the repositories that the gate creates.",
    )

    @model_validator(mode="after")
    def _whole_network(self) -> Self:
        if bool(self.subnets) != bool(self.security_groups):
            raise ValueError("SageMaker needs both subnets and security_groups, or neither.")
        if ("vpc" in self.without and self.subnets) or ("kms_key" in self.without and self.kms_key):
            raise ValueError('"without" names what the region has. Remove one of the two.')
        return self


class Config(Entry):
    name: GateName = Field("seatrial", description="Starts the name of every resource.")
    regions: Regions = Field(
        min_length=1, max_length=_MAX_REGIONS, description="Where jobs may run. The first is home."
    )
    repositories: dict[Repository, Rules] = Field(
        min_length=1, description="For each ECR repository, a rule or a list of rules."
    )
    capacity_wait: Duration = Field(
        4 * 3600, description="How long a case may look for capacity. Default 4h, offline 60s."
    )
    budget: Dollars = Field(150, description="The most that one run may spend, in US dollars.")
    daily_budget: Dollars = Field(500, description="The most that all runs may spend in a day.")
    fail_fast: bool = Field(False, description="Stop a run's other cases at its first failure.")
    max_waiver: Duration = Field(
        90 * 86400, gt=0, description="The longest that a waiver may last. Default 90d."
    )
    prices: dict[InstanceType, Dollars] = Field(
        {}, description="US dollars an hour, for instance types whose price is missing or wrong."
    )
    replication: Literal["managed", "existing"] = Field(
        "managed", description="With existing, the gate adds no rule to the registry."
    )
    per_region: dict[Region, RegionConfig] = Field(
        {}, description="A network and a KMS key for each region."
    )
    tags: dict[TagKey, TagValue] = Field(
        {}, max_length=_MAX_TAGS, description="Put on every resource and every job."
    )
    permissions_boundary: Policy | None = Field(None, description="A policy to set on every role.")
    job_role: RoleArn | None = Field(None, description="Jobs run as this role, not the gate's.")
    bootstrap_qualifier: Qualifier | None = Field(
        None, description="The qualifier that was given to cdk bootstrap."
    )
    log_retention_days: LogRetention = Field(90, description="For the gate's own logs.")
    evidence_retention_days: Count = Field(
        90, description="For what jobs leave in the gate's buckets."
    )
    replica_retention_days: Count | None = Field(
        None, description="Expire images in the other regions' repositories. Default: never."
    )
    judge_memory: int = Field(
        1769,
        ge=512,
        le=10240,
        description="MB for the functions that read evidence or copy images. 1769 is a core.",
    )

    @field_validator("capacity_wait")
    @classmethod
    def _bounded_wait(cls, seconds: float) -> float:
        if not 0 < seconds <= MAX_CAPACITY_WAIT:
            raise ValueError("must be more than 0s and at most 12h.")
        return seconds

    @model_validator(mode="after")
    def _releases_do_not_collide(self) -> Self:
        senders: dict[tuple[Place, str | None], str] = {}
        for name, rules in self.repositories.items():
            for rule in rules:
                for place in (each.place(self.home) for each in rule.release_to):
                    is_gated = (
                        place.repository in self.repositories and place.region in self.regions
                    )
                    if is_gated and not place.account:
                        raise ValueError(
                            f"release_to: {place} is gated, so untested images are there too. "
                            "Name another repository."
                        )
                    if senders.setdefault((place, rule.promote), name) != name:
                        other = senders[place, rule.promote]
                        raise ValueError(
                            f'release_to: {other} and {name} would both set "{rule.promote}" '
                            f"in {place}. Give one another tag."
                        )
        return self

    @field_serializer("capacity_wait", "max_waiver")
    def _wait_with_unit(self, seconds: float) -> str:
        return f"{seconds:f}s"

    @property
    def home(self) -> str:
        return self.regions[0]

    @property
    def created_repositories(self) -> tuple[str, ...]:
        return tuple(
            name for name, rules in self.repositories.items() if any(r.create for r in rules)
        )

    @property
    def _rules(self) -> list[Rule]:
        return [rule for rules in self.repositories.values() for rule in rules]

    def sessions(self, repository: str) -> tuple[str, ...]:
        """The names of the pytest sessions that any of the repository's rules requires."""
        rules = self.repositories.get(repository, ())
        return tuple(dict.fromkeys(name for rule in rules for name in rule.requires))

    def delivers(self, repository: str) -> bool:
        rules = self.repositories.get(repository, ())
        return any(rule.release_to or rule.attests for rule in rules)

    @property
    def release_places(self) -> list[Place]:
        return [*dict.fromkeys(to.place(self.home) for r in self._rules for to in r.release_to)]

    @property
    def created_places(self) -> list[Place]:
        created = (to for rule in self._rules for to in rule.release_to if to.create)
        return [*dict.fromkeys(to.place(self.home) for to in created)]

    @property
    def attestation_keys(self) -> list[str | None]:
        """None stands for the gate's own, which comes first."""
        keys = {rule.key_arn for rule in self._rules if rule.attests}
        return sorted(keys, key=lambda key: key or "")

    def in_region(self, region: str) -> RegionConfig:
        return self.per_region.get(region, RegionConfig())
