"""The parts of the Learn page. The URL holds the chapter, its settings and the slider's value."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.display.lessons import CHAPTERS
from erasure.display.lessons.chapter import Chapter, Quiz
from pages._ui.jobs import load_solvers
from pages._ui.server_cache import server_cached
from pages._ui.tab import current_tab
from pages._ui.widgets import plots, remember

_NUMBERS = range(1, len(CHAPTERS) + 1)


def load_styles(presenting: bool) -> None:
    names = ["lesson.css", "presenting.css"] if presenting else ["lesson.css"]
    sheets = (Path(__file__).with_name(name).read_text("utf-8") for name in names)
    st.html(f"<style>{''.join(sheets)}</style>")


def choose_chapter() -> int:
    """Draw the chapter buttons, and return the number of the current chapter."""
    number, address = remember.one_of("chapter", None, "", _NUMBERS), current_tab().address
    # Always write the chapter into the URL. Otherwise the browser's Back button, on returning to
    # chapter 1, would look like an ordinary change of page.
    address.moves["chapter"] = address.written["chapter"] = [str(number)]
    with st.container(horizontal=True, gap="xxsmall", width="content", key="lesson-chapters"):
        for other, chapter in zip(_NUMBERS, CHAPTERS, strict=True):
            st.button(
                str(other),
                type="primary" if other == number else "secondary",
                key=f"chapter-{other}",
                help=chapter.title,
                on_click=partial(remember.put, "chapter", other),
            )
        # A presenter's remote sends these keys.
        for label, key, other in (("Back", "PageUp", number - 1), ("Next", "PageDown", number + 1)):
            st.button(
                label,
                shortcut=key,
                disabled=other not in _NUMBERS,
                on_click=partial(remember.put, "chapter", other),
            )
    return number


def choose_settings(chapter: Chapter) -> dict[str, str]:
    """Draw a control for each of the chapter's settings, and return the chosen options."""
    widget = st.segmented_control
    return {
        name: remember.one_of(
            name,
            widget,
            chapter.label(name),
            options,
            None,
            chapter.module,
            format_func=chapter.label,
            width="stretch",
        )
        for name, options in chapter.settings.items()
    }


def _film(number: int, settings: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """Build a chapter's animation, and return its JSON and its slider's label, values and start."""
    load_solvers()
    spec = CHAPTERS[number - 1].film(**settings).describe()
    film = json.loads(spec)["film"]
    return spec, {name: film[name] for name in ("label", "values", "start")}


def show_film(number: int, settings: dict[str, str], large: bool) -> None:
    """Draw the chapter's animation, with the slider at the value that the URL holds."""
    spec, slider = server_cached("film", (number, settings), partial(_film, number, settings), 64)
    stops, scope = slider["values"], (number, slider["label"])
    at = remember.one_of("at", None, "", stops, stops[slider["start"]], scope)
    save_position = partial(remember.put, "at", scope=scope)
    plots.show_film(f"film-{number}", spec, at, large, current_tab().key("link"), save_position)


def show_demo_links(chapter: Chapter) -> None:
    for label, page, demo in chapter.links:
        link = {"demo": demo, "erased": "1"}
        st.page_link(
            f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=link
        )


def show_quiz(number: int, quiz: Quiz) -> None:
    """Draw the quiz, and show the answer once the student has chosen an option."""
    with st.container(border=True, key="lesson-quiz", gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**Predict:** {quiz.question}", width="stretch")
            guess = st.pills(
                "Your prediction", quiz.options, key=f"quiz-{number}", label_visibility="collapsed"
            )
        if guess is None:
            st.markdown(":gray[Choose your answer to see the explanation.]")
        else:
            colour = "green" if guess == quiz.answer else "orange"
            st.markdown(f":{colour}[**{quiz.reply(guess)}**] {quiz.why}")
