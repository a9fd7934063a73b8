"""Labels inside file names, such as the age and gender in 25_0_3_x.jpg."""

import re

import pandas as pd
import pyarrow as pa

from erasure.errors import InputError, counted, listed, quoted
from erasure.io.tables.cells import label_column, parse_numbers

_EXAMPLE = "as in '{age}_{gender}_*'"
_MOST_STARS = 3  # each multiplies the ways to try
_LONGEST_NAME = 255
_SNIFFED_ROWS = 200


def _compiled(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """A field ends where the pattern's next character first occurs."""
    pieces = re.split(r"\{([^{}]+)\}", re.sub(r"\*+", "*", pattern))
    texts, fields = pieces[::2], [field.strip() for field in pieces[1::2]]
    problems = {
        "names no column in braces": not fields,
        "has a stray brace": any(brace in text for text in texts for brace in "{}"),
        "names a column twice": len(set(fields)) < len(fields),
        "has nothing between two fields": not all(text.strip("*") for text in texts[1:-1]),
        f"has over {_MOST_STARS} stars": "".join(texts).count("*") > _MOST_STARS,
    }
    for problem in filter(problems.get, problems):
        raise InputError(f"The name pattern {quoted(pattern)} {problem}. Write it {_EXAMPLE}.")

    def literal(text: str) -> str:
        return "[^/]*?".join(map(re.escape, text.split("*")))

    def field(after: str) -> str:
        return f"([^/{re.escape(after.lstrip('*')[:1])}]++)" if after.strip("*") else "([^/]+?)"

    parts = literal(texts[0]) + "".join(field(text) + literal(text) for text in texts[1:])
    return re.compile(rf"(?:.*/)?{parts}(?:\.[A-Za-z]\w{{1,4}})?"), fields


def with_name_labels(columns: pd.DataFrame, pattern: str, notes: list[str]) -> pd.DataFrame:
    """From the column of names that the pattern fits best."""
    expression, fields = _compiled(pattern)

    def parsed(names: pd.Series) -> list[re.Match[str] | None]:
        paths = names.fillna("").str.replace("\\", "/").str[-_LONGEST_NAME:]
        return [expression.fullmatch(path) for path in paths]

    texts = [name for name in columns if pd.api.types.is_string_dtype(columns[name])]
    step = 1 + len(columns) // _SNIFFED_ROWS
    fits = {name: sum(map(bool, parsed(columns[name][::step]))) for name in texts}
    if not any(fits.values()):
        first = next((f", such as {quoted(columns[name].iloc[0])}" for name in texts), "")
        raise InputError(
            f"The name pattern {quoted(pattern)} fits none of the names{first}. Put each label's "
            f"column in braces and a star for the rest, {_EXAMPLE}."
        )
    source = max(fits, key=fits.__getitem__)
    for name in set(fields) & set(columns):
        raise InputError(f"There is a column {quoted(name)} already. Rename it in the pattern.")
    found = parsed(columns[source])
    note = (
        f"Took {listed(fields)} from the names in {quoted(source)}: {sum(map(bool, found)):,} of "
        f"{counted(len(found), 'name')} fit."
    )
    if others := [str(n) for n, match in zip(columns[source], found, strict=True) if not match]:
        note += f" The others are unlabelled: {listed(others, 20)}."
    notes.append(note)
    added = {}
    for place, name in enumerate(fields, start=1):
        values = [match[place] if match else "" for match in found]
        # In a name, 07 is the number 7.
        cells = pa.array([re.sub(r"^0+(?=\d{1,15}$)", "", value) for value in values], pa.string())
        added[name] = label_column(name, cells, parse_numbers(cells), notes).set_axis(columns.index)
    return columns.assign(**added)
