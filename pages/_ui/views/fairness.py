"""The gaps, the rows that changed, and a sentence of the user's own."""

import streamlit as st

from erasure.dataset import row_captions
from erasure.display.export.text_tables import gap_table
from erasure.display.figures.fairness import gap_against_share, gaps_by_class
from erasure.errors import listed
from erasure.experiment.studies.fairness import Fairness
from erasure.experiment.studies.sentence import read_sentence
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from pages._ui.session import access, text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Outcome, Workspace
from pages._ui.widgets import plots
from pages._ui.widgets.live import follow

_MOST_LISTED = 2000
_COLUMN_HELP = {
    "Classifier": "Frozen: trained before erasure, and given erased rows. Refitted: trained after.",
    "RMS gap": "The root mean square of the classes' gaps, with its 95% bootstrap interval.",
    "Change": "The RMS less that before erasure. Only an interval without 0 is a finding.",
    "Noise": "The RMS that sampling alone would give with this many rows, if there were no gap.",
    "Correlation": "Between a class's gap and the group's share of that class.",
}


def show_gaps(fairness: Fairness, audit: GapAudit, group: str, classifier: str) -> None:
    classes = fairness.task.classes
    figures = [
        gaps_by_class(audit, classes, classifier, (group, fairness.others(group))),
        gap_against_share(audit, classes, classifier, group),
    ]
    plots.draw("gaps", *figures, height=max(260, 40 + 16 * len(classes)), min_width=360)
    text.table(gap_table(audit), _COLUMN_HELP, "Accuracy and gaps of each classifier")
    rows = f"The predictions for {len(fairness.rows):,} rows"
    source = f"{rows} are pooled over four rotated splits."
    if fairness.result.split.given:
        source = f"{rows} are those of the given split's test rows."
    unseen = (
        "an eraser and a classifier" if fairness.result.choice.is_fitted_here else "a classifier"
    )
    notes = [f"{source} Each comes from {unseen} that never saw that row.", *fairness.notes]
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
        f"{len(table):,} of {len(fairness.rows):,} predictions "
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
    if not access.is_local() and TextEncoder.named(data.encoder).model not in SHORT_LIST:
        return f"{data.encoder} can be loaded only in the app on your own computer."
    return None


def _ask(workspace: Workspace, outcome: Outcome, fairness: Fairness, sentence: str) -> None:
    job = Job()

    def work() -> None:
        predictions = read_sentence(fairness, sentence, lambda line, done: job.stage(line))
        job.check()
        outcome.predictions = predictions

    workspace.start("sentence", job, work)


def show_sentence(workspace: Workspace, outcome: Outcome, fairness: Fairness) -> None:
    if reason := _why_no_sentences(fairness):
        text.notes([reason])
        return
    with (
        st.form("sentence", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        sentence = st.text_input("Any text", max_chars=2000, placeholder="Type a sentence")
        if st.form_submit_button("Try it") and sentence.strip():
            _ask(workspace, outcome, fairness, sentence)
    if job := workspace.running("sentence"):
        follow(job, lambda: text.caption(f"{job.status}…"))
        return
    workspace.show_error("sentence")
    if predictions := outcome.predictions:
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
