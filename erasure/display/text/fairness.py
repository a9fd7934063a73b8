"""What became of a classifier's gaps between groups, in words."""

import numpy as np

from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from erasure.metrics.measurements import BEFORE
from erasure.studies.fairness import Fairness


def gap_verdict(audit: GapAudit, classifier: str, damage: str = "") -> str:
    """Describe the gap. It is said to change only if the interval of the change excludes zero."""
    before, after = audit.classifiers[BEFORE], audit.classifiers[classifier]
    if np.isnan(before.rms.value):
        return f"No class has {LEAST_ROWS} rows on both sides, so no gap can be judged."
    change, finding = after.change, ""
    if change.low > 0:
        finding = "widens"
    elif change.high < 0:
        finding = "is smaller only because the classifier is damaged" if damage else "narrows"
    old, new = before.per_class, after.per_class  # value, low and high
    has_turned = ((old[:, 1] > 0) & (new[:, 2] < 0)) | ((old[:, 2] < 0) & (new[:, 1] > 0))
    turned = np.flatnonzero(has_turned & ~audit.is_small)
    if turned.size:
        most = turned[np.abs(new[turned, 0]).argmax()]
        reversal = (
            f"changes sign in {len(turned)} of the task's classes, such as from "
            f"{old[most, 0]:+.2f} to {new[most, 0]:+.2f}"
        )
        finding = f"{reversal}, and {finding}" if finding else reversal
    return (
        f"The gap {finding or 'shows no clear change'}: its RMS goes from {before.rms.value:.3f} "
        f"to {after.rms.value:.3f} (95% interval of the change: {change.low:+.3f} to "
        f"{change.high:+.3f}). {damage}"
    ).strip()


def fairness_verdict(fairness: Fairness, audit: GapAudit, classifier: str) -> str:
    """Say what became of the gap, and then of the accuracy."""
    before, after = (fairness.predictions.accuracies[name].value for name in (BEFORE, classifier))
    seed = " with the first seed" if fairness.result.repeats else ""
    accuracy = f"Task accuracy goes from {before:.0%} to {after:.0%}{seed}."
    return f"{gap_verdict(audit, classifier, fairness.predictions.damage[classifier])} {accuracy}"
