"""The word and fairness measures as tables of text, for the pages, the terminal and the report."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from erasure.errors import quoted
from erasure.experiment.studies.fairness import BEFORE
from erasure.experiment.studies.words import WordStudy
from erasure.metrics.gaps import Estimate, GapAudit
from erasure.metrics.words.weat import CALISKAN, OWN, PAPER, Association, Weat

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


def gap_table(audit: GapAudit) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Classifier": name,
            "Accuracy": _interval(gaps.accuracy, ".1%"),
            "RMS gap": _interval(gaps.rms, ".3f"),
            "Change": "" if name == BEFORE else _interval(gaps.change, "+.3f"),
            "Noise": "" if np.isnan(gaps.noise) else f"{gaps.noise:.3f}",
            "Correlation": _interval(gaps.correlation, ".2f"),
        }
        for name, gaps in audit.classifiers.items()
    )
