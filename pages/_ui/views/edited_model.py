"""A scrubbed or steered model: its answers, its replies to a prompt, and its files."""

from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st

from erasure.demos import DEMOS
from erasure.display.figures.layers import effect_against_cost, next_words
from erasure.metrics.advice import NONLINEAR_LEAK
from erasure.request.request import Request
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.views.model import show_layers
from pages._ui.widgets import plots, remember, results
from pages._ui.widgets.files import offer
from pages._ui.widgets.results import Shown

if TYPE_CHECKING:
    from erasure.display.export.scrub_files import Report
    from erasure.display.text.model_answers import ModelSummary
    from erasure.studies.scrub_report import ScrubReport
    from erasure.studies.steering import SteerReport

_COLUMN_HELP = {
    "Measure": "Probes read the last layer. Perplexity is a model's surprise: lower is better.",
    "Original": "On texts that the scrubber was not fitted on, with the 95% interval.",
    "Control": "With as many directions removed in the same places, but drawn at random.",
    "Chance": "The score of always guessing the commonest class, or the mean.",
}


def _word(token: str) -> str:
    return token.strip() or repr(token)


def _show_replies(
    tab: Tab, made: Request, report: "Report", name: str, first: str, **own: Any
) -> str:
    """Gives the prompt."""
    if report.kind == "encoder":
        text.caption("This model has no head that writes or labels, so there is no prompt to try.")
        return ""
    writes = report.kind == "decoder"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "Start a text, for the three models to go on" if writes else "A text to label"
        box: dict[str, Any] = {"max_chars": 1000, "placeholder": "Type some words"}
        # A tokenizer takes a space for the start of the next word.
        prompt = remember.private(name, label, first, **box).rstrip()
        again = writes and st.button("Write again", help="With the next seed.")
    seed = remember.count("draw", again)

    def reply_to(job: Job[Any]) -> dict[str, Any]:
        from erasure.studies.versions import replies

        return replies(report.sweep, report.scrubber, prompt, seed, job)

    own |= {"said": prompt, "draw": seed}
    found = results.extra(tab, made, "reply", reply_to, **own) if prompt else None
    for place, (version, reply) in zip(st.columns(3), (found or {}).items(), strict=False):
        with place:
            entries = [(_word(word), "", chance) for word, chance in reply.chances]
            text.ranking(
                version.replace("control", "random control").capitalize() + ": next word" * writes,
                entries,
                ".1%" if reply.are_shares else ".2f",
            )
            if writes:
                text.passage(prompt, reply.continuation)
    if writes and found and len({str(reply.chances) for reply in found.values()}) == 1:
        text.caption(
            "The three models agree on the next word because a text's first token is never edited, "
            "which would wreck the model. Type at least two words to see a difference."
        )
    return prompt


def _show_rest(
    report: "Report", prompt: str, summary: "ModelSummary", tooltips: dict[str, str]
) -> None:
    from erasure.display.export.scrub_files import FILES, SCRUBBER_NAME, scrubber_snippet

    with st.expander("Every figure"):
        text.notes(line for line in (summary.sentence, summary.verdict) if line)
        text.table(summary.table, tooltips, "Every score of the three models")
        # The verdict names a non-linear leak, and the methods for one are not on this page.
        others = [w for w in summary.warnings if not w.voids and w.code != NONLINEAR_LEAK]
        text.notes(others, warning=True)
        text.notes(summary.notes)
    with st.container(horizontal=True):
        make = partial(FILES[SCRUBBER_NAME], report)
        offer("Download the scrubber", make, SCRUBBER_NAME, "For the lines below.", primary=True)
        offer("JSON", partial(FILES["scrub.json"], report), "scrub.json", "Every score.")
    st.code(scrubber_snippet(report, prompt))


def show_scrubbed(tab: Tab, made: Request, shown: "Shown[ScrubReport]", key: str) -> None:
    from erasure.display.text.layers import sweep_sentence
    from erasure.display.text.model_answers import model_summary

    report = shown.value
    assert report is not None
    summary, urgent = model_summary(report) if report.audits else None, list(report.sweep.warnings)
    if summary:
        shown.say([summary.sentence], answers=summary.answers)
        urgent = [warning for warning in summary.warnings if warning.voids]
    else:
        shown.say([sweep_sentence(report.sweep)])
    with st.container(key="doubts"):
        text.notes(urgent, warning=True)
    with st.container(key="notice", gap="xsmall"):
        if contrast := report.contrast:
            plots.draw("contrast", *next_words(contrast), height=190, min_width=200)
            text.caption(
                f"The two prompts differ in one word. Of {contrast.pairs} such held-out pairs, "
                "they are the one whose gap is the median in the original model."
            )
    show_layers(tab, made, report.sweep, report, made.own.get("layers", ()), key)
    if summary:
        demo = DEMOS.get(tab.data.name)
        prompt = _show_replies(tab, made, report, "try", (demo and demo.to_try) or report.example)
        _show_rest(report, prompt, summary, _COLUMN_HELP)


def show_steered(tab: Tab, made: Request, shown: "Shown[SteerReport]") -> None:
    from erasure.display.text.model_answers import model_summary

    report = shown.value
    assert report is not None
    if not shown.job:
        stops = report.strengths
        first = report.safe_strength or stops[1]
        more = {"format_func": "{:g}".format, "help": "In gaps between the classes' mean states."}
        report = report.at(
            remember.one_of("strength", st.select_slider, "Strength", stops, first, **more)
        )
    summary = model_summary(report)
    shown.say([summary.sentence], answers=summary.answers)
    text.notes(summary.warnings, warning=True)
    if report.effect:
        plots.draw("steering", effect_against_cost(report), height=200)
    if not shown.job:
        prompt = _show_replies(tab, made, report, "say", report.example, strength=report.strength)
        _show_rest(report, prompt, summary, {})
