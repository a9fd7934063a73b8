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
    FROZEN,
    PROBES,
    REFITTED,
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
    """Return each row's part of the split (its `role`), beside its labels."""
    return with_roles(columns_as_text(result.data), result.roles)


def with_roles(columns: pd.DataFrame, roles: Array) -> pd.DataFrame:
    """Return a copy of the table, with each row's part of the split as its first column."""
    table = columns.copy()
    table.insert(0, free_name("role", table.columns), roles)
    return table


def columns_table(data: Dataset) -> pd.DataFrame:
    """Return each column's kind, its number of missing values, and its commonest values."""

    def contents(column: dict[str, Any]) -> str:
        classes = sorted(column.get("classes", {}).items(), key=lambda item: -item[1])
        if not classes:
            return f"{column['distinct']:,} different values"
        largest = ", ".join(f"{name} ({count:,})" for name, count in classes[:4])
        return f"{largest}, and {len(classes) - 4} more" if len(classes) > 4 else largest

    return pd.DataFrame(
        {"Column": name, "Kind": c["kind"], "Missing": c["missing"], "Values": contents(c)}
        for name, c in describe(data)["columns"].items()
    )


def measures(result: Result) -> list[tuple[str, str, str]]:
    """Return the name, value and explanation of each measure of how much the vectors changed."""
    audit, concept, rows = result.audit, result.audit.concepts[0], []
    fit = result.fitted
    if fit and fit.eraser.has_file:
        removed = f"{fit.eraser.rank} of {fit.eraser.dimensions}"
        help = "The eraser's rank, compared with the number of dimensions in a vector."
        rows.append(("Directions removed", removed, help))
    if audit.edit_size is not None:
        help = "The mean squared change of the vectors, as a share of their total variance."
        rows.append(("Edit size", f"{audit.edit_size:.1%}", help))
    if audit.variance_removed is not None:
        help = "The share of the vectors' total variance that erasure removed."
        rows.append(("Variance removed", f"{audit.variance_removed:z.1%}", help))
    help = "The share of each test row's 10 nearest neighbours that stay the same after erasure."
    if concept.neighbours_within_class is not None:
        help += (
            " Only rows of the same class count, because mixing the classes has to change the "
            "other neighbours."
        )
    rows.append(("Neighbours kept", f"{result.scores.neighbours_kept:.0%}", help))
    if audit.structure_kept is not None:
        help = (
            "The correlation between the rows' distances before and after erasure, in the class "
            "that changed most. It is 1 if nothing changed, and it falls when clusters merge."
        )
        rows.append(("Distances kept", f"{audit.structure_kept:z.2f}", help))
    if concept.v_measure:
        help = (
            "How well k-means clusters match the concept's classes, before and after erasure. "
            "It goes from 0 for no match to 1 for a perfect match."
        )
        rows.append(("V-measure", "{:.2f} → {:.2f}".format(*concept.v_measure), help))
    return rows


def folded(warnings: int, notes: int) -> str:
    """Return a title that counts the minor warnings and the notes, such as "3 notes"."""
    if warnings:
        return f"{counted(warnings, 'minor warning')} and {counted(notes, 'note')}"
    return counted(notes, "note")


def _gain_row(gain: Gain, concept: ConceptScores, result: Result) -> dict[str, str]:
    groups = deciding_groups(gain, Subject(concept.name, result.question.task or ""))
    mixed = "" if gain.mixed is None else f" (an even mix gives {gain.mixed:.0%})"
    return {
        "Gain": _concept_prefix(concept, result) + gain.kind.title,
        "Before": gain.show(gain.before),
        "After": gain.show(gain.after) + mixed,
        "Change": f"{gain.show(gain.low, '+')} to {gain.show(gain.high, '+')}",
        "Outcome": gain.outcome,
        "Meaning": " ".join([gain.kind.explained(), groups, *gain.remarks]).strip(),
    }


def _concept_prefix(concept: ConceptScores, result: Result) -> str:
    """Return the concept's name as a prefix for labels, if the result has several concepts."""
    return f"{concept.name}: " if len(result.scores.concepts) > 1 else ""


def gain_table(result: Result) -> pd.DataFrame:
    """List every gain that applies, with the 95% interval of its change."""
    concepts = result.scores.concepts
    return pd.DataFrame(_gain_row(gain, c, result) for c in concepts for gain in c.gains)


def _comparable_rows(result: Result) -> dict[str, tuple[str, str]]:
    """Return each score before and after erasure, under a label that says what was measured."""
    cells = {}

    def add(title: str, row: ScoreRow) -> None:
        label = f"{title}: {row.unit} (chance {row.shown_chance})"
        cells[label] = row.shown_before, row.shown_after

    for concept in result.scores.concepts:
        prefix = _concept_prefix(concept, result)
        scope = f", {concept.scope}" if concept.is_within_task else ""
        # The plain probe matches the ordinary linear probe of a result that is not within the task.
        if concept.plain:
            add(prefix + PROBES[FRESH][0], concept.plain)
        for name, row in concept.probes.items():
            if name != WITHIN_TASK:  # not comparable, as each result picks its own task class
                add(prefix + PROBES[name][0] + scope, row)
        for gain in concept.gains:
            cells[prefix + gain.kind.title] = gain.show(gain.before), gain.show(gain.after)
    if task := result.scores.task:
        add("Task", task.row)
    return cells | {label: ("", value) for label, value, _ in measures(result)}


