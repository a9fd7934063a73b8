"""Define a concept out of words, and see which words it picks."""

from dataclasses import replace

import numpy as np
import streamlit as st

from erasure.display.figures.style import PALETTE
from erasure.errors import InputError
from erasure.metrics.words.concepts import BY_CONSTRUCTION, Sides, usual_per_side
from erasure.request.options import Words
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import question

_COLUMN, _PAIRS, _LISTS = "Column", "Pairs", "Lists"
_SHOWN_WORDS = 40


def _spaced(words: str) -> str:
    return ", ".join(word.strip() for word in words.split(","))


def _by_pairs(tab: Tab, start: Words) -> Words:
    vocabulary = tab.loaded.vocabulary
    usual = ["walk,walked", "go,went"] if vocabulary.find("she") is None else ["he,she"]
    lines = "\n".join(map(_spaced, start.pair or usual))
    typed = st.text_area("Pairs, one a line", lines, height=80, key=tab.key("typed-pairs"))
    count = st.number_input(
        "Words a side",
        value=usual_per_side(len(vocabulary.words)) if start.per_side is None else start.per_side,
        step=250,
        key=tab.key("per-side"),
        help="How many words to label at each end of the pairs' direction. The paper takes 7,500.",
    )
    return Words(tuple(typed.splitlines()) or ("",), count)


def _by_lists(tab: Tab, start: Words) -> Words:
    examples = {"One side": "good, great, lovely, ...", "The other side": "bad, awful, ugly, ..."}
    typed = [
        st.text_area(label, _spaced(words), 80, key=tab.key(label), placeholder=example)
        for (label, example), words in zip(examples.items(), [*(start.list), "", ""], strict=False)
    ]
    return Words(list=tuple(typed))


def define_concept(tab: Tab) -> Sides | None:
    """Draws the controls. Gives the sides, if words define the concept and are usable."""
    before, first = tab.request, tab.loaded.first_question
    words = before.words
    ways = [_COLUMN, _PAIRS, _LISTS] if first.concepts else [_PAIRS, _LISTS]
    was = _PAIRS if words.pair else _LISTS if words.list else ways[0]
    way = st.segmented_control(
        "Define the concept by", ways, default=was, required=True, key=tab.key("way")
    )
    drafts = tab.kept["drafts"] = {
        **tab.kept.get("drafts", {}),
        was: words if words else tab.question.concepts,
    }
    question.drop_words(tab)
    if way == _COLUMN:
        tab.ask(question=tab.question.about(drafts.get(_COLUMN, first.concepts)))
        question.choose_concepts(tab)
        return None
    words = (_by_lists if way == _LISTS else _by_pairs)(tab, drafts.get(way) or Words())
    asked = replace(tab.question, concepts=(), kinds=("auto",))
    tab.ask(question=asked, words=words)
    try:
        if words.list and not all(map(str.strip, words.list)):
            return None
        sides = tab.loaded.sides(words)
    except InputError as error:
        text.error(str(error))
        return None
    asked = replace(asked, concepts=(sides.column,))
    words = Words(**sides.options)  # in one spelling, whatever was typed
    tab.ask(question=asked, words=words)
    if words == before.words:
        tab.request = before  # the same words, with whatever roles they were given since
    return sides


def _column_sides(tab: Tab) -> dict[str, np.ndarray]:
    first = tab.question.readable_concepts(tab.data)[:1]
    return {n: np.flatnonzero(c.values == i) for c in first for i, n in enumerate(c.classes[:4])}


def show_picked(tab: Tab, sides: Sides | None) -> None:
    vocabulary = tab.loaded.vocabulary
    picked = dict(zip(sides.names, sides.rows, strict=True)) if sides else {}
    picked = picked if tab.request.words else _column_sides(tab)
    if not picked:
        text.caption("The words on each side will appear here.")
        return
    colours = dict(zip(sorted(picked), PALETTE, strict=False))  # as in the plots
    for place, (name, rows) in zip(st.columns(len(picked)), picked.items(), strict=True):
        with place.container(border=True, height="stretch"):
            text.headline(f"{name}: {len(rows):,} words")
            text.chips([vocabulary.words[row] for row in rows[:_SHOWN_WORDS]], colours[name])
            if sides and sides.pairs and len(rows) > _SHOWN_WORDS:
                text.caption("The least aligned that still count:")
                text.chips([vocabulary.words[row] for row in rows[-8:]], colours[name])
    if sides:
        text.notes([BY_CONSTRUCTION] if sides.pairs else sides.notes)
