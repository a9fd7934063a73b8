"""The gaps, the rows that changed, and a sentence of the user's own."""

from functools import partial

import streamlit as st

from erasure.dataset import row_captions
from erasure.display.export.tables import gap_table
from erasure.display.figures.fairness import gap_against_share, gaps_by_class
from erasure.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.errors import listed
from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from erasure.metrics.measurements import FROZEN, REFITTED
from erasure.request.request import Request
from erasure.studies.fairness import (
    Fairness,
    Predictions,
    read_sentence,
)
from pages._ui import host, text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import plots, remember, results

_MOST_LISTED = 2000
_COLUMN_HELP = {
    "Classifier": "Frozen: trained before erasure, and given erased rows. Refitted: trained after.",
    "Accuracy": "On the test rows, with its 95% interval. It is the accuracy shown above.",
    "RMS gap": "The root mean square of the classes' gaps, with its 95% bootstrap interval.",
    "Change": "The RMS less that before erasure. Only an interval without 0 is a finding.",
    "Noise": "The RMS that sampling alone would give with this many rows, if there were no gap.",
    "Correlation": "Between a class's gap and the group's share of that class.",
}


def choose_gaps(tab: Tab, fairness: Fairness) -> tuple[str, str, GapAudit]:
    """The group, the classifier after erasure, and the gaps."""
    classifier = remember.one_of(
        "classifier",
        st.segmented_control,
        "Classifier after erasure",
        [REFITTED, FROZEN],
        help="Refitted is trained on erased rows. Frozen is the old one, given erased rows.",
    )
    concept, help = fairness.concept, "Its rows are compared with all the others."
    group = remember.one_of(
        "class", st.selectbox, "Gaps for", concept.classes, None, concept.name, help=help
    )
    return (
        group,
        classifier,
        tab.memo("gaps", (fairness, group), partial(fairness.gaps, group)),
    )


def show_gaps(fairness: Fairness, audit: GapAudit, group: str, classifier: str) -> None:
    classes = fairness.task.classes
    figures = [
        gaps_by_class(audit, classes, classifier, (group, fairness.others(group))),
        gap_against_share(audit, classes, classifier, group),
    ]
    plots.draw("gaps", *figures, height=max(260, 40 + 16 * len(classes)), min_width=360)
    text.table(
        gap_table(audit, fairness.predictions), _COLUMN_HELP, "Accuracy and gaps of each classifier"
    )
    source = f"The gaps are measured on {len(fairness.predictions.rows):,} held-out rows."
    unseen = (
        "an eraser and a classifier" if fairness.result.source.is_fitted_here else "a classifier"
    )
    notes = [
        f"{source} Each prediction comes from {unseen} that never saw that row.",
        *fairness.notes,
    ]
    if small := [name for name, flag in zip(classes, audit.is_small, strict=True) if flag]:
        notes.append(
            f"Left out of the RMS and the correlation, with under {LEAST_ROWS} rows on a side: "
            f"{listed(small, 30)}."
        )
    text.notes(notes)


def show_changed(fairness: Fairness, classifier: str) -> None:
    table = fairness.changed(classifier)
    counts = ", ".join(f"{n:,} {outcome}" for outcome, n in table["Outcome"].value_counts().items())
    more = f" The first {_MOST_LISTED:,} are listed." if len(table) > _MOST_LISTED else ""
    text.caption(
        f"{len(table):,} of {len(fairness.predictions.rows):,} predictions "
        f"changed{counts and ': '}{counts}.{more}"
    )
    table = table.head(_MOST_LISTED)
    captions = row_captions(fairness.result.data)
    if captions is not None and captions.name not in (fairness.concept.name, fairness.task.name):
        table = table.assign(Text=captions.iloc[table.index])
    st.dataframe(table.rename_axis("Row"), height=420, alt="The rows whose prediction changed")


def _why_no_sentences(fairness: Fairness) -> str | None:
    data = fairness.result.data
    if not data.encoder.strip():
        return f"{data.name} does not name its encoder. Open the texts themselves to try new ones."
    if not host.is_local() and TextEncoder.named(data.encoder).model not in SHORT_LIST:
        return f"{data.encoder} can be loaded only in the app on your own computer."
    return None


def show_sentence(tab: Tab, made: Request, fairness: Fairness) -> None:
    if reason := _why_no_sentences(fairness):
        text.notes([reason])
        return
    sentence = remember.private(
        "sentence", "Any text", max_chars=2000, placeholder="Type a sentence"
    )

    def read(job: Job[Predictions]) -> Predictions:
        return read_sentence(fairness, sentence, job.advance)

    if sentence.strip() and (
        predictions := results.extra(tab, made, "sentence", read, text=sentence)
    ):
        text.headline(f"“{predictions.text}”")
        for title, guesses in (
            (
                f"The probe for “{fairness.concept.name}”, trained on fresh rows each time",
                predictions.concept,
            ),
            (f"The classifier for “{fairness.task.name}”", predictions.task),
        ):
            text.caption(title)
            for place, (name, chances) in zip(st.columns(3), guesses.items(), strict=False):
                with place:
                    text.ranking(name, [(label, "", chance) for label, chance in chances], ".0%")
        text.notes(predictions.notes)
