"""Results as tables, for the pages, the terminal and the files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset, describe
from erasure.display.text.gains import Subject, deciding_groups
from erasure.errors import counted, quoted
from erasure.experiment.result import Result
from erasure.io.tables.writing import columns_as_text
from erasure.metrics.gains import Gain
from erasure.metrics.gaps import GapAudit
from erasure.metrics.measurements import (
    BEFORE,
    FRESH,
    PROBES,
    WITHIN_TASK,
    Estimate,
    TaskPredictions,
    show,
)
from erasure.metrics.table import ConceptScores, ScoreRow
from erasure.metrics.words.word_tests import CALISKAN, OWN, PAPER, Association, Weat
from erasure.studies.words import WordStudy
from erasure.utils.arrays import Array
from erasure.utils.names import free_name


def rows_table(result: Result) -> pd.DataFrame:
    """Each row's role in the audit, beside its labels."""
    return with_roles(columns_as_text(result.data), result.roles)


def with_roles(columns: pd.DataFrame, roles: Array) -> pd.DataFrame:
    table = columns.copy()
    table.insert(0, free_name("role", table.columns), roles)
    return table


def columns_table(data: Dataset) -> pd.DataFrame:
    """What each column holds."""

    def contents(column: dict[str, Any]) -> str:
        classes = sorted(column.get("classes", {}).items(), key=lambda item: -item[1])
        if not classes:
            return f"{column['distinct']:,} different values"
        more = f", and {len(classes) - 4} more" if len(classes) > 4 else ""
        return ", ".join(f"{name} ({count:,})" for name, count in classes[:4]) + more

    return pd.DataFrame(
        {"Column": name, "Kind": c["kind"], "Missing": c["missing"], "Holds": contents(c)}
        for name, c in describe(data)["columns"].items()
    )


def measures(result: Result) -> list[tuple[str, str, str]]:
    """The cost of the edit: each figure's name, value and meaning."""
    audit, concept, found = result.audit, result.audit.concepts[0], []
    if (fit := result.fitted) and fit.eraser.has_file:
        removed = f"{fit.eraser.rank} of {fit.eraser.dimensions}"
        found.append(("Directions removed", removed, "The eraser's rank."))
    if audit.edit_size is not None:
        help = "The squared change to the vectors, over their total variance."
        found.append(("Edit size", f"{audit.edit_size:.1%}", help))
    if audit.variance_removed is not None:
        help = "The share of the vectors' total variance that is gone."
        found.append(("Variance removed", f"{audit.variance_removed:z.1%}", help))
    help = "The share of each test row's 10 nearest neighbours that are still its nearest."
    if concept.neighbours_within_class is not None:
        help += " Only rows of the same class count, since mixing the classes must change the rest."
    found.append(("Neighbours", f"{result.scores.neighbours_kept:.0%}", help))
    if audit.structure_kept is not None:
        help = (
            "The correlation between the rows' distances before and after, in the class that "
            "changed most. It falls when whole clusters merge."
        )
        found.append(("Distances", f"{audit.structure_kept:z.2f}", help))
    if concept.v_measure:
        help = "How well k-means clusters match the concept's classes, from 0 to 1."
        found.append(("V-measure", "{:.2f} → {:.2f}".format(*concept.v_measure), help))
    return found


def folded(warnings: int, notes: int) -> str:
    """The title of a fold."""
    return " and ".join(
        [counted(warnings, "more warning")] * bool(warnings) + [counted(notes, "note")]
    )


def _gain_row(gain: Gain, concept: ConceptScores, result: Result) -> dict[str, str]:
    groups = deciding_groups(gain, Subject(concept.name, result.question.task or ""))
    mixed = "" if gain.mixed is None else f" (mixed: {gain.mixed:.0%})"
    return {
        "Gain": _prefix(concept, result) + gain.kind.title,
        "Before": gain.show(gain.before),
        "After": gain.show(gain.after) + mixed,
        "Change": f"{gain.show(gain.low, '+')} to {gain.show(gain.high, '+')}",
        "Outcome": gain.outcome,
        "Meaning": " ".join([gain.kind.explained(), groups, *gain.remarks]).strip(),
    }


def _prefix(concept: ConceptScores, result: Result) -> str:
    return f"{concept.name}: " if len(result.scores.concepts) > 1 else ""


def gain_table(result: Result) -> pd.DataFrame:
    """List every gain that applies, with the 95% interval of its change."""
    concepts = result.scores.concepts
    return pd.DataFrame(_gain_row(gain, c, result) for c in concepts for gain in c.gains)


