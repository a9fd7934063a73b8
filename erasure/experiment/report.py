"""The report that `erasure.audit` returns, which can save and display itself.

Only `erasure.audit` imports this module.
"""

from dataclasses import fields
from functools import cached_property
from typing import Any

from erasure.errors import with_keywords
from erasure.experiment.result import Fit as Fit  # pickled reports name it here
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.utils.files import PathLike


class AuditReport(Result):
    """The result of an audit. Programs may rely on these members:

    verdict: the result for each concept, in plain sentences.
    status: erased, linearly-erased, reduced, not-erased, undetectable or inconclusive. If the
        audit looked only within the task, the first two end in -within-task. With several
        concepts, it is the worst of theirs.
    warnings: texts, each with a `code`.
    table: every score, as a DataFrame.
    eraser: the map that was audited, as fitted with the first seed; None for `after=`.
    roles: each row's part in the split, such as "fit" (trains the eraser), "probe" (trains the
        probes) or "test".
    to_dict, save: the complete report, as a dictionary for JSON or as a file.
    """

    is_from_python = True

    @classmethod
    def of(cls, result: Result) -> "AuditReport":
        from erasure.display.export.record import audited_eraser

        values = {field.name: getattr(result, field.name) for field in fields(result)}
        if result.fitted:
            values["eraser"] = audited_eraser(result)
        return cls(**values)

    @cached_property
    def experiment(self) -> Experiment:
        """The experiment behind the report. It is set up again if the report was unpickled."""
        return self.made_by or Experiment(self.data, self.question)

    @property
    def verdict(self) -> str:
        from erasure.display.text.verdict import verdict_text

        return verdict_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the dictionary that `erasure run --json` prints."""
        from erasure.display.export.summary import summary

        return summary(self)

    def save(self, path: PathLike, *, bare: bool = False) -> None:
        """Write the report as .html, .json or .svg, or its table as .csv, .md or .tex.

        The suffix of `path` decides the format. The HTML holds the rows' texts and images, unless
        `bare` is true.
        """
        from erasure.display.export.run_files import save_report

        save_report(self, path, bare)

    def _repr_html_(self) -> str:
        from erasure.display.export.report import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        from erasure.display.text.account import within_note
        from erasure.display.text.verdict import verdicts

        lines = [f"- {with_keywords(line)}" for line in (within_note(self), *self.warnings) if line]
        return "\n".join([*verdicts(self), *lines])

    def __getstate__(self) -> dict[str, Any]:
        """Store only the measurements. Whatever follows from them is computed again."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"made_by": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("verdicts", None)  # which releases up to 0.3.0 stored too
        if choice := state.pop("choice", None):  # as 0.2.0 pickled it
            state["source"] = choice.saved or choice
        vars(self).update(state)
