"""The table of scores as people read it, and as Markdown and LaTeX."""

import re
from typing import Any

import pandas as pd

from erasure.experiment.result import Result
from erasure.metrics.measurements import show

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#!]")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
    | {"→": r"$\rightarrow$", "±": r"$\pm$"}
)


def _as_text(row: dict[str, Any]) -> dict[str, str]:
    def shown(name: str) -> str:
        return "" if pd.isna(row.get(name)) else show(row[name], row["metric"], 1)

    def score(when: str) -> str:
        if f"{when}_sd" in row:
            return f"{shown(when)} ± {shown(f'{when}_sd').rstrip('%')}".removesuffix(" ± ")
        return f"{shown(when)} ({shown(f'{when}_low').rstrip('%')} to {shown(f'{when}_high')})"

    def both(name: str, style: str) -> str:
        old, new = row.get(f"{name}_before"), row.get(f"{name}_after")
        return "" if pd.isna(old) or pd.isna(new) else f"{old:{style}} → {new:{style}}"

    return {
        "Column": row["column"],
        "Probe": row["probe"],
        "Before": score("before"),
        "After": score("after"),
        "Chance": shown("chance"),
        "From task": shown("from_task"),
        "Balanced": both("balanced", ".0%"),
        "AUC": both("auc", ".2f"),
        "Log-loss": both("log_loss", ".2f"),
        "Entropy": "" if pd.isna(row.get("entropy")) else f"{row['entropy']:.2f}",
    }


def score_table(report: Result) -> pd.DataFrame:
    """With intervals; or over several seeds, as the mean and standard deviation."""
    table = pd.DataFrame(map(_as_text, report.table.to_dict("records")))
    return table.loc[:, (table != "").any()]


def _on_one_line(report: Result) -> pd.DataFrame:
    return score_table(report).map(lambda cell: " ".join(cell.split()))


def as_markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def scores_markdown(report: Result) -> str:
    table = score_table(report).map(as_markdown_text)
    return f"{table.to_markdown(index=False, disable_numparse=True)}\n"


def scores_latex(report: Result) -> str:
    """For the booktabs package."""
    return str(_on_one_line(report).map(lambda cell: cell.translate(_LATEX)).to_latex(index=False))
