"""Where verdicts are announced, and where events that could not be handled are kept."""

from aws_cdk import Duration
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from seatrial.aws.names import Names

from .linters import acknowledge


class Messaging(Construct):
    def __init__(self, scope: Construct, names: Names) -> None:
        super().__init__(scope, "Messaging")
        self.verdicts = sns.Topic(
            self,
            "Verdicts",
            topic_name=names.topic,
            master_key=kms.Alias.from_alias_name(self, "Key", "alias/aws/sns"),
            enforce_ssl=True,
        )
        self.dead_letters = sqs.Queue(
            self,
            "DeadLetters",
            queue_name=names.dead_letters,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
        )
        acknowledge(self.dead_letters, "SQS3", "This is the dead-letter queue.")
