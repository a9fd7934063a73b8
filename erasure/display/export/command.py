"""The command line that repeats a run."""

import platform
import shlex
from collections.abc import Iterator
from typing import Any

import mslex

from erasure.experiment.report import AuditReport
from erasure.experiment.request import Request
from erasure.io.demos import DEMOS
from erasure.utils.names import flag


def _words(name: str, value: Any) -> Iterator[str]:
    if value is True:
        yield flag(name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(name, item)
    elif value is not None:
        yield from (flag(name), str(value))


def _options(result: AuditReport) -> dict[str, Any]:
    request = Request.of(result)
    question, saved = request.question, request.choice.saved
    reading, roles, erasure = dict(request.reading), request.roles, request.erasure
    if saved and reading.get("like") == saved.name:
        del reading["like"]
    kept_out = [name for name in reading.pop("label_columns", ()) if name not in question.columns]
    roles["concept"] = [n for n in question.concepts if n not in result.data.origin.defined]
    demo = DEMOS.get(result.data.name)
    if demo and (demo.group or demo.pairs) and not (question.group or question.pairs):
        roles["group"] = ""  # or the command would take the demo's own
    settings = [f"{name}={erasure.pop(name)}" for name in request.choice.changed_settings]
    if saved:
        erasure["eraser"] = saved.name
    last = {name: roles.pop(name, None) for name in ("seed", "seeds")}
    return {**reading, "label_columns": kept_out, **roles, **erasure, "set": settings, **last}


def repeat_command(result: AuditReport) -> str:
    """Empty for an audit made in Python, which a command may not be able to repeat."""
    if result.choice.is_from_python:
        return ""
    path = result.data.origin.path or result.data.name
    flags = [word for name, value in _options(result).items() for word in _words(name, value)]
    join = mslex.join if platform.system() == "Windows" else shlex.join
    return join(["erasure", "run", f"./{path}" if path.startswith("-") else path, *flags])
