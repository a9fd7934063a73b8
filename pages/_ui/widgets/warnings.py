"""An audit's warnings, with a button wherever the app can follow the advice."""

from collections.abc import Sequence

import streamlit as st

from erasure.errors import counted
from erasure.experiment.report import AuditReport
from erasure.metrics.warning import AuditWarning
from pages._ui.session import text
from pages._ui.session.state import current_session


def show_warnings(warnings: Sequence[str]) -> None:
    text.notes(warnings, warning=True)
    remedies = [w.remedy for w in warnings if isinstance(w, AuditWarning) and w.remedy]
    for number, remedy in enumerate(remedies):
        if rows := remedy.get("leave_out"):
            label = f"Leave out the {counted(len(rows), 'wild row')}"
        else:  # the codes are numbers, and so safe in a label
            codes = (assignment.rpartition("=")[2] for assignment in remedy["missing"])
            label = f"Treat {' and '.join(codes)} as missing"
        st.button(
            label,
            key=f"remedy-{number}",
            icon=":material/build:",
            help="The data as it is now stays on the Data page, with its results.",
            on_click=current_session().mend,
            kwargs=remedy,
        )


def show_doubts(report: AuditReport) -> None:
    """The warnings that void the scores, which belong right under the verdict."""
    show_warnings([warning for warning in report.warnings if warning.voids])
