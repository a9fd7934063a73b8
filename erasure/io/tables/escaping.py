"""Apostrophes that keep text as text in a spreadsheet cell. Reading takes them off again."""

import re

# Both allow for apostrophes already there, so that unescaping undoes exactly one escape.
_FORMULA = re.compile(r"'*[=+\-@]")
_PADDED = re.compile(r"'*\s.*|.*\s'*", re.DOTALL)
# The Embedding Projector knows no quoting, so tabs and line ends are written as their pictures.
TO_PICTURES = str.maketrans("\t\n\r", "\u2409\u240a\u240d")
_FROM_PICTURES = str.maketrans("\u2409\u240a\u240d", "\t\n\r")


def escape(text: str) -> str:
    if _PADDED.fullmatch(text):
        return f"'{text}'"
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    cell = cell.translate(_FROM_PICTURES)
    if not cell.startswith("'"):
        return cell
    if cell.endswith("'") and _PADDED.fullmatch(cell[1:-1]):
        return cell[1:-1]
    return cell[1:] if _FORMULA.match(cell, 1) else cell
