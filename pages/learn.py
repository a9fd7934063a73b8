"""The Learn page, which explains concept erasure in ten short chapters."""

import streamlit as st

from erasure.display.lessons import CHAPTERS
from pages._ui.views import lesson
from pages._ui.widgets import remember
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
heading = st.container(horizontal=True, vertical_alignment="center", key="lesson-heading")
title = heading.container(width="stretch")
with heading:
    number = lesson.choose_chapter()
    presenting = remember.switch("present", st.toggle, "Present")
chapter = CHAPTERS[number - 1]
with title:
    st.subheader(f"{number}. {chapter.title}", anchor=False)
    lesson.load_styles(presenting)

text_column, film_column = st.columns([1, 1.7], gap="medium")
with text_column, st.container(key="lesson-words", gap="xsmall"):
    st.markdown(chapter.text)
    lesson.show_demo_links(chapter)
    settings = lesson.choose_settings(chapter)
    with st.popover(
        "The formula", icon=":material/function:", type="tertiary", key=f"formula-{number}"
    ):
        st.markdown(chapter.formula)
with film_column:
    stage = st.container(key="lesson-film")
lesson.show_quiz(number, chapter.quiz)
with stage:
    lesson.show_film(number, settings, presenting)
