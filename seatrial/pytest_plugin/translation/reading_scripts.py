"""What a job's scripts show: which stand-in they need, and how they mean to fail."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from seatrial.pytest_plugin.translation.inputs import Files

# By the module that a script imports. The first that fits decides; None is the image's own.
_STAND_INS = {
    "horovod.torch": "horovod",
    "torch_xla": "torch-xla",
    "chainer": "chainer",
    "chainermn": "chainer",
    "torch": None,
    "tensorflow": "tensorflow",
    "xgboost": "xgboost",
}
_SHORTEST_MESSAGE = 6
_BROKEN_IMPORT = "ModuleNotFoundError|ImportError|SyntaxError"


def scripts_used(source: Files, entry_point: str) -> list[str]:
    """The text of the entry point, and of the scripts that it names. All, if it is not known."""
    texts = {
        name: content.decode(errors="replace")
        for name, content in source.items()
        if name.endswith((".py", ".sh")) or name == entry_point
    }
    if entry_point not in texts:
        return list(texts.values())
    words = set(re.findall(r"[\w-]+", texts[entry_point]))
    return [
        t for name, t in texts.items() if name == entry_point or PurePosixPath(name).stem in words
    ]


def stand_in_for(scripts: list[str]) -> str | None:
    text = "\n".join(scripts)
    for module, stand_in in _STAND_INS.items():
        if re.search(rf"^\s*(import|from) +{re.escape(module)}\b", text, re.MULTILINE):
            return stand_in
    return None


def planned_failure(scripts: list[str], match: str | None) -> tuple[dict[str, Any], bool]:
    """The `expect` of a job that must fail, and whether it shows that the script got that far."""
    expect: dict[str, Any] = {"status": "failed", "not_in_failure_reason": [_BROKEN_IMPORT]}
    messages = list(dict.fromkeys(message for text in scripts for message in _raised(text)))
    if match:
        with suppress(re.error):
            messages = [each for each in messages if re.search(match, each)] or messages
            if re.search(match, _BROKEN_IMPORT):
                del expect["not_in_failure_reason"]
    patterns = [re.escape(each).replace("\\ ", " ") for each in messages]
    return expect | {"logs": ["|".join(patterns) or "Error|Exception|FAILURE|exit"]}, bool(patterns)


def _raised(script: str) -> Iterator[str]:
    """The longest fixed part of each message that the script raises."""
    try:
        tree = ast.parse(script)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise):
            texts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            parts = (re.split(r"\{[^}]*\}|%\S|\n", t) for t in texts if isinstance(t, str))
            longest = max((each.strip() for part in parts for each in part), key=len, default="")
            if len(longest) >= _SHORTEST_MESSAGE:
                yield longest
