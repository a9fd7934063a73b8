"""The gaps, the rows that changed, and a sentence of the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import streamlit as st

from erasure.dataset import row_captions
from erasure.display.export.text_tables import gap_table
from erasure.display.figures.fairness import gap_against_share, gaps_by_class
from erasure.errors import listed
from erasure.experiment.request import Request
from erasure.experiment.studies.fairness import FROZEN, REFITTED, Fairness, study_fairness
from erasure.experiment.studies.sentence import Predictions, read_sentence
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from pages._ui.session import access, text
from pages._ui.session.erasing import ERASE, Outcome
from pages._ui.session.jobs import Job
from pages._ui.session.study import Study
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import plots, remember
from pages._ui.widgets.live import follow, show_status

_MOST_LISTED = 2000
_COLUMN_HELP = {
    "Classifier": "Frozen: trained before erasure, and given erased rows. Refitted: trained after.",
    "RMS gap": "The root mean square of the classes' gaps, with its 95% bootstrap interval.",
    "Change": "The RMS less that before erasure. Only an interval without 0 is a finding.",
    "Noise": "The RMS that sampling alone would give with this many rows, if there were no gap.",
    "Correlation": "Between a class's gap and the group's share of that class.",
}


@dataclass(eq=False)
class Measured:
    """`predictions` are for the last sentence that was `tried`."""

    fairness: Fairness
    tried: str = ""
    predictions: Predictions | None = None


def _measure(outcome: Outcome, request: Request, job: Job) -> Iterator[Measured]:
    yield Measured(study_fairness(outcome.result, job))


MEASURE = Study("measured", _measure, upon=ERASE)


def choose_gaps(workspace: Workspace, fairness: Fairness) -> tuple[str, str, GapAudit]:
    """The group, the classifier after erasure, and the gaps."""
    classifier = remember.one_of(
        workspace,
        "classifier",
        st.segmented_control,
        "Classifier after erasure",
        [REFITTED, FROZEN],
        help="Refitted is trained on erased rows. Frozen is the old one, given erased rows.",
    )
    concept, help = fairness.concept, "Its rows are compared with all the others."
    group = remember.one_of(
        workspace, "class", st.selectbox, "Gaps for", concept.classes, None, concept.name, help=help
    )
    return (
        group,
        classifier,
        workspace.memo("gaps", (fairness, group), partial(fairness.gaps, group)),
    )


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


def _ask(workspace: Workspace, measured: Measured, sentence: str) -> None:
    job, measured.tried, measured.predictions = Job(), sentence, None

    def work() -> None:
        predictions = read_sentence(measured.fairness, sentence, lambda line, done: job.stage(line))
        job.check()
        measured.predictions = predictions

    workspace.start("sentence", job, work)


def show_sentence(workspace: Workspace, measured: Measured) -> None:
    fairness = measured.fairness
    if reason := _why_no_sentences(fairness):
        text.notes([reason])
        return
    with (
        st.form("sentence", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        box = {"max_chars": 2000, "placeholder": "Type a sentence"}
        sentence = remember.typed(workspace, "sentence", st.text_input, "Any text", "", **box)
        pressed = st.form_submit_button("Try it")
    if not sentence.strip():
        return
    if pressed or sentence != measured.tried:
        _ask(workspace, measured, sentence)
    if job := workspace.running("sentence"):
        follow(job, partial(show_status, job))
        return
    workspace.show_error("sentence")
    if predictions := measured.predictions:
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
