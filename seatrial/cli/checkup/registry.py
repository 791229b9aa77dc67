"""Checks of the repositories, their replication and their replicas."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from seatrial.aws.account import Account
from seatrial.config.gate import Config
from seatrial.report.diagnosis import Diagnosis, State

_ADOPT = "cdk deploy --all --import-existing-resources"
_REPLICA_DAYS = 90
_LIFECYCLE = {
    "rules": [
        {
            "rulePriority": 1,
            "selection": {
                "tagStatus": "any",
                "countType": "sinceImagePushed",
                "countUnit": "days",
                "countNumber": _REPLICA_DAYS,
            },
            "action": {"type": "expire"},
        }
    ]
}


def check_repository(account: Account, config: Config, name: str, *, deployed: bool) -> Diagnosis:
    subject = f"repository {name}"
    exists, created = account.has_repository(name), name in config.created_repositories
    if exists and created and not deployed:
        found = (
            "it exists, so `create: true` will fail the deploy. Write `create: false`; "
            "or, if an earlier deployment of this gate left it:"
        )
        return Diagnosis(State.PROBLEM, subject, found, (_ADOPT,))
    if exists or created:
        return Diagnosis(State.OK, subject, "exists" if exists else "the next deploy creates it")
    found = f"not in {config.home}. Write `create: true` in its rule, or:"
    return Diagnosis(State.PROBLEM, subject, found, (_create(config.home, name),))


def check_replication(account: Account, config: Config, *, deployed: bool) -> Diagnosis:
    rules, registry = account.replication_rules(), account.caller.account
    gaps = [
        (repository, region)
        for repository in config.repositories
        for region in config.regions[1:]
        if not any(_replicates(rule, repository, region, registry) for rule in rules)
    ]
    lacking = _lacking(gaps)
    to_add = (_rule_for(gaps, registry),) if gaps else ()
    if config.replication == "managed":
        if not deployed and rules:
            found = (
                "the registry has rules already, so the deploy will fail. If an earlier deployment "
                f"of this gate left them, use `{_ADOPT}`. Otherwise write `replication: existing`"
                + (", and have their owner add this rule:" if gaps else ".")
            )
            return Diagnosis(State.PROBLEM, "replication", found, to_add)
        if not deployed:
            return Diagnosis(State.OK, "replication", "the deploy sets it up")
        if gaps:
            return Diagnosis(State.PROBLEM, "replication", f"{lacking}.", ("cdk deploy --all",))
    elif gaps:
        found = f"{lacking}. Have the owner of the rules in {config.home} add this one:"
        return Diagnosis(State.PROBLEM, "replication", found, to_add)
    return Diagnosis(State.OK, "replication", f"to {', '.join(config.regions[1:])}")


def check_replicas(account: Account, config: Config) -> Iterator[Diagnosis]:
    """ECR creates a replica repository without the lifecycle policy of its source."""
    policy = shlex.quote(json.dumps(_LIFECYCLE, separators=(",", ":")))
    for name in config.repositories:
        expiring = {r: account.has_lifecycle_policy(r, name) for r in config.regions[1:]}
        lasting = [region for region, expires in expiring.items() if not expires]
        if not lasting:
            yield Diagnosis(State.OK, f"replicas of {name}", "have a lifecycle policy")
            continue
        commands = [_create(region, name) for region in lasting if expiring[region] is None]
        commands += [
            f"aws ecr put-lifecycle-policy --region {region} --repository-name {name} "
            f"--lifecycle-policy-text {policy}"
            for region in lasting
        ]
        found = (
            f"they never expire in {', '.join(lasting)}, and their storage is billed. "
            f"If nothing else uses them, expire them after {_REPLICA_DAYS} days:"
        )
        yield Diagnosis(State.WARNING, f"replicas of {name}", found, tuple(commands))


def _create(region: str, name: str) -> str:
    return f"aws ecr create-repository --region {region} --repository-name {name}"


def _replicates(rule: dict[str, Any], repository: str, region: str, registry: str) -> bool:
    prefixes = [each["filter"] for each in rule.get("repositoryFilters", ())] or [""]
    destinations = [(each["region"], each["registryId"]) for each in rule["destinations"]]
    return (region, registry) in destinations and repository.startswith(tuple(prefixes))


def _lacking(gaps: Sequence[tuple[str, str]]) -> str:
    return "no rule copies " + ", ".join(f"{repository} to {region}" for repository, region in gaps)


def _rule_for(gaps: Sequence[tuple[str, str]], registry: str) -> str:
    regions = dict.fromkeys(region for _, region in gaps)
    repositories = dict.fromkeys(repository for repository, _ in gaps)
    return json.dumps(
        {
            "destinations": [{"region": region, "registryId": registry} for region in regions],
            "repositoryFilters": [
                {"filter": name, "filterType": "PREFIX_MATCH"} for name in repositories
            ],
        }
    )
