"""The non-linear probes. Each gives a score for every class, or one number, for each test row."""

from collections.abc import Callable

from erasure.dataset.concept import Concept
from erasure.probes.kernel import kernel_predictions
from erasure.probes.mlp import mlp_predictions
from erasure.probes.neighbours import neighbour_predictions
from erasure.probes.trees import tree_predictions
from erasure.utils.arrays import Array

# From the training rows, their labels and groups, the test rows and a seed. The quickest first.
PANEL: dict[str, Callable[[Array, Concept, Array, Array, int], Array]] = {
    "neighbours": neighbour_predictions,
    "kernel": kernel_predictions,
    "mlp": mlp_predictions,
    "trees": tree_predictions,
}
