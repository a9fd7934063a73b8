"""HTML from templates that escape every value. The pages and the files share its parts."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from erasure.display.glossary import TERMS, with_terms

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("export") / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


_TEMPLATES.filters["with_terms"] = with_terms
_TEMPLATES.globals["terms"] = TERMS


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def part(name: str, *given: Any) -> str:
    """Render one of the macros in parts.html."""
    return str(getattr(_TEMPLATES.get_template("parts.html").module, name)(*given))
