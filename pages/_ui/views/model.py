"""A model's layers, its replies to a prompt, and its scrubber's scores and files."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st

from erasure.display.figures.layers import scores_by_layer
from erasure.io.demos import DEMOS
from erasure.metrics.advice import NONLINEAR_LEAK
from erasure.request.request import Request
from erasure.request.run import Loaded
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import plots, remember, results
from pages._ui.widgets.files import offer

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


def _open_on_erase_page(tab: Tab, made: Request, sweep: "LayerSweep", layer: int) -> None:
    """As another reading of the same texts, which is there already."""
    encoder = replace(sweep.encoder, layer=layer)
    read = made.read.reread(text=sweep.texts.column, **encoder.options)
    job = tab.store.find(read)
    tab.open(
        job if job and job.is_whole else Job[Loaded](read).take([Loaded(sweep.at(layer))]),
        carry_over=True,
    )
    st.switch_page("pages/erase.py")


def show_layers(
    tab: Tab,
    made: Request,
    sweep: "LayerSweep",
    report: "ScrubReport | None",
    chosen: Collection[int],
    key: str = "layers",
) -> None:
    curves = report.curves if report else {"original": dict(enumerate(sweep.scores))}
    curves = {v: {n: sweep.shown(s) for n, s in curve.items()} for v, curve in curves.items()}
    strongest = report.strongest("scrubbed") if report and report.audits else None
    figure = scores_by_layer(curves, sweep.concept.name, sweep.measure, chosen, strongest)
    clicked = plots.draw_clickable(key, figure, height=230)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            text.caption("Click a layer to open its original vectors on the Erase page:")
        picked = st.pills(
            "Open a layer",
            range(sweep.last_layer + 1),
            key=tab.key(f"open-{key}"),
            label_visibility="collapsed",
        )
    layer = picked if clicked is None else clicked
    if layer is not None and layer in range(sweep.last_layer + 1):
        _open_on_erase_page(tab, made, sweep, int(layer))


def _word(token: str) -> str:
    return token.strip() or repr(token)


def show_replies(tab: Tab, made: Request, report: "ScrubReport") -> None:
    demo = DEMOS.get(tab.data.name)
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
        prompt = remember.typed("try", st.text_input, label, first, **box).rstrip()
        st.form_submit_button("Try it")
        again = writes and st.form_submit_button("Write again", help="With the next seed.")
    seed = remember.count("draw", again)

    def reply_to(job: Job[Any]) -> dict[str, Any]:
        from erasure.experiment.studies.replies import replies

        return replies(report, prompt, seed, job)

    found = results.extra(tab, made, "reply", reply_to, said=prompt, draw=seed) if prompt else None
    for place, (version, reply) in zip(st.columns(3), (found or {}).items(), strict=False):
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
