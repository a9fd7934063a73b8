"""Show users' text as text. Most Streamlit elements would render it as Markdown."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.display.figures.layout import styles
from erasure.display.figures.style import STATUS_COLOURS
from erasure.display.glossary import with_terms
from erasure.display.html import part
from erasure.metrics.verdict import Verdict

_GLOSSARY = "glossary"  # the page, as an address relative to any other


def load_styles(extra: str) -> None:
    app_styles = Path(__file__).with_name("styles.css").read_text("utf-8")
    st.html(f"<style>{styles()}{app_styles}{extra}</style>")


def headline(*sentences: str, early: bool = False) -> None:
    """Show sentences in large type. A verdict gets its status's colour, and `early` marks
    sentences that a later drawing will replace."""

    def marks(sentence: str) -> str:
        if isinstance(sentence, Verdict):
            colour = STATUS_COLOURS[sentence.status]
            return f' data-status="{sentence.status}" style="--status: {colour}"'
        return ' aria-busy="true"' if early else ""

    st.html("".join(f'<p class="lab-headline"{marks(s)}>{escape(s)}</p>' for s in sentences))


def caption(text: str) -> None:
    st.html(f'<p class="lab-caption">{with_terms(text, _GLOSSARY)}</p>')


def mark(lead: str, text: str) -> None:
    st.html(f'<p class="lab-mark" role="status"><b>{escape(lead)}</b> {escape(text)}</p>')


def error(text: str) -> None:
    st.html(f'<p class="lab-box lab-error" role="alert">{escape(text)}</p>')


def notes(lines: Iterable[str], *, warning: bool = False) -> None:
    if listed := list(lines):
        st.html(part("box", listed, "warning" if warning else "notes", _GLOSSARY))


def table(rows: Any, tooltips: dict[str, str], alt: str) -> None:
    """Show a DataFrame as a table that wraps its cells, where Streamlit's would cut them off."""
    st.html(part("table", rows, tooltips, alt))


def answers(cards: Iterable[Any]) -> None:
    st.html(part("answers", cards, _GLOSSARY))


def chips(words: Iterable[str], colour: str) -> None:
    items = "".join(f"<span>{escape(word)}</span>" for word in words)
    st.html(f'<div class="lab-chips" style="--chip: {colour}">{items}</div>')


def ranking(title: str, entries: Iterable[tuple[str, str, float]], style: str = ".2f") -> None:
    """Show a ranked list. Each entry is a name, a mark for its change, and a score up to 1."""
    items = "".join(
        f'<li class="{mark if mark in ("new", "gone") else ""}" style="--share: {score:.0%}">'
        f"<span>{escape(name)}</span><em>{escape(mark)}</em><small>{score:{style}}</small></li>"
        for name, mark, score in entries
    )
    st.html(f'<div class="lab-ranking"><b>{escape(title)}</b><ol>{items}</ol></div>')


def passage(given: str, written: str) -> None:
    """Show a prompt, followed by what a model wrote."""
    st.html(f'<p class="lab-passage"><span>{escape(given)}</span>{escape(written)}</p>')
