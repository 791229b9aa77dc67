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
        key = kms.Alias.from_alias_name(self, "Key", "alias/aws/sns")
        self.verdicts = sns.Topic(
            self, "Verdicts", topic_name=names.topic, master_key=key, enforce_ssl=True
        )
        # Amazon Q Developer drops plain text, and its JSON would be unreadable as e-mail.
        self.chat = sns.Topic(
            self, "Chat", topic_name=names.chat_topic, master_key=key, enforce_ssl=True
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