def _comparable_rows(result: Result) -> dict[str, tuple[str, str]]:
    """Return each figure before and after, under a label that says exactly what was measured."""
    cells = {}

    def add(title: str, row: ScoreRow) -> None:
        label = f"{title}: {row.unit} (chance {row.shown_chance})"
        cells[label] = row.shown_before, row.shown_after

    for concept in result.scores.concepts:
        prefix = _prefix(concept, result)
        scope = ", within the task" if concept.is_within_task else ""
        if concept.plain:  # which is the fresh-rows probe of a result that is not within the task
            add(prefix + PROBES[FRESH][0], concept.plain)
        for name, row in concept.probes.items():
            if name != WITHIN_TASK:  # each result picks its own class of the task
                add(prefix + PROBES[name][0] + scope, row)
        for gain in concept.gains:
            cells[prefix + gain.kind.title] = gain.show(gain.before), gain.show(gain.after)
    if task := result.scores.task:
        add("Task", task.row)
    return cells | {label: ("", value) for label, value, _ in measures(result)}


def side_by_side(results: Mapping[str, Result]) -> pd.DataFrame:
    """Return a column for the original vectors and one for each result.

    A figure is listed only if every result measured it in the same way, on the same rows.
    """
    cells = {title: _comparable_rows(result) for title, result in results.items()}
    first = next(iter(cells.values()))
    return pd.DataFrame(
        {"": label, "Nothing erased": before, **{title: c[label][1] for title, c in cells.items()}}
        for label, (before, _) in first.items()
        if all(label in others for others in cells.values())
    )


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
        "Scope": row.get("scope", ""),
        "Before": score("before"),
        "After": score("after"),
        "Chance": shown("chance"),
        "From task": shown("from_task"),
        "Balanced": both("balanced", ".0%"),
        "AUC": both("auc", ".2f"),
        "Rank correlation": both("correlation", ".2f"),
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


_FORMS = {PAPER: "The paper's", CALISKAN: "Caliskan's", OWN: "Yours"}


def _association(found: Association | None) -> str:
    if found is None:
        return "too few words"
    p = "< 0.001" if found.p < 0.001 else f"= {found.p:.3f}"
    return f"{found.effect:+.2f} (p {p})"


def weat_table(tests: Sequence[Weat]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "WEAT": test.title,
            "Form": _FORMS[test.form],
            "Before": _association(test.before),
            "After": _association(test.after),
            "Missing words": ", ".join(test.missing),
        }
        for test in tests
    )
    return table.loc[:, (table != "").any()]


def partner_findings(study: WordStudy) -> Iterator[str]:
    for found in study.partners:
        yield (
            f"The nearest neighbour of a {quoted(found.name)} word is its own "
            f"{quoted(found.other)} form for {found.before:.0%} of {found.words:,} held-out "
            f"words before, and {found.after:.0%} after."
        )


def word_findings(study: WordStudy) -> Iterator[str]:
    """All but the association tests."""
    yield from partner_findings(study)
    if simlex := study.simlex:
        yield (
            f"On {simlex.pairs} of SimLex-999's pairs, cosines correlate with people's ratings at "
            f"{simlex.pearson_before:.3f} before and {simlex.pearson_after:.3f} after (Pearson; "
            f"Spearman: {simlex.spearman_before:.3f} and {simlex.spearman_after:.3f})."
        )
    if study.clusterings:
        scores = (f"{c.before:.2f} → {c.after:.2f} at {c.clusters}" for c in study.clusterings[::2])
        yield f"V-measure, by the number of clusters: {', '.join(scores)}."


def _interval(estimate: Estimate, style: str) -> str:
    value, low, high = (format(number, style) for number in estimate)
    return "too few classes" if np.isnan(estimate.value) else f"{value} ({low} to {high})"


def gap_table(audit: GapAudit, predictions: TaskPredictions) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Classifier": name,
            "Accuracy": _interval(predictions.accuracies[name], ".1%"),
            "RMS gap": _interval(gaps.rms, ".3f"),
            "Change": "" if name == BEFORE else _interval(gaps.change, "+.3f"),
            "Noise": "" if np.isnan(gaps.noise) else f"{gaps.noise:.3f}",
            "Correlation": _interval(gaps.correlation, ".2f"),
        }
        for name, gaps in audit.classifiers.items()
    )
