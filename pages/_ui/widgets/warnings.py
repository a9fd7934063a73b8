"""An audit's warnings, with a button wherever the app can follow the advice."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from erasure.errors import counted
from erasure.experiment.report import AuditReport
from erasure.metrics.advice import NONLINEAR_LEAK
from erasure.metrics.warning import AuditWarning
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.session.study import Study


def _label(remedy: Mapping[str, Any]) -> str:
    if rows := remedy.get("leave_out"):
        return f"Leave out the {counted(len(rows), 'row')}"
    if remedy.get("all_columns"):
        return "Erase from all columns"
    codes = (assignment.rpartition("=")[2] for assignment in remedy["missing"])
    return f"Treat {' and '.join(codes)} as missing"  # numbers, and so safe in a label


def show_warnings(warnings: Sequence[str], study: Study[Any]) -> None:
    """A button mends the data, and runs the `study` again."""
    text.notes(warnings, warning=True)
    remedies = {
        _label(w.remedy): w.remedy for w in warnings if isinstance(w, AuditWarning) and w.remedy
    }
    for label, remedy in remedies.items():
        st.button(
            label,
            icon=":material/build:",
            help="The data as it is now stays on the Data page, with its results.",
            on_click=partial(current_session().mend, study.name, **remedy),
        )


def _is_urgent(warning: AuditWarning) -> bool:
    return warning.voids or bool(warning.remedy)


def show_doubts(report: AuditReport, study: Study[Any]) -> None:
    """The warnings that void the scores or have a remedy, which belong right under the verdict."""
    show_warnings([warning for warning in report.warnings if _is_urgent(warning)], study)


def show_other_warnings(report: AuditReport) -> None:
    """That of a non-linear probe comes last, next to the button that answers it."""
    others = [warning for warning in report.warnings if not _is_urgent(warning)]
    text.notes(sorted(others, key=lambda w: w.code == NONLINEAR_LEAK), warning=True)
