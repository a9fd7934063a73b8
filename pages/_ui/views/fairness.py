"""The Fairness page's views: the gaps, the changed predictions, and a sentence to try."""

from functools import partial

import streamlit as st

from erasure.dataset import row_captions
from erasure.display.export.tables import classifier_title, gap_table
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
    "Classifier": "“Before” is the original classifier on the original vectors. “Not retrained” "
    "is the same, frozen classifier on the erased vectors. “Retrained” is trained again on the "
    "erased vectors.",
    "Accuracy": "The accuracy on the test rows, with its 95% interval. It is the same accuracy as "
    "in the summary above.",
    "RMS gap": "A class's gap is the difference in its true-positive rate between the group and "
    "the other rows. This is the root mean square of those gaps, with its 95% bootstrap interval.",
    "Change": "The RMS gap minus the RMS gap before erasure. The change is clear only if its "
    "interval excludes 0.",
    "Noise": "The RMS gap that random sampling alone would give with this many rows, if the "
    "classifier treated the groups alike.",
    "Correlation": "The correlation between a class's gap and the group's share of that class. If "
    "it is positive, the classifier favours the group in the classes where the group is common.",
}


def choose_gaps(tab: Tab, fairness: Fairness) -> tuple[str, str, GapAudit]:
    """Ask for a group and a classifier, and return both with the gaps for that group."""
    classifier = remember.one_of(
        "classifier",
        st.segmented_control,
        "Classifier after erasure",
        [REFITTED, FROZEN],
        format_func=classifier_title,
        help="“Retrained” trains a new classifier on the erased vectors. “Not retrained” keeps the "
        "frozen classifier from before erasure, and gives it the erased vectors.",
    )
    concept, help = fairness.concept, "The rows of this group are compared with all other rows."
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
    models = (
        "an eraser and a classifier" if fairness.result.source.is_fitted_here else "a classifier"
    )
    notes = [
        f"{source} Each prediction comes from {models} that never saw that row.",
        *fairness.notes,
    ]
    small_classes = [name for name, small in zip(classes, audit.is_small, strict=True) if small]
    if small_classes:
        notes.append(
            "These classes are left out of the RMS gap and the correlation, because they "
            f"have fewer than {LEAST_ROWS} rows inside or outside the group: "
            f"{listed(small_classes, 30)}."
        )
    text.notes(notes)


def show_changed(fairness: Fairness, classifier: str) -> None:
    """List the rows whose prediction changed after erasure, and count the outcomes."""
    table = fairness.changed(classifier)
    counts = ", ".join(f"{n:,} {outcome}" for outcome, n in table["Outcome"].value_counts().items())
    caption = f"{len(table):,} of {len(fairness.predictions.rows):,} predictions changed"
    caption += f": {counts}." if counts else "."
    if len(table) > _MOST_LISTED:
        caption += f" The first {_MOST_LISTED:,} are listed."
    text.caption(caption)
    table = table.head(_MOST_LISTED)
    captions = row_captions(fairness.result.data)
    if captions is not None and captions.name not in (fairness.concept.name, fairness.task.name):
        table = table.assign(Text=captions.iloc[table.index])
    st.dataframe(table.rename_axis("Row"), height=420, alt="The rows whose prediction changed")


def _why_no_sentences(fairness: Fairness) -> str | None:
    """Return the reason why a new sentence cannot be encoded, or None if it can."""
    data = fairness.result.data
    if not data.encoder.strip():
        return (
            f"{data.name} does not name its encoder, so a new sentence cannot be turned into a "
            "vector. To try sentences, open the original texts on the Data page."
        )
    if not host.is_local() and TextEncoder.named(data.encoder).model not in SHORT_LIST:
        return f"{data.encoder} can be loaded only in the app on your own computer."
    return None


def show_sentence(tab: Tab, request: Request, fairness: Fairness) -> None:
    """Ask for a sentence, and show what the probes and the classifiers predict for it."""
    if reason := _why_no_sentences(fairness):
        text.notes([reason])
        return
    sentence = remember.private(
        "sentence", "Any text", max_chars=2000, placeholder="Type a sentence"
    )

    def read(job: Job[Predictions]) -> Predictions:
        return read_sentence(fairness, sentence, job.advance)

    if not sentence.strip():
        return
    predictions = results.extra(tab, request, "sentence", read, text=sentence)
    if not predictions:
        return
    text.headline(f"“{predictions.text}”")
    probe_title = (
        f"What a probe for “{fairness.concept.name}” predicts. One probe is trained before erasure "
        "and one after, both on held-out rows."
    )
    task_title = f"What the classifier for “{fairness.task.name}” predicts."
    for title, by_model in ((probe_title, predictions.concept), (task_title, predictions.task)):
        text.caption(title)
        for column, (name, top_classes) in zip(st.columns(3), by_model.items(), strict=False):
            with column:
                entries = [(label, "", probability) for label, probability in top_classes]
                text.ranking(classifier_title(name), entries, ".0%")
    text.notes(predictions.notes)
