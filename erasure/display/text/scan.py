"""The sentences that describe a scan of the columns."""

from erasure.errors import counted, listed
from erasure.io.added_labels import model_labelled_note
from erasure.metrics.measurements import show
from erasure.studies.column_scores import ColumnScore
from erasure.studies.scan import Scan, ScannedColumn

TITLE = "What do these vectors reveal?"
TITLE_AFTER = "What else changed?"
NOTHING_TO_SCAN = "There is no column to scan. Add labels to see what these vectors reveal."


def shown_score(column: ScannedColumn, score: ColumnScore) -> str:
    return show(score.value, column.metric)


def measure_name(column: ScannedColumn) -> str:
    return "AUC" if column.metric == "auc" else "correlation"


def finding(column: ScannedColumn) -> str:
    """Say whether the probe reads the column, without ever claiming that the column is absent."""
    before = "readable" if column.before.is_readable else "not detected"
    if column.after is None:
        return before
    if column.after.is_readable:
        return "still readable" if column.before.is_readable else "now readable"
    return "no longer clearly above chance" if column.before.is_readable else before


def skipped_notes(scan: Scan) -> list[str]:
    """Return a sentence for each reason for which columns were skipped."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in scan.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Skipped {listed(names, 20)}: {reason}." for reason, names in by_reason.items()]


def method_notes(scan: Scan) -> list[str]:
    """Return the sentences that say how the scores were measured, and what they cannot show."""
    if not scan.columns:
        return []
    notes = []
    audited = [column.name for column in scan.columns if column.is_audited]
    if len(audited) < len(scan.columns):
        notes.append(
            "A linear probe is a simple model that tries to predict a column from the vectors. "
            f"Each was trained on {counted(scan.train_rows, 'row')} and tested on "
            f"{scan.test_rows:,} others."
        )
    if audited:
        notes.append(
            f"The scores for {listed(audited)} are the audit's. No score here looks within a task, "
            "so a concept that goes with the task can stay readable through it."
        )
    return [
        *notes,
        *map(model_labelled_note, scan.model_labelled),
        "Classes are scored by AUC, the chance of ranking a row of a class above another row. "
        "Numbers are scored by correlation. For both, 1 is perfect.",
        "“Readable” means above chance by more than luck explains among this many columns. A "
        "column that is not detected may still be there, for a non-linear probe or with more rows.",
    ]
