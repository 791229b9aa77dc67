"""Suggests a key of `expect` for a Python assertion. It is a guess, for a person to confirm."""

import ast
import json
import re

from seatrial.pytest_plugin.call_site import Assertion

_FILE = re.compile(r"[\w./{}%-]*[\w}]\.[a-z][a-z0-9]{0,10}|[\w-]*(rank|success|failure)[\w{}%-]*")
_FIELD = re.compile(r"[A-Z]\w+")
_ARCHIVES = ("model.tar.gz", "output.tar.gz")


def suggestion(assertion: Assertion) -> str:
    node = assertion.node
    code, texts = ast.unparse(node), _texts(node)
    sought = _sought(node)
    if re.search(r"TrainingJobStatus|training_job_status|StepStatus|ExecutionStatus", code):
        return "nothing: the gate checks how the job ended"
    if re.search(r"metric", code, re.IGNORECASE):
        return "metrics: {NAME: {regex: ..., min: ..., max: ...}}"
    if sought and re.search(r"FailureReason|failure_reason|\.value\b", code):
        return f"failure_reason: [{_pattern(sought)}]"
    if sought and re.search(r"log|\bout\b|stdout|caplog|capsys|messages|lines", code):
        key = "not_in_logs" if " not in " in code else "logs"
        return f"{key}: [{_pattern(sought)}]"
    if compared := _description_value(node):
        return f"description: {{{compared}}}"
    part = (
        "output"
        if "output.tar" in (code if ".tar" in code else ast.unparse(assertion.function))
        else "model"
    )
    if files := [each for each in texts if _FILE.fullmatch(each) and not each.endswith(_ARCHIVES)]:
        name = json.dumps(f"{part}/" + re.sub(r"\{[^}]*\}|%[sd]", "{rank}", files[0]))
        reads_it = re.search(r"==|<|>", code) and files[0].endswith(".json")
        return f"contents: {{{name}: {{KEY: VALUE}}}}" if reads_it else f"files: [{name}]"
    if re.search(r"model_data|model_artifacts|exists|getnames|tar\.gz", code):
        return f"files: [{part}/NAME]"
    return f"contents: {{{part}/NAME.json: {{KEY: VALUE}}}}, if it is about what the job computes"


def _texts(node: ast.AST) -> list[str]:
    """The strings in a statement, with {} for each value in an f-string."""
    if isinstance(node, ast.JoinedStr):
        return ["".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in node.values)]
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    return [text for child in ast.iter_child_nodes(node) for text in _texts(child)]


def _sought(statement: ast.stmt) -> str | None:
    """The text in `"text" in something`."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            return next(iter(_texts(node.left)), None)
    return None


def _pattern(text: str) -> str:
    return json.dumps(".*".join(re.escape(part).replace("\\ ", " ") for part in text.split("{}")))


def _description_value(statement: ast.stmt) -> str | None:
    """`A.B: 1` for `description["A"]["B"] == 1`."""
    test = getattr(statement, "test", None)
    if not (isinstance(test, ast.Compare) and isinstance(test.left, ast.Subscript)):
        return None
    path, value = _texts(test.left), test.comparators[0]
    if not (path and _FIELD.fullmatch(path[0])):
        return None
    is_fixed = isinstance(value, ast.Constant) and isinstance(test.ops[0], ast.Eq | ast.Is)
    written = json.dumps(ast.literal_eval(value), default=str) if is_fixed else "VALUE"
    return f"{'.'.join(path)}: {written}"
