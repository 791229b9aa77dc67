"""IAM: enforced without TLS, for the machines' roles too, and for callers outside the emulator."""

import contextvars
import hashlib
import json
from typing import Any

from ministack import app
from ministack.core import iam_actions, iam_evaluator
from ministack.core.responses import get_account_id, get_region
from ministack.services import stepfunctions, sts

from . import Json, in_region

DENIALS: list[Json] = []
MACHINE_ROLE: contextvars.ContextVar[str] = contextvars.ContextVar("machine_role")


def credentials(role_arn: str) -> Json:
    """Keys for a role that only a service may assume."""
    role = role_arn.rsplit("/", 1)[-1]
    key = "ASIA" + hashlib.sha256(role_arn.encode()).hexdigest()[:16].upper()
    session = {
        "Arn": f"arn:aws:sts::{get_account_id()}:assumed-role/{role}/service",
        "UserId": f"{role}:service",
        "SecretAccessKey": "offline",
        "SessionToken": "offline",
    }
    sts.register_session(key, session)
    return {
        "aws_access_key_id": key,
        "aws_secret_access_key": "offline",
        "aws_session_token": "offline",
    }


def allows(access_key: str, region: str, action: str, resource: str, context: Json) -> bool:
    """Asks the deployed policies, outside any request that is being served."""
    service = action.partition(":")[0]
    # The evaluator matches a list only with ForAnyValue or ForAllValues.
    context = {key: values[0] if len(values) == 1 else values for key, values in context.items()}

    def ask() -> bool:
        iam_evaluator.pin_request_origin("127.0.0.1", True)
        return iam_evaluator.enforce(access_key, action, service, region, resource, context) is None

    return contextvars.Context().run(in_region, region, ask)


def trust_loopback() -> None:
    """Lets loopback pass for TLS, which policies demand. ministack's own TLS needs port 443."""
    app.pin_request_origin = lambda address, _: iam_evaluator.pin_request_origin(address, True)


def enforce_machine_roles() -> None:
    run, invoke = stepfunctions._run_execution, stepfunctions._invoke_resource

    def run_as_role(arn: str) -> None:
        machine = stepfunctions._state_machines[stepfunctions._executions[arn]["stateMachineArn"]]
        token = MACHINE_ROLE.set(machine["roleArn"])
        try:
            run(arn)
        finally:
            MACHINE_ROLE.reset(token)

    def invoke_if_allowed(resource: str, arguments: Json) -> object:
        if ":function:" in resource:
            _demand("lambda:InvokeFunction", resource)
        elif ":lambda:invoke" in resource:
            _demand("lambda:InvokeFunction", arguments["FunctionName"])
        elif ":states:startExecution" in resource:
            _demand("states:StartExecution", arguments["StateMachineArn"])
        return invoke(resource, arguments)

    stepfunctions._run_execution, stepfunctions._invoke_resource = run_as_role, invoke_if_allowed


def name_log_streams() -> None:
    """A call on one stream is checked against the stream's ARN, not only its group's."""
    extract = iam_actions.extract_resource_arn

    def extract_with_stream(
        service: str, method: str, path: str, headers: Json, body: bytes, *rest: object
    ) -> str:
        arn: str = extract(service, method, path, headers, body, *rest)
        stream = service == "logs" and json.loads(body or "{}").get("logStreamName")
        return f"{arn}:log-stream:{stream}" if stream else arn

    iam_actions.extract_resource_arn = extract_with_stream


def record_denials() -> None:
    """Records what IAM refused, since a step reports a refusal only as `inconclusive`."""
    enforce = iam_evaluator.enforce

    def enforce_and_record(key: str, action: str, *rest: Any, **named: Any) -> object:
        refusal = enforce(key, action, *rest, **named)
        if isinstance(refusal, iam_evaluator.EvalResult):
            resource = named.get("resource_arn") or (rest[2] if len(rest) > 2 else "*")
            DENIALS.append({"caller": refusal.principal_arn, "action": action, "on": resource})
        return refusal

    iam_evaluator.enforce = enforce_and_record


def _demand(action: str, resource: str) -> None:
    role = MACHINE_ROLE.get()
    if not allows(credentials(role)["aws_access_key_id"], get_region(), action, resource, {}):
        cause = f"{role} is not authorized to perform {action} on {resource}"
        raise stepfunctions._ExecutionError("States.Permissions", cause)
