"""The bars of a scan, as HTML that the app and the report share."""

from pathlib import Path

from erasure.display.html import render
from erasure.display.text import scan as words
from erasure.studies.scan import Scan

_WEB = Path(__file__).with_name("web")


def scan_styles() -> str:
    return (_WEB / "scan.css").read_text("utf-8")


def scan_script() -> str:
    """Return the script of the app's component, which reports clicks on the bars."""
    return (_WEB / "scan.js").read_text("utf-8")


def scan_html(
    scan: Scan, *, is_clickable: bool = False, chosen: str | None = None, may_erase: bool = False
) -> str:
    """Draw a bar for each column, which runs from chance to a perfect score.

    With `is_clickable`, each bar is a button. The bar `chosen` is marked, and with `may_erase` it
    has a button under it that erases the column.
    """
    return render(
        "scan.html",
        scan=scan,
        words=words,
        is_after=any(column.after for column in scan.columns),
        is_clickable=is_clickable,
        chosen=chosen,
        may_erase=may_erase,
    )
