"""CloudFormation: the import of existing repositories and buckets."""

from typing import Any

from ministack.services import ecr
from ministack.services.cloudformation import changesets, provisioners, stacks

from . import Json


def import_kept_resources() -> None:
    _import_repositories()
    _import_buckets()


def _import_repositories() -> None:
    """A repository that exists cannot be created again, and can be imported."""
    handlers = provisioners._RESOURCE_HANDLERS["AWS::ECR::Repository"]
    create = handlers["create"]

    def create_new(logical_id: str, properties: Json, stack: str) -> object:
        if properties.get("RepositoryName") in ecr._repositories:
            raise ValueError(f"{properties['RepositoryName']} already exists")
        return create(logical_id, properties, stack)

    def adopt(identifier: Json) -> tuple[str, Json]:
        held = ecr._repositories[identifier["RepositoryName"]]
        attributes = {"Arn": held["repositoryArn"], "RepositoryUri": held["repositoryUri"]}
        return held["repositoryName"], attributes

    handlers |= {"create": create_new, "import": adopt}
    changesets._IMPORT_LOOKUPS["AWS::ECR::Repository"] = (
        ("RepositoryName",),
        lambda name: None if name in ecr._repositories else f"{name} was not found",
    )


def _import_buckets() -> None:
    """ministack plans a bucket's import, and then refuses it for having a name that is taken."""
    deploy, validate = changesets._deploy_stack_async, stacks._validation_errors
    imported: dict[str, Json] = {}  # by the stack's id, then by logical id

    def deploy_and_remember(name: str, stack_id: str, *rest: Any, **named: Any) -> object:
        imported[stack_id] = named.get("imports") or {}
        return deploy(name, stack_id, *rest, **named)

    def validate_the_rest(*arguments: Any) -> list[Any]:
        adopted = imported.pop(arguments[6], {})
        return [
            error
            for error in validate(*arguments)
            if not (error[0] in adopted and error[2] == "NAME_CONFLICT_VALIDATION")
        ]

    changesets._deploy_stack_async = deploy_and_remember
    stacks._validation_errors = validate_the_rest
