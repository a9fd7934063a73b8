"""A result as `erasure.audit` gives it, which saves and draws itself. Only that imports this."""

from dataclasses import fields
from typing import Any

from erasure.errors import with_keywords
from erasure.experiment.result import Fit as Fit  # pickled reports name it here
from erasure.experiment.result import Result
from erasure.experiment.summary import summary
from erasure.utils.files import PathLike


class AuditReport(Result):
    """What an erasure left. Programs may rely on these:

    verdict: one plain sentence for each concept.
    status: erased, linearly-erased, reduced, not-erased, undetectable or inconclusive. If the
        audit looked only within the task, the first two end in -within-task. With several
        concepts, it is the worst of theirs.
    warnings: texts, each with a `code`.
    table: every score, as a DataFrame.
    eraser: the map that was audited, as fitted with the first seed; None for `after=`.
    roles: each row's role.
    to_dict, save: the whole as JSON, and as files.
    """

    is_from_python = True

    def to_dict(self) -> dict[str, Any]:
        """What `erasure run --json` prints."""
        return summary(self)

    def save(self, path: PathLike, *, bare: bool = False) -> None:
        """Write to `path` the report as .html or .json, or its table as .csv, .md or .tex.
        The HTML holds the rows' texts and pictures, unless it is `bare`."""
        from erasure.display.export.run_files import save_report

        save_report(self, path, bare)

    def _repr_html_(self) -> str:
        from erasure.display.export.report import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        lines = [self.within_note, *self.warnings]
        return "\n".join([*self.verdicts, *(f"- {with_keywords(line)}" for line in lines if line)])

    def __getstate__(self) -> dict[str, Any]:
        """Store only the measurements. Whatever follows from them is worked out again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("verdicts", None)  # which releases up to 0.3.0 stored too
        if choice := state.pop("choice", None):  # as 0.2.0 pickled it
            state["source"] = choice.saved or choice
        vars(self).update(state)
