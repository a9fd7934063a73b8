"""Show users' text as text. Most Streamlit elements would render it as Markdown."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.display.figures.layout import styles
from erasure.display.figures.style import STATUS_COLOURS
from erasure.display.html import part
from erasure.metrics.verdict import Verdict


def load_styles(extra: str) -> None:
    own = Path(__file__).with_name("styles.css").read_text("utf-8")
    st.html(f"<style>{styles()}{own}{extra}</style>")


def headline(*sentences: str, early: bool = False) -> None:
    """An `early` one will be replaced. A verdict takes its status's colour."""

    def marks(sentence: str) -> str:
        if isinstance(sentence, Verdict):
            colour = STATUS_COLOURS[sentence.status]
            return f' data-status="{sentence.status}" style="--status: {colour}"'
        return ' aria-busy="true"' if early else ""

    st.html("".join(f'<p class="lab-headline"{marks(s)}>{escape(s)}</p>' for s in sentences))


def caption(text: str) -> None:
    st.html(f'<p class="lab-caption">{escape(text)}</p>')


def mark(lead: str, text: str) -> None:
    st.html(f'<p class="lab-mark" role="status"><b>{escape(lead)}</b> {escape(text)}</p>')


def error(text: str) -> None:
    st.html(f'<p class="lab-box lab-error" role="alert">{escape(text)}</p>')


def notes(lines: Iterable[str], *, warning: bool = False) -> None:
    if listed := list(lines):
        st.html(part("box", listed, "warning" if warning else "notes"))


def table(rows: Any, tooltips: dict[str, str], alt: str) -> None:
    """A DataFrame, which wraps where Streamlit's own would be cut off."""
    st.html(part("table", rows, tooltips, alt))


def answers(found: Iterable[Any]) -> None:
    st.html(part("answers", found))


def chips(words: Iterable[str], colour: str) -> None:
    items = "".join(f"<span>{escape(word)}</span>" for word in words)
    st.html(f'<div class="lab-chips" style="--chip: {colour}">{items}</div>')


def ranking(title: str, entries: Iterable[tuple[str, str, float]], style: str = ".2f") -> None:
    """Each entry is a name, a mark for how it changed, and a score from 0 to 1."""
    items = "".join(
        f'<li class="{mark if mark in ("new", "gone") else ""}" style="--share: {score:.0%}">'
        f"<span>{escape(name)}</span><em>{escape(mark)}</em><small>{score:{style}}</small></li>"
        for name, mark, score in entries
    )
    st.html(f'<div class="lab-ranking"><b>{escape(title)}</b><ol>{items}</ol></div>')


def passage(given: str, written: str) -> None:
    """A prompt, and how a model went on."""
    st.html(f'<p class="lab-passage"><span>{escape(given)}</span>{escape(written)}</p>')
