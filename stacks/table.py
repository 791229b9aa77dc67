"""The results table."""

from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_kms as kms
from constructs import Construct

from seatrial.store import table

from .deployment import Deployment
from .retention import keep


class ResultsTable(Construct):
    def __init__(self, scope: Construct, deployment: Deployment) -> None:
        super().__init__(scope, "Results")
        own_key = deployment.config.in_region(deployment.home).kms_key
        encryption = dynamodb.TableEncryption
        results = dynamodb.Table(
            self,
            "Default",
            table_name=deployment.names.table,
            partition_key=_text(table.PARTITION_KEY),
            sort_key=_text(table.SORT_KEY),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute=table.TIME_TO_LIVE,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            encryption=encryption.CUSTOMER_MANAGED if own_key else encryption.AWS_MANAGED,
            encryption_key=kms.Key.from_key_arn(self, "Key", own_key) if own_key else None,
        )
        results.add_global_secondary_index(
            index_name=table.OPEN_INDEX, partition_key=_text(table.OPEN_PARTITION_KEY)
        )
        results.add_global_secondary_index(
            index_name=table.RECENT_INDEX,
            partition_key=_text(table.RECENT_PARTITION_KEY),
            sort_key=dynamodb.Attribute(
                name=table.RECENT_SORT_KEY, type=dynamodb.AttributeType.NUMBER
            ),
        )
        keep(results, "Results")
        self.table = results


def _text(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)
