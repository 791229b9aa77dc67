"""The repositories that the gate creates, and their replication to the other regions."""

import hashlib
import re

from aws_cdk import Aws
from aws_cdk import aws_ecr as ecr
from constructs import Construct

from .deployment import Deployment
from .retention import keep

_FILTERS_IN_A_RULE = 100

_Replication = ecr.CfnReplicationConfiguration


class Registry(Construct):
    def __init__(self, scope: Construct, deployment: Deployment) -> None:
        super().__init__(scope, "Registry")
        for name in deployment.config.created_repositories:
            logical_id = _logical_id(name)
            repository = ecr.Repository(
                self, logical_id, repository_name=name, image_scan_on_push=True
            )
            keep(repository, logical_id)
        if deployment.config.replication == "managed" and len(deployment.regions) > 1:
            configuration = _Replication.ReplicationConfigurationProperty(rules=_rules(deployment))
            # A registry has one configuration, and deleting it erases every team's rules.
            keep(
                _Replication(self, "Replication", replication_configuration=configuration),
                "Replication",
            )


def _logical_id(repository: str) -> str:
    """A repository's logical id. Its hash tells `a-b` from `a/b`."""
    letters = re.sub("[^A-Za-z0-9]", "", repository.title())[:100]
    return f"Repository{letters}{hashlib.sha256(repository.encode()).hexdigest()[:8].upper()}"


def _rules(deployment: Deployment) -> list[_Replication.ReplicationRuleProperty]:
    destinations = [
        _Replication.ReplicationDestinationProperty(region=region, registry_id=Aws.ACCOUNT_ID)
        for region in deployment.regions[1:]
    ]
    filters = [
        _Replication.RepositoryFilterProperty(filter=name, filter_type="PREFIX_MATCH")
        for name in deployment.repositories
    ]
    return [
        _Replication.ReplicationRuleProperty(
            destinations=destinations,
            repository_filters=filters[first : first + _FILTERS_IN_A_RULE],
        )
        for first in range(0, len(filters), _FILTERS_IN_A_RULE)
    ]
