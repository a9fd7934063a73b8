"""The command line that repeats a run."""

import shlex
from collections.abc import Iterator
from typing import Any

from erasure.experiment.report import AuditReport
from erasure.methods.registry import method_info
from erasure.utils.names import flag


def _words(name: str, value: Any) -> Iterator[str]:
    if value is True:
        yield flag(name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(name, item)
    elif value is not None:
        yield from (flag(name), str(value))


def _method_options(result: AuditReport) -> dict[str, Any]:
    choice = result.choice
    if choice.outside:
        return {"after": choice.outside.path}
    if choice.saved:
        return {"eraser": choice.saved.name}
    info, rank, fit = method_info(choice.method), choice.rank, result.fit
    settings = choice.changed_settings
    if fit.stop_reason == "stopped":  # by hand, which a limit repeats
        if any(setting.name == "max_rounds" for setting in info.settings):
            settings["max_rounds"] = fit.rounds
        else:
            rank = fit.eraser.rank
    return {"method": info.name, "rank": rank, "set": [f"{k}={v}" for k, v in settings.items()]}


def repeat_command(result: AuditReport) -> str:
    """Empty for an audit made in Python, which a command may not be able to repeat."""
    question, origin = result.question, result.data.origin
    if result.choice.is_from_python:
        return ""
    reading = dict(origin.options)
    if result.choice.saved and reading.get("like") == result.choice.saved.name:
        del reading["like"]
    kept_out = reading.pop("label_columns", ())
    defined = next((name for name in question.concepts if name in origin.defined), None)
    options = {
        **reading,
        "label_columns": [name for name in kept_out if name not in question.columns],
        **(origin.defined[defined] if defined else {}),
        "concept": [name for name in question.concepts if name != defined],
        "kind": question.kinds if set(question.kinds) - {"auto"} else None,
        "task": question.task,
        "task_kind": None if question.task_kind == "auto" else question.task_kind,
        "group": question.group,
        "pairs": question.pairs,
        "split": question.split,
        **_method_options(result),
        "seed": question.seed,
        "seeds": question.seeds if question.seeds > 1 else None,
    }
    path = origin.path or result.data.name
    flags = [word for name, value in options.items() for word in _words(name, value)]
    return shlex.join(["erasure", "run", f"./{path}" if path.startswith("-") else path, *flags])
