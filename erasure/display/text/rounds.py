"""What is happening in one round of an iterative method, in words."""

from erasure.display.text.account import remaining_difference
from erasure.experiment.curves import Curves, Point

_LEAST_SHARE = 0.001
# The shares of the probe's first lead over chance at which the explanation changes.
_STILL_READS, _ONLY_GUESSES = 0.8, 0.03


def round_headline(curves: Curves, point: Point) -> str:
    """Say in one line how far the eraser has got in this round."""
    if point.round == 0:
        return "Round 0: nothing is erased yet"
    lead = f"Round {point.round:,}:"
    if curves.kernel and point.loss is not None:
        return f"{lead} the squared distance between the classes' distributions is {point.loss:.2g}"
    if not point.relaxation:
        share = remaining_difference(point.gap_left)
        return f"{lead} {share} of the difference between the class means remains"
    left = 1 - point.eigenvalues[0]
    direction = "the concept's direction" if curves.rank == 1 else "the concept's main direction"
    if left < _LEAST_SHARE:
        return f"{lead} {direction} is shrunk to under {_LEAST_SHARE:.1%} of its length"
    share = f"{left:.0%}" if left >= 0.1 else f"{left:.1%}"
    return f"{lead} {direction} is shrunk to {share} of its length"


def round_explanation(curves: Curves, point: Point) -> str:
    """Give the probe's scores in this round and say what they mean, if it was probed."""
    scores, first, chance = point.scores, curves.points[0].scores, curves.chance
    if not (scores and first) or chance is None or curves.kernel:
        return ""
    is_accuracy = curves.metric == "accuracy"
    name = "accuracy" if is_accuracy else "R²"
    score, held_out, guess = (
        f"{value:.0%}" if is_accuracy else f"{value:.2f}"
        for value in (scores.same_rows, scores.fresh_rows, chance)
    )
    numbers = f"Probe's loss {scores.loss:.2f}, {name} {score}."
    lead, first_lead = scores.same_rows - chance, first.same_rows - chance
    if point.round == 0 or first_lead <= 0:
        return f"{numbers} Guessing gets {guess}."
    if lead <= _ONLY_GUESSES * first_lead:
        return f"{numbers} Guessing gets {guess}. A probe trained on held-out rows gets {held_out}."
    if lead < _STILL_READS * first_lead:
        return f"{numbers} The {name} has fallen towards that of guessing, which is {guess}."
    if is_accuracy and point.relaxation and point.eigenvalues[0] < 1 - _LEAST_SHARE:
        return f"{numbers} Accuracy falls only at the end: shrinking a direction does not hide it."
    return f"{numbers} Guessing gets {guess}."
