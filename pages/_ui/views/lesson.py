"""The Learn page's parts. The URL holds the chapter, its settings and the slider."""

from pathlib import Path

import streamlit as st

from erasure.display.lessons import CHAPTERS
from erasure.display.lessons.chapter import Chapter, Quiz
from pages._ui.session.jobs import warm_up
from pages._ui.widgets import plots

_NUMBERS = range(1, len(CHAPTERS) + 1)
_LAST_CHAPTER = "last_chapter"
_SETTINGS = {name for chapter in CHAPTERS for name in chapter.settings}
_DEMOS = (
    ("Erase gender from words", "erase", "words"),
    ("Erase the site from reviews", "erase", "reviews"),
    ("Erase a smile from faces", "images", "faces"),
)


def load_styles(presenting: bool) -> None:
    names = ["lesson.css", "presenting.css"] if presenting else ["lesson.css"]
    sheets = (Path(__file__).with_name(name).read_text("utf-8") for name in names)
    st.html(f"<style>{''.join(sheets)}</style>")


def _linked_chapter() -> int:
    typed = st.query_params.get("chapter")
    if typed is None and (last := st.session_state.get(_LAST_CHAPTER)) not in (None, 1):
        st.query_params["chapter"] = typed = str(last)  # back from another page
    number = next((number for number in _NUMBERS if str(number) == typed), 1)
    st.session_state[_LAST_CHAPTER] = number
    return number


def _open_chapter(number: int) -> None:
    for name in {"at", *_SETTINGS} & set(st.query_params):
        del st.query_params[name]
    st.query_params["chapter"] = str(number)


def choose_chapter() -> int:
    number = _linked_chapter()
    with st.container(horizontal=True, gap="xxsmall", width="content", key="lesson-chapters"):
        for other, chapter in zip(_NUMBERS, CHAPTERS, strict=True):
            st.button(
                str(other),
                type="primary" if other == number else "secondary",
                key=f"chapter-{other}",
                help=chapter.title,
                on_click=_open_chapter,
                args=(other,),
            )
        # A presenter's remote sends these keys.
        for label, key, other in (("Back", "PageUp", number - 1), ("Next", "PageDown", number + 1)):
            st.button(
                label,
                shortcut=key,
                disabled=other not in _NUMBERS,
                on_click=_open_chapter,
                args=(other,),
            )
    return number


def _slug(option: str) -> str:
    return option.lower().replace(" ", "-")


def _keep_setting(name: str, key: str) -> None:
    st.query_params[name] = _slug(st.session_state[key])


def choose_settings(chapter: Chapter) -> dict[str, str]:
    chosen = {}
    for name, options in chapter.settings.items():
        key, linked = f"{chapter.module}-{name}", _slug(st.query_params.get(name, ""))
        chosen[name] = next((o for o in options if _slug(o) == linked), options[0])
        st.session_state[key] = chosen[name]
        st.segmented_control(
            name.capitalize(),
            options,
            required=True,
            key=key,
            on_change=_keep_setting,
            args=(name, key),
            width="stretch",
        )
    return chosen


@st.cache_resource(max_entries=64, show_spinner="Working out the pictures")
def _film(number: int, settings: dict[str, str]) -> str:
    warm_up().join()
    return CHAPTERS[number - 1].film(**settings).describe()


def show_film(number: int, settings: dict[str, str], large: bool) -> None:
    spec, at = _film(number, settings), st.query_params.get("at", "")
    plots.show_film(f"film-{number}", spec, at, large, lambda at: st.query_params.update(at=at))


def show_demo_links() -> None:
    for label, page, demo in _DEMOS:
        link = {"demo": demo, "erased": "1"}
        st.page_link(
            f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=link
        )


def show_quiz(number: int, quiz: Quiz) -> None:
    with st.container(border=True, key="lesson-quiz", gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**Predict:** {quiz.question}", width="stretch")
            guess = st.pills(
                "Your prediction", quiz.options, key=f"quiz-{number}", label_visibility="collapsed"
            )
        if guess is None:
            st.markdown(":gray[Choose an answer to reveal it.]")
        elif guess == quiz.answer:
            st.markdown(f":green[**Right.**] {quiz.why}")
        else:
            st.markdown(f":orange[**The answer: {quiz.answer.lower()}.**] {quiz.why}")
