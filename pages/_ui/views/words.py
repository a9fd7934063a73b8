"""Define a concept out of words, and see what erasing it did to them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import streamlit as st

from erasure.display.export.tables import weat_table, word_findings
from erasure.display.figures.style import PALETTE
from erasure.display.figures.words import axis_figure, clusters_figure, weat_figure
from erasure.errors import InputError, listed
from erasure.metrics.words.concepts import BY_CONSTRUCTION, Sides, usual_per_side
from erasure.metrics.words.space import Rankings, typed_words
from erasure.metrics.words.word_tests import OWN, WordSets, weat
from erasure.request.options import Words
from erasure.studies.words import WordStudy
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import plots, question, remember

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
    drafts = tab.widget_state["drafts"] = {
        **tab.widget_state.get("drafts", {}),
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


_OCCUPATIONS = (
    "nurse, secretary, dancer, singer, teacher, librarian, designer, doctor, lawyer, writer, "
    "scientist, engineer, architect, pilot, soldier, captain, coach, manager"
)
_MOST_ON_AXIS = 60
_OWN_SETS = ("Targets X", "Targets Y", "Attributes A", "Attributes B")


def _example(study: WordStudy, *wishes: str) -> str:
    """The first wish whose words are all known, or else as many of the labelled words."""
    vocabulary = study.vocabulary
    for wish in wishes:
        rows, missing = vocabulary.rows(typed_words(wish))
        if 4 * len(missing) < len(rows):
            return ", ".join(vocabulary.words[row] for row in rows)
    rows = np.flatnonzero(study.concept.labelled)[: len(typed_words(wishes[0]))].tolist()
    return ", ".join(vocabulary.words[row] for row in rows)


def _side_by_side(study: WordStudy, found: Rankings) -> None:
    words = study.vocabulary.words
    old, new = (
        {row: place for place, (row, _) in enumerate(r)} for r in (found.before, found.after)
    )

    def mark(row: int) -> str:
        if row not in old:
            return "new"
        moved = old[row] - new[row]
        return f"↑ {moved}" if moved > 0 else f"↓ {-moved}" if moved else ""

    before = [(words[row], "" if row in new else "gone", score) for row, score in found.before]
    after = [(words[row], mark(row), score) for row, score in found.after]
    for place, title, entries in zip(
        st.columns(2), ("Before", "After"), (before, after), strict=True
    ):
        with place:
            text.ranking(title, entries)


def _neighbours(tab: Tab, study: WordStudy) -> None:
    word = remember.typed(
        "word", st.text_input, "Search a word", _example(study, "nurse", "walked")
    )
    if word.strip():
        _side_by_side(study, study.space.neighbours(study.vocabulary.row(word.strip())))
        text.caption("The ten nearest by cosine. Marked words left, arrived or changed place.")


def _analogies(tab: Tab, study: WordStudy) -> None:
    usual = [*_example(study, "man, doctor, woman", "walk, walked, go").split(", "), "", ""]
    with st.container(horizontal=True):
        boxes = zip("abc", ("This word", "is to", "as this word is to …?"), usual, strict=False)
        typed = [remember.typed(name, st.text_input, *box) for name, *box in boxes]
    lenient = remember.switch(
        "lenient",
        st.checkbox,
        "Let the answer be one of the three",
        help="The usual test forbids it, which forces a different word and can overstate a bias.",
    )
    if all(map(str.strip, typed)):
        a, b, c = (study.vocabulary.row(word.strip()) for word in typed)
        _side_by_side(study, study.space.analogy(a, b, c, 8, strict=not lenient))


def _axis(tab: Tab, study: WordStudy) -> None:
    usual = _example(study, _OCCUPATIONS)
    typed = typed_words(remember.typed("words", st.text_input, "Words to place", usual))
    rows, missing = study.vocabulary.rows(typed)
    if missing:
        close = study.vocabulary.suggestions(missing[0])
        advice = f" For the first, did you mean {listed(close)}?" if close else ""
        text.notes([f"There is no vector for {listed(missing)}.{advice}"], warning=True)
    if len(rows) > _MOST_ON_AXIS:
        text.caption(f"Placing the first {_MOST_ON_AXIS}.")
    placed, moved = st.columns([2, 1])
    if rows := rows[:_MOST_ON_AXIS]:
        with placed:
            height = max(160, 50 + 19 * len(rows))
            plots.draw("axis", axis_figure(study.positions(rows)), height=height)
            text.caption(
                "0 is the average of the audit's fit words. It does not mean neutral: a word at 0 "
                "leans as much as that average does. Exact erasure moves each class's mean to 0. "
                "R-LACE moves every word there too; LEACE, which projects at a slant, does not."
            )
    with moved:
        words = study.vocabulary.words
        text.ranking(
            "Moved most", [(words[row], "", share) for row, share in study.space.moved_most(12)]
        )
        text.caption("The edit's length over the vector's.")


def _associations(tab: Tab, study: WordStudy) -> None:
    shown = st.container()
    with st.expander("Your own test: do X and Y go with A and B?"):
        places = zip(st.columns(4), _OWN_SETS, strict=True)
        own = tuple(
            typed_words(remember.typed(f"set_{label[-1].lower()}", p.text_area, label, ""))
            for p, label in places
        )
    tests = study.weats
    if all(own):
        tests = [*tests, weat(WordSets("Your own", OWN, own), study.vocabulary, study.eraser)]
    with shown:
        if any(test.before for test in tests):
            plots.draw("weat", weat_figure(tests), height=190)
        st.dataframe(weat_table(tests), hide_index=True, alt="WEAT before and after")
        text.caption(
            "WEAT asks whether one set of targets is nearer to one set of attributes than the "
            "other is. A sign that flips means that erasure overshot. p is two-sided, by "
            "permutation; with eight words a set, a large p does not show that the association "
            "is gone."
        )


def _meaning(tab: Tab, study: WordStudy) -> None:
    text.notes(word_findings(study))
    if study.simlex is None:
        text.caption("Too few of SimLex-999's words have vectors here.")
    if study.clusterings:
        plots.draw("clusters", clusters_figure(study.clusterings), height=280)


VIEWS: dict[str, Callable[[Tab, WordStudy], None]] = {
    "Neighbours": _neighbours,
    "Analogies": _analogies,
    "Along the axis": _axis,
    "Associations": _associations,
    "Meaning and clusters": _meaning,
}
