"""A model's layers, its replies to a prompt, and its scrubber's scores and files."""

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from erasure.display.figures.layers import scores_by_layer
from erasure.io.demos import DEMOS
from erasure.metrics.advice import NONLINEAR_LEAK
from pages._ui.session import text
from pages._ui.session.holding import Holding
from pages._ui.session.jobs import Job
from pages._ui.session.scrubbing import PROBE, SCRUB, Scrubbed
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import live, plots, remember
from pages._ui.widgets.downloads import offer

if TYPE_CHECKING:
    from erasure.experiment.studies.layers import LayerSweep
    from erasure.experiment.studies.scrub_report import ScrubReport

_TITLES = {"original": "Original", "scrubbed": "Scrubbed", "control": "Random control"}
_COLUMN_HELP = {
    "Measure": "Probes read the last layer. Perplexity is a model's surprise: lower is better.",
    "Original": "On texts that the scrubber was not fitted on, with the 95% interval.",
    "Control": "With as many directions removed in the same places, but drawn at random.",
    "Chance": "The score of always guessing the commonest class, or the mean.",
}


def _open_on_erase_page(workspace: Workspace, sweep: "LayerSweep", layer: int) -> None:
    session = current_session()
    session.open(Holding(sweep.at(layer), workspace.holding.files))
    for study in (PROBE, SCRUB):  # the texts are the same, so this page's results still hold
        if answer := workspace.answers.get(study.name):
            session.workspace.answers.setdefault(study.name, answer)
    st.switch_page("pages/erase.py")


def show_layers(
    workspace: Workspace, sweep: "LayerSweep", report: "ScrubReport | None", chosen: Collection[int]
) -> None:
    curves = report.curves if report else {"original": dict(enumerate(sweep.scores))}
    curves = {v: {n: sweep.shown(s) for n, s in curve.items()} for v, curve in curves.items()}
    strongest = report.strongest("scrubbed") if report and report.audits else None
    figure = scores_by_layer(curves, sweep.concept.name, sweep.measure, chosen, strongest)
    clicked = plots.draw_clickable("layers", figure, height=230)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            text.caption("Click a layer to open its original vectors on the Erase page:")
        picked = st.pills(
            "Open a layer",
            range(sweep.last_layer + 1),
            key=workspace.key("open-layer"),
            label_visibility="collapsed",
        )
    layer = picked if clicked is None else clicked
    if layer is not None and layer in range(sweep.last_layer + 1):
        _open_on_erase_page(workspace, sweep, int(layer))


def _ask(workspace: Workspace, scrubbed: Scrubbed, prompt: str, seed: int) -> None:
    job, scrubbed.trial.tried, scrubbed.trial.replies = Job(), (prompt, seed), {}

    def work() -> None:
        from erasure.experiment.studies.replies import replies

        found = replies(scrubbed.report, prompt, seed, job)
        job.check()
        scrubbed.trial.replies = found

    workspace.start("reply", job, work)


def _word(token: str) -> str:
    return token.strip() or repr(token)


def show_replies(workspace: Workspace, scrubbed: Scrubbed) -> None:
    report, demo = scrubbed.report, DEMOS.get(workspace.data.name)
    if report.kind == "encoder":
        text.caption("This model has no head that writes or labels, so there is no prompt to try.")
        return
    writes = report.kind == "decoder"
    with (
        st.form("try", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        label = "Start a text, for the three models to go on" if writes else "A text to label"
        box = {"max_chars": 1000, "placeholder": "Type some words"}
        first = demo.to_try if demo else ""
        # A tokenizer takes a space for the start of the next word.
        prompt = remember.typed(workspace, "try", st.text_input, label, first, **box).rstrip()
        pressed = st.form_submit_button("Try it")
        again = writes and st.form_submit_button("Write again", help="With the next seed.")
    seed = remember.count(workspace, "draw", again)
    if not prompt:
        return
    if pressed or (prompt, seed) != scrubbed.trial.tried:
        _ask(workspace, scrubbed, prompt, seed)
    if job := workspace.running("reply"):
        live.follow(job, partial(live.show_status, job))
        return
    workspace.show_error("reply")
    for place, (version, reply) in zip(st.columns(3), scrubbed.trial.replies.items(), strict=False):
        with place:
            entries = [(_word(word), "", chance) for word, chance in reply.chances]
            text.ranking(
                f"{_TITLES[version]}{': next word' * writes}",
                entries,
                ".1%" if reply.are_shares else ".2f",
            )
            if writes:
                text.passage(prompt, reply.continuation)


def show_scores_and_files(report: "ScrubReport") -> None:
    from erasure.display.export.scrub_files import FILES, SCRUBBER_NAME, scrubber_snippet

    st.subheader("What changed, and what it cost", anchor=False)
    text.headline(report.verdict)
    text.table(report.table, _COLUMN_HELP, "Every score of the three models")
    # The verdict names a non-linear leak, and the methods for one are not on this page.
    others = [w for w in report.warnings if not w.voids and w.code != NONLINEAR_LEAK]
    text.notes(others, warning=True)
    text.notes(report.notes)
    with st.container(horizontal=True):
        make = partial(FILES[SCRUBBER_NAME], report)
        offer("Download the scrubber", make, SCRUBBER_NAME, "For the lines below.", primary=True)
        offer("JSON", partial(FILES["scrub.json"], report), "scrub.json", "Every score.")
    st.code(scrubber_snippet(report))
