"""Define a concept out of words, see which words it picks, and erase it."""

from dataclasses import replace

import numpy as np
import streamlit as st

from erasure.display.figures.style import PALETTE
from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.metrics.words.concepts import (
    BY_CONSTRUCTION,
    Sides,
    sides_by_lists,
    sides_by_pairs,
    usual_per_side,
)
from erasure.metrics.words.vocabulary import Vocabulary
from pages._ui.session import text
from pages._ui.session.erase_job import FULL_SPEED
from pages._ui.session.state import Workspace
from pages._ui.widgets import question
from pages._ui.widgets.live import start_erasing

_COLUMN, _PAIRS, _LISTS = "Column", "Pairs", "Lists"
_SHOWN_WORDS = 40


def _by_pairs(workspace: Workspace, vocabulary: Vocabulary) -> Sides:
    past = "walk, walked\ngo, went" if vocabulary.find("she") is None else "he, she"
    typed = workspace.remember(st.text_area, "Pairs, one a line", past, height=80)
    count = workspace.remember(
        st.number_input,
        "Words a side",
        usual_per_side(len(vocabulary.words)),
        step=250,
        help="How many words to label at each end of the pairs' direction. The paper takes 7,500.",
    )
    lines = [line for line in typed.splitlines() if line.strip()]
    return workspace.memo("sides", (lines, count), lambda: sides_by_pairs(vocabulary, lines, count))


def _by_lists(workspace: Workspace, vocabulary: Vocabulary) -> Sides | None:
    examples = {"One side": "good, great, lovely, ...", "The other side": "bad, awful, ugly, ..."}
    typed = [
        workspace.remember(st.text_area, label, "", height=80, placeholder=example)
        for label, example in examples.items()
    ]
    return sides_by_lists(vocabulary, typed) if all(map(str.strip, typed)) else None


def define_concept(workspace: Workspace, vocabulary: Vocabulary) -> Sides | None:
    """Draws the controls and the Erase button. Gives the sides, unless a column is the concept."""
    ways = [_COLUMN, _PAIRS, _LISTS] if question.candidates(workspace) else [_PAIRS, _LISTS]
    way = workspace.remember_choice("Define the concept by", ways)
    sides = None
    try:
        if way == _COLUMN:
            question.choose_concepts(workspace)
        else:
            sides = (_by_pairs if way == _PAIRS else _by_lists)(workspace, vocabulary)
    except InputError as error:
        text.error(str(error))
    ready = way == _COLUMN or sides is not None
    if st.button(
        "Erase", type="primary", icon=":material/ink_eraser:", width="stretch", disabled=not ready
    ):
        if sides:
            asked = Question(
                (sides.column,), group=workspace.question.group, pairs=sides.pairs_column
            )
            workspace.relabel(
                sides.added_to(workspace.data), replace(asked, seed=workspace.question.seed)
            )
        start_erasing(workspace, FULL_SPEED)
        st.rerun()
    return sides


def _column_sides(workspace: Workspace) -> dict[str, np.ndarray]:
    first = workspace.question.readable_concepts(workspace.data)[:1]
    return {n: np.flatnonzero(c.values == i) for c in first for i, n in enumerate(c.classes[:4])}


def show_picked(workspace: Workspace, vocabulary: Vocabulary, sides: Sides | None) -> None:
    is_column = workspace.kept.get("Define the concept by") == _COLUMN
    picked = dict(zip(sides.names, sides.rows, strict=True)) if sides else {}
    picked = _column_sides(workspace) if is_column else picked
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