def side_by_side(results: Mapping[str, Result]) -> pd.DataFrame:
    """Return a table with a column for the original vectors and one for each result.

    A score is listed only if every result measured it in the same way, on the same rows.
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


def _score_cells(row: dict[str, Any]) -> dict[str, str]:
    """Format one row of `Result.table` as text, under the headings that users see."""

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
    """Return every score as text, with its 95% interval.

    With several seeds, each score is the mean and the standard deviation instead. Columns that are
    empty are left out.
    """
    table = pd.DataFrame(map(_score_cells, report.table.to_dict("records")))
    if report.question.within_clusters:
        table = table.rename(columns={"From task": "From cluster"})
    return table.loc[:, (table != "").any()]


def _without_line_breaks(report: Result) -> pd.DataFrame:
    return score_table(report).map(lambda cell: " ".join(cell.split()))


def as_markdown_text(text: str) -> str:
    """Escape text so that Markdown shows it literally, on one line."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def scores_markdown(report: Result) -> str:
    table = score_table(report).map(as_markdown_text)
    return f"{table.to_markdown(index=False, disable_numparse=True)}\n"


def scores_latex(report: Result) -> str:
    """Return the table of scores as LaTeX, which needs the booktabs package."""
    return str(
        _without_line_breaks(report).map(lambda cell: cell.translate(_LATEX)).to_latex(index=False)
    )


_WEAT_SOURCES = {PAPER: "The R-LACE paper", CALISKAN: "Caliskan et al.", OWN: "Your words"}


def _association(association: Association | None) -> str:
    """Format a WEAT's effect size and p-value, or say why it could not be measured."""
    if association is None:
        return "too few words"
    p = "< 0.001" if association.p < 0.001 else f"= {association.p:.3f}"
    return f"{association.effect:+.2f} (p {p})"


def weat_table(tests: Sequence[Weat]) -> pd.DataFrame:
    """Return each word embedding association test's result before and after erasure."""
    table = pd.DataFrame(
        {
            "WEAT": test.title,
            "Source": _WEAT_SOURCES[test.form],
            "Before": _association(test.before),
            "After": _association(test.after),
            "Missing words": ", ".join(test.missing),
        }
        for test in tests
    )
    return table.loc[:, (table != "").any()]


def partner_findings(study: WordStudy) -> Iterator[str]:
    """Yield sentences on how often a word's nearest neighbour is its partner in another class."""
    for partners in study.partners:
        yield (
            f"The nearest neighbour of a {quoted(partners.name)} word is its own "
            f"{quoted(partners.other)} form for {partners.before:.0%} of the words before "
            f"erasure, and for {partners.after:.0%} after. This was measured on "
            f"{partners.words:,} held-out words."
        )


def word_findings(study: WordStudy) -> Iterator[str]:
    """Yield sentences on a study of word vectors, except for its WEATs, which have a table."""
    yield from partner_findings(study)
    if simlex := study.simlex:
        yield (
            "SimLex-999 lists how similar people find pairs of words. On "
            f"{simlex.pairs} of those pairs, the Pearson correlation between these ratings and the "
            f"vectors' cosine similarities is {simlex.pearson_before:.3f} before erasure and "
            f"{simlex.pearson_after:.3f} after. The Spearman correlation goes from "
            f"{simlex.spearman_before:.3f} to {simlex.spearman_after:.3f}."
        )
    if study.clusterings:
        scores = (
            f"{clustering.before:.2f} → {clustering.after:.2f} with {clustering.clusters} clusters"
            for clustering in study.clusterings[::2]
        )
        yield (
            "The V-measure says how well clusters of the words match the concept's classes, from 0 "
            f"to 1. Before and after erasure, it is {', '.join(scores)}."
        )


def _interval(estimate: Estimate, style: str) -> str:
    value, low, high = (format(number, style) for number in estimate)
    return "too few classes" if np.isnan(estimate.value) else f"{value} ({low} to {high})"


def classifier_title(name: str) -> str:
    """Return the name that users see for a task classifier after erasure."""
    return {FROZEN: "Not retrained", REFITTED: "Retrained"}.get(name, name)


def gap_table(audit: GapAudit, predictions: TaskPredictions) -> pd.DataFrame:
    """Return each task classifier's accuracy and its gaps between groups, with 95% intervals."""
    return pd.DataFrame(
        {
            "Classifier": classifier_title(name),
            "Accuracy": _interval(predictions.accuracies[name], ".1%"),
            "RMS gap": _interval(gaps.rms, ".3f"),
            "Change": "" if name == BEFORE else _interval(gaps.change, "+.3f"),
            "Noise": "" if np.isnan(gaps.noise) else f"{gaps.noise:.3f}",
            "Correlation": _interval(gaps.correlation, ".2f"),
        }
        for name, gaps in audit.classifiers.items()
    )
