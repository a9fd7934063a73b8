"""Flatten Label Studio's JSON export, in which the labels are nested inside each task."""

from typing import Any

from erasure.errors import counted, quoted
from erasure.utils.names import free_name

Row = dict[str, Any]


def are_tasks(rows: list[Any]) -> bool:
    """Return True if every row is a Label Studio task, with its data and its annotations."""
    return all(
        isinstance(row, dict)
        and isinstance(row.get("data"), dict)
        and isinstance(row.get("annotations"), list)
        for row in rows
    )


def _answers(task: Row) -> dict[str, set[Any]]:
    """Return the distinct answers to each choice, rating or number question in a task."""
    answers: dict[str, set[Any]] = {}
    for annotation in task["annotations"]:
        if not isinstance(annotation, dict) or annotation.get("was_cancelled"):
            continue
        for result in annotation.get("result") or ():
            match result:
                case {"from_name": str(name), "value": {"choices": list(choices)}}:
                    answers.setdefault(name, set()).add(";".join(sorted(map(str, choices))))
                case {"from_name": str(name), "value": {"rating": int() | float() as number}} | {
                    "from_name": str(name),
                    "value": {"number": int() | float() as number},
                }:
                    answers.setdefault(name, set()).add(number)
    return answers


def task_rows(tasks: list[Row], notes: list[str]) -> list[Row]:
    """Return a row for each task: its id, its data, and each answer that all annotations share."""
    rows, disagreements = [], dict[str, int]()
    for task in tasks:
        row = {free_name("id", task["data"]): task.get("id"), **task["data"]}
        for name, answers in _answers(task).items():
            if len(answers) == 1:
                row[free_name(name, task["data"])] = answers.pop()
            else:
                disagreements[name] = disagreements.get(name, 0) + 1
        rows.append(row)
    for name, count in disagreements.items():
        notes.append(
            f"Left {quoted(name)} empty in {counted(count, 'task')} whose annotations disagree."
        )
    return rows
