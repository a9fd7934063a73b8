"""The sentences that describe how erasure changed a classifier's gaps between groups."""

import numpy as np

from erasure.display.text.nouns import class_name
from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from erasure.metrics.measurements import BEFORE
from erasure.studies.fairness import Fairness


def gap_verdict(
    audit: GapAudit, classifier: str, damage: str = "", groups: str = "the groups"
) -> str:
    """Describe how the gap changed. A change counts only if its 95% interval excludes zero.

    `damage` is a sentence on how erasure damaged the classifier, or empty if it did not. `groups`
    names the two sides.
    """
    before, after = audit.classifiers[BEFORE], audit.classifiers[classifier]
    if np.isnan(before.rms.value):
        return (
            f"No class of the task has at least {LEAST_ROWS} rows both inside and outside the "
            "group, so no gap can be judged."
        )
    change, finding = after.change, ""
    if change.low > 0:
        finding = "widens"
    elif change.high < 0:
        finding = "is smaller only because the classifier is damaged" if damage else "narrows"
    old, new = before.per_class, after.per_class  # the columns are value, low and high
    is_reversed = ((old[:, 1] > 0) & (new[:, 2] < 0)) | ((old[:, 2] < 0) & (new[:, 1] > 0))
    reversed_classes = np.flatnonzero(is_reversed & ~audit.is_small)
    sentences = [
        f"The gap between {groups} {finding or 'shows no clear change'}.",
        "The gap is the difference in the classifier's accuracy on one task class. Averaged over "
        f"the classes (root mean square), it goes from {before.rms.value:.3f} to "
        f"{after.rms.value:.3f} (95% interval of the change: {change.low:+.3f} to "
        f"{change.high:+.3f}).",
    ]
    if reversed_classes.size:
        largest = reversed_classes[np.abs(new[reversed_classes, 0]).argmax()]
        reversal = (
            f"changes sign in {len(reversed_classes)} of the task's classes, such as from "
            f"{old[largest, 0]:+.2f} to {new[largest, 0]:+.2f}, so the other group is now "
            "favoured there."
        )
        if finding:
            sentences.insert(1, f"It also {reversal}")
        else:
            sentences[0] = f"The gap between {groups} {reversal}"
    if damage:
        sentences.append(damage)
    return " ".join(sentences)


def fairness_verdict(fairness: Fairness, audit: GapAudit, classifier: str) -> str:
    """Say how erasure changed the gap, and then how it changed the task's accuracy."""
    before, after = (fairness.predictions.accuracies[name].value for name in (BEFORE, classifier))
    seed = " with the first seed" if fairness.result.repeats else ""
    accuracy = f"Task accuracy goes from {before:.0%} to {after:.0%}{seed}."
    classes = fairness.concept.classes
    groups = "the groups"
    if len(classes) == 2:
        groups = " and ".join(class_name(name, fairness.concept.name) for name in classes)
    damage = fairness.predictions.damage[classifier]
    return f"{gap_verdict(audit, classifier, damage, groups)} {accuracy}"
