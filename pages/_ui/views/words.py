"""The Words page's controls for defining a concept, and its views of the erased vectors."""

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
_WAY_LABELS = {_COLUMN: "Column", _PAIRS: "Word pairs", _LISTS: "Word lists"}
_SHOWN_WORDS = 40


def _spaced(words: str) -> str:
    return ", ".join(word.strip() for word in words.split(","))


def _by_pairs(tab: Tab, start: Words) -> Words:
    """Ask for pairs of words that define the concept, such as "he, she"."""
    vocabulary = tab.loaded.vocabulary
    default_pairs = ["walk,walked", "go,went"] if vocabulary.find("she") is None else ["he,she"]
    lines = "\n".join(map(_spaced, start.pair or default_pairs))
    typed = st.text_area("Pairs, one a line", lines, height=80, key=tab.key("typed-pairs"))
    count = st.number_input(
        "Words per side",
        value=usual_per_side(len(vocabulary.words)) if start.per_side is None else start.per_side,
        step=250,
        key=tab.key("per-side"),
        help="The pairs define a direction, such as from “he” to “she”. This many words at each "
        "end of that direction become the two classes. The R-LACE paper uses 7,500.",
    )
    return Words(tuple(typed.splitlines()) or ("",), count)


def _by_lists(tab: Tab, start: Words) -> Words:
    """Ask for two lists of words, one for each class of the concept."""
    examples = {"One side": "good, great, lovely, ...", "The other side": "bad, awful, ugly, ..."}
    typed = [
        st.text_area(label, _spaced(words), 80, key=tab.key(label), placeholder=example)
        for (label, example), words in zip(examples.items(), [*(start.list), "", ""], strict=False)
    ]
    return Words(list=tuple(typed))


def define_concept(tab: Tab) -> Sides | None:
    """Draw the controls that define the concept by a column, by pairs or by lists.

    Return the words of the two classes. Return None if a column defines the concept, or if the
    typed words cannot be used.
    """
    previous_request, default_question = tab.request, tab.loaded.first_question
    words = previous_request.words
    ways = [_COLUMN, _PAIRS, _LISTS] if default_question.concepts else [_PAIRS, _LISTS]
    previous_way = _PAIRS if words.pair else _LISTS if words.list else ways[0]
    way = st.segmented_control(
        "Get the concept's labels from",
        ways,
        default=previous_way,
        required=True,
        format_func=_WAY_LABELS.__getitem__,
        key=tab.key("way"),
        help="The eraser learns from words that are labelled with the concept. The labels can "
        "come from a column of the data, from word pairs that you type, such as “he, she”, or "
        "from two lists that you type, one for each class.",
    )
    drafts = tab.widget_state["drafts"] = {
        **tab.widget_state.get("drafts", {}),
        previous_way: words if words else tab.question.concepts,
    }
    question.drop_words(tab)
    if way == _COLUMN:
        tab.ask(question=tab.question.about(drafts.get(_COLUMN, default_question.concepts)))
        question.choose_concepts(tab)
        return None
    words = (_by_lists if way == _LISTS else _by_pairs)(tab, drafts.get(way) or Words())
    new_question = replace(tab.question, concepts=(), kinds=("auto",))
    tab.ask(question=new_question, words=words)
    try:
        if words.list and not all(map(str.strip, words.list)):
            return None
        sides = tab.loaded.sides(words)
    except InputError as error:
        text.error(str(error))
        return None
    new_question = replace(new_question, concepts=(sides.column,))
    words = Words(**sides.options)  # normalised, so that equal words make equal requests
    tab.ask(question=new_question, words=words)
    if words == previous_request.words:
        # The words are unchanged, so keep the other columns that have been chosen since.
        tab.request = previous_request
    return sides


def _column_sides(tab: Tab) -> dict[str, np.ndarray]:
    """Return the rows of each of the first concept's first four classes, by class name."""
    first = tab.question.readable_concepts(tab.data)[:1]
    return {n: np.flatnonzero(c.values == i) for c in first for i, n in enumerate(c.classes[:4])}


def show_picked(tab: Tab, sides: Sides | None) -> None:
    """Show some of the words in each class of the concept."""
    vocabulary = tab.loaded.vocabulary
    picked = dict(zip(sides.names, sides.rows, strict=True)) if sides else {}
    picked = picked if tab.request.words else _column_sides(tab)
    if not picked:
        text.caption("The words of each class will appear here once you define the concept.")
        return
    colours = dict(zip(sorted(picked), PALETTE, strict=False))  # as in the plots
    for column, (name, rows) in zip(st.columns(len(picked)), picked.items(), strict=True):
        with column.container(border=True, height="stretch"):
            text.headline(f"{name}: {len(rows):,} words")
            text.chips([vocabulary.words[row] for row in rows[:_SHOWN_WORDS]], colours[name])
            if sides and sides.pairs and len(rows) > _SHOWN_WORDS:
                text.caption("The weakest matches that are still in this class:")
                text.chips([vocabulary.words[row] for row in rows[-8:]], colours[name])
    if sides:
        text.notes([BY_CONSTRUCTION] if sides.pairs else sides.notes)


_OCCUPATIONS = (
    "nurse, secretary, dancer, singer, teacher, librarian, designer, doctor, lawyer, writer, "
    "scientist, engineer, architect, pilot, soldier, captain, coach, manager"
)
_MOST_ON_AXIS = 60
_OWN_SETS = ("Targets X", "Targets Y", "Attributes A", "Attributes B")


