"""Show a scrubbed or steered model: its answer cards, its replies to a prompt, and its files."""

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
    "Measure": "The probes try to guess the concept from the last layer. Perplexity measures how "
    "badly the model predicts a text, so lower is better.",
    "Original": "The model before scrubbing. The scores are from texts that the scrubber was not "
    "fitted on, and the brackets hold 95% intervals.",
    "Control": "The model with the same number of random directions removed from the same layers.",
    "Chance": "The score of always guessing the most common class, or the mean for a number.",
}


def _word(token: str) -> str:
    """Make a token readable. One that is only white space is shown in quotes."""
    return token.strip() or repr(token)


def _show_replies(
    tab: Tab, request: Request, report: "Report", name: str, default: str, **settings: Any
) -> str:
    """Ask for a prompt, show the three models' replies, and return the prompt.

    `name` is the prompt's link parameter, and `default` is its initial text. `settings` are the
    other values that the replies depend on.
    """
    if report.kind == "encoder":
        text.caption(
            "This model only turns texts into vectors. It neither writes text nor predicts a "
            "label, so there is no prompt to try."
        )
        return ""
    writes = report.kind == "decoder"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "Start a text for the three models to continue" if writes else "A text to label"
        box: dict[str, Any] = {"max_chars": 1000, "placeholder": "Type some words"}
        # Trailing spaces are removed, because a tokenizer treats one as the start of a new word.
        prompt = remember.private(name, label, default, **box).rstrip()
        again = writes and st.button("Write again", help="Sample new continuations.")
    seed = remember.count("draw", again)

    def reply_to(job: Job[Any]) -> dict[str, Any]:
        from erasure.studies.versions import replies

        return replies(report.sweep, report.scrubber, prompt, seed, job)

    settings |= {"said": prompt, "draw": seed}
    by_version = results.extra(tab, request, "reply", reply_to, **settings) if prompt else None
    for column, (version, reply) in zip(st.columns(3), (by_version or {}).items(), strict=False):
        with column:
            entries = [(_word(word), "", probability) for word, probability in reply.chances]
            title = version.replace("control", "random control").capitalize()
            if writes:
                title += ": next word"
            text.ranking(title, entries, ".1%" if reply.are_shares else ".2f")
            if writes:
                text.passage(prompt, reply.continuation)
    if writes and by_version and len({str(reply.chances) for reply in by_version.values()}) == 1:
        text.caption(
            "The three models agree on the next word because a text's first token is never edited. "
            "Editing it would break the model. Type at least two words to see a difference."
        )
    return prompt


def _show_scores_and_downloads(
    report: "Report", prompt: str, summary: "ModelSummary", tooltips: dict[str, str]
) -> None:
    """Show the fold with all the scores, the downloads, and the code that loads the scrubber."""
    from erasure.display.export.scrub_files import FILES, SCRUBBER_NAME, scrubber_snippet

    with st.expander("All scores"):
        text.notes(line for line in (summary.sentence, summary.verdict) if line)
        text.table(summary.table, tooltips, "Every score of the three models")
        # The warning about a non-linear leak is left out. The verdict already reports the leak, and
        # the methods that the warning suggests are not available on this page.
        others = [w for w in summary.warnings if not w.voids and w.code != NONLINEAR_LEAK]
        text.notes(others, warning=True)
        text.notes(summary.notes)
    with st.container(horizontal=True):
        make = partial(FILES[SCRUBBER_NAME], report)
        help = "The edit as a file. The Python code below applies it to the model."
        offer("Download the scrubber", make, SCRUBBER_NAME, help, primary=True)
        help = "Download all the scores as a JSON file."
        offer("JSON", partial(FILES["scrub.json"], report), "scrub.json", help)
    st.code(scrubber_snippet(report, prompt))


def show_scrubbed(tab: Tab, request: Request, shown: "Shown[ScrubReport]", key: str) -> None:
    """Show a scrubbing report, which may be incomplete. `key` identifies its chart of layers."""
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
                "The bars show the probability of each next word. The first two charts are for a "
                f"pair of prompts that differ in one word. Among {contrast.pairs} such held-out "
                "pairs, this one has the median effect on the original model. The other two "
                "charts show the means over all the pairs."
            )
    show_layers(tab, request, report.sweep, report, request.own.get("layers", ()), key)
    if summary:
        demo = DEMOS.get(tab.data.name)
        prompt = _show_replies(
            tab, request, report, "try", (demo and demo.to_try) or report.example
        )
        _show_scores_and_downloads(report, prompt, summary, _COLUMN_HELP)


def show_steered(tab: Tab, request: Request, shown: "Shown[SteerReport]") -> None:
    """Show a steering report. Once it is complete, add a slider for the strength and a prompt."""
    from erasure.display.text.model_answers import model_summary

    report = shown.value
    assert report is not None
    if not shown.job:
        strengths = report.strengths
        default = report.safe_strength or strengths[1]
        options = {
            "format_func": "{:g}".format,
            "help": "How hard the model is pushed. A strength of 1 adds the difference between "
            "the mean hidden state of the target class and that of the other classes.",
        }
        report = report.at(
            remember.one_of("strength", st.select_slider, "Strength", strengths, default, **options)
        )
    summary = model_summary(report)
    shown.say([summary.sentence], answers=summary.answers)
    text.notes(summary.warnings, warning=True)
    if report.effect:
        plots.draw("steering", effect_against_cost(report), height=200)
    if not shown.job:
        prompt = _show_replies(
            tab, request, report, "say", report.example, strength=report.strength
        )
        _show_scores_and_downloads(report, prompt, summary, {})
