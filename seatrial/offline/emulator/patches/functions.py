"""Lambda: real error types, a bound on memory, and an interpreter apart from the emulator's."""

import os
import threading

from ministack.core import lambda_runtime
from ministack.services import lambda_svc

from . import Json

WORKERS_PER_FUNCTION = 2
RAISED = "__raised__"


def report_error_types() -> None:
    """Reports a handler's exception by its class name, which is what `Catch` matches."""
    stock = '{"status": "error", "error": str(e), "trace": traceback.format_exc()}'
    error = '{"errorType": type(e).__name__, "errorMessage": str(e)}'
    script = lambda_runtime._PYTHON_WORKER_SCRIPT
    assert script.count(stock) == 1
    lambda_runtime._PYTHON_WORKER_SCRIPT = script.replace(
        stock, f'{{"status": "ok", "result": {{"{RAISED}": [{error}, traceback.format_exc()]}}}}'
    )
    execute = lambda_svc._execute_function_warm

    def execute_and_unwrap(*arguments: object) -> Json:
        result: Json = execute(*arguments)
        body = result.get("body")
        if isinstance(body, dict) and RAISED in body:
            error, trace = body[RAISED]
            return {"body": error, "error": True, "log": f"{result['log']}\n{trace}"}
        return result

    lambda_svc._execute_function_warm = execute_and_unwrap


def queue_invocations() -> None:
    """Limits concurrent invocations. Each is a process, and forty would not fit a laptop."""
    execute = lambda_svc._execute_function_warm
    slots: dict[str, threading.Semaphore] = {}

    def execute_in_turn(function: Json, *arguments: object) -> object:
        name = function.get("config", function)["FunctionName"]
        with slots.setdefault(name, threading.Semaphore(WORKERS_PER_FUNCTION)):
            return execute(function, *arguments)

    lambda_svc._execute_function_warm = execute_in_turn


def use_own_runtime() -> None:
    """Gives handlers the libraries that they are bundled with on AWS, and none of ministack's."""
    python = os.environ["SEATRIAL_LAMBDA_PYTHON"]
    lambda_runtime._detect_runtime_binary = lambda _: (python, lambda_runtime._PYTHON_WORKER_SCRIPT)