def _example(study: WordStudy, *candidates: str) -> str:
    """Return example words for a text box, separated by commas.

    They are the known words of the first candidate list whose words nearly all have vectors. If
    there is no such list, they are labelled words, as many as the first candidate has.
    """
    vocabulary = study.vocabulary
    for candidate in candidates:
        rows, missing = vocabulary.rows(typed_words(candidate))
        if 4 * len(missing) < len(rows):
            return ", ".join(vocabulary.words[row] for row in rows)
    rows = np.flatnonzero(study.concept.labelled)[: len(typed_words(candidates[0]))].tolist()
    return ", ".join(vocabulary.words[row] for row in rows)


def _side_by_side(study: WordStudy, rankings: Rankings) -> None:
    """Show a ranking of words before and after erasure, and mark what changed."""
    words = study.vocabulary.words
    old, new = (
        {row: place for place, (row, _) in enumerate(r)} for r in (rankings.before, rankings.after)
    )

    def mark(row: int) -> str:
        if row not in old:
            return "new"
        moved = old[row] - new[row]
        return f"↑ {moved}" if moved > 0 else f"↓ {-moved}" if moved else ""

    before = [(words[row], "" if row in new else "gone", score) for row, score in rankings.before]
    after = [(words[row], mark(row), score) for row, score in rankings.after]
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
        text.caption(
            "These are the word's 10 nearest neighbours, by cosine similarity. The marks show "
            "which words left the list, joined it, or moved up or down after erasure."
        )


def _analogies(tab: Tab, study: WordStudy) -> None:
    """Ask for an analogy, and show its best answers before and after erasure."""
    defaults = [*_example(study, "man, doctor, woman", "walk, walked, go").split(", "), "", ""]
    with st.container(horizontal=True):
        boxes = zip("abc", ("This word", "is to", "as this word is to …?"), defaults, strict=False)
        typed = [remember.typed(name, st.text_input, *box) for name, *box in boxes]
    lenient = remember.switch(
        "lenient",
        st.checkbox,
        "Let the answer be one of the three words above",
        help="The usual analogy test never answers with one of the three given words. That forces "
        "a different word, which can make a bias look larger than it is.",
    )
    if all(map(str.strip, typed)):
        a, b, c = (study.vocabulary.row(word.strip()) for word in typed)
        _side_by_side(study, study.space.analogy(a, b, c, 8, strict=not lenient))


def _axis(tab: Tab, study: WordStudy) -> None:
    """Plot words along the concept's direction, and list the words that erasure moved most."""
    default_words = _example(study, _OCCUPATIONS)
    typed = typed_words(remember.typed("words", st.text_input, "Words to place", default_words))
    rows, missing = study.vocabulary.rows(typed)
    if missing:
        suggestions = study.vocabulary.suggestions(missing[0])
        advice = f" For the first word, did you mean {listed(suggestions)}?" if suggestions else ""
        text.notes([f"There is no vector for {listed(missing)}.{advice}"], warning=True)
    if len(rows) > _MOST_ON_AXIS:
        text.caption(f"Only the first {_MOST_ON_AXIS} words are plotted.")
    placed, moved = st.columns([2, 1])
    if rows := rows[:_MOST_ON_AXIS]:
        with placed:
            height = max(160, 50 + 19 * len(rows))
            plots.draw("axis", axis_figure(study.positions(rows)), height=height)
            text.caption(
                "The axis is the concept's direction, and 0 is the average of the eraser's "
                "training words. 0 does not mean neutral: a word at 0 leans to one side as much as "
                "that average does. Exact erasure moves the mean of each class to 0. R-LACE also "
                "moves every single word to 0. LEACE does not, because its projection is not at "
                "right angles."
            )
    with moved:
        words = study.vocabulary.words
        text.ranking(
            "Moved most", [(words[row], "", share) for row, share in study.space.moved_most(12)]
        )
        text.caption("Each number is the length of the edit, divided by the length of the vector.")


def _associations(tab: Tab, study: WordStudy) -> None:
    """Show the standard WEAT tests before and after erasure, and let the user add a test."""
    shown = st.container()
    with st.expander("Your own test: are the words X closer to A, and the words Y closer to B?"):
        columns = zip(st.columns(4), _OWN_SETS, strict=True)
        typed_sets = tuple(
            typed_words(remember.typed(f"set_{label[-1].lower()}", column.text_area, label, ""))
            for column, label in columns
        )
    tests = study.weats
    if all(typed_sets):
        tests = [
            *tests,
            weat(WordSets("Your own", OWN, typed_sets), study.vocabulary, study.eraser),
        ]
    with shown:
        if any(test.before for test in tests):
            plots.draw("weat", weat_figure(tests), height=190)
        st.dataframe(weat_table(tests), hide_index=True, alt="WEAT before and after")
        text.caption(
            "WEAT, the word embedding association test, compares two sets of target words, such as "
            "career and family words. It asks whether one set is closer than the other to a set of "
            "attribute words, such as male terms. If the effect changes sign, erasure has reversed "
            "the association. The p-value comes from a two-sided permutation test. With only eight "
            "words in a set, a large p-value does not show that the association is gone."
        )


def _meaning(tab: Tab, study: WordStudy) -> None:
    """Show whether the vectors keep their meaning, and whether they still cluster by concept."""
    text.notes(word_findings(study))
    if study.simlex is None:
        text.caption(
            "Agreement with people's ratings of word similarity (SimLex-999) cannot be measured, "
            "because too few of the rated words have vectors in this data."
        )
    if study.clusterings:
        plots.draw("clusters", clusters_figure(study.clusterings), height=280)


VIEWS: dict[str, Callable[[Tab, WordStudy], None]] = {
    "Neighbours": _neighbours,
    "Analogies": _analogies,
    "Along the axis": _axis,
    "Associations": _associations,
    "Meaning and clusters": _meaning,
}
