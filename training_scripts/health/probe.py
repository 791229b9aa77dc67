"""Runs tasks in a process that may crash, and appends a line of JSON to a file for each.

Usage: probe.py RESULTS TASK...
A task is a module to import, or `name()` for a function of uses.py.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import opcode
import os
import runpy
import sys
import traceback
from typing import Any

_HERE = os.path.dirname(os.path.realpath(__file__))


def _run(task: str) -> Any:
    if task.endswith("()"):
        return runpy.run_path(os.path.join(_HERE, "uses.py"))[task[:-2]]()
    importlib.import_module(task)
    return None


def _reworded(error: BaseException) -> BaseException | None:
    """The error that this one was raised to explain. A failed fallback explains nothing."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    by_raise = last and last.tb_frame.f_code.co_code[last.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
    on_purpose = by_raise or isinstance(error, SystemExit)
    return error.__cause__ or (error.__context__ if on_purpose else None)


def _describe(error: BaseException) -> dict[str, Any]:
    chain = [error]
    while (earlier := _reworded(chain[-1])) and earlier not in chain:
        chain.append(earlier)
    frames = [frame for each in chain for frame, _ in traceback.walk_tb(each.__traceback__)]
    root = chain[-1]
    return {
        "errors": [f"{type(each).__name__}: {each}"[:4000] for each in chain],
        "kinds": [kind.__name__ for each in chain for kind in type(each).__mro__],
        "missing": root.name if isinstance(root, ModuleNotFoundError) else None,
        "frames": [(each.f_globals.get("__name__") or "", each.f_code.co_name) for each in frames],
    }


def main() -> None:
    results, *tasks = sys.argv[1:]
    del sys.argv[1:]
    # These scripts must not hide the image's modules of the same names.
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != _HERE]
    faulthandler.enable()
    process = os.getpid()
    failed: dict[str, dict[str, Any]] = {}
    for task in tasks:
        # A package that failed halfway would give its modules other, misleading errors.
        result = next((failed[name] for name in failed if task.startswith(f"{name}.")), None)
        try:
            result = result or {"value": _run(task)}
        except BaseException as error:
            result = failed[task] = _describe(error)
        if os.getpid() != process:  # the module forked
            break
        with open(results, "a") as file:
            file.write(json.dumps(result) + "\n")
    os._exit(0)  # a module may have started threads that never end


if __name__ == "__main__":
    main()
