"""The methods that the pages and the command line offer, with their settings and goals.

Importing this loads none of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from erasure.errors import InputError, listed, quoted
from erasure.methods.setting import Setting

KEEP_MEAN = Setting(
    "keep_mean",
    "Keep the mean",
    "Project about the data's mean. Off gives the paper's plain x -> Px.",
    True,
)


@dataclass(frozen=True)
class MethodInfo:
    name: str
    class_name: str
    title: str
    when: str
    own_settings: tuple[Setting, ...] = ()
    iterative: bool = False
    relaxed: bool = False
    needs: str | None = None
    streams: bool = False
    nonlinear: bool = False

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self.own_settings + (KEEP_MEAN,) * (self.needs != "pictures")

    @property
    def can_drop_quiet(self) -> bool:
        return _DROP_QUIET in self.own_settings

    @property
    def can_keep_task(self) -> bool:
        return _KEEP_TASK in self.own_settings

    def setting(self, name: str) -> Setting:
        for setting in self.settings:
            if setting.name == name:
                return setting
        names = listed([setting.name for setting in self.settings], 20)
        raise InputError(f"{self.title} has no setting {quoted(name)}. Choose from {names}.")

    def load(self) -> Any:
        """Import and return the method's class, a subclass of `Method`."""
        module = import_module(f"erasure.methods.{self.name.replace('-', '_')}")
        return getattr(module, self.class_name)

    def build(self, settings: Mapping[str, Any], **shared: Any) -> Any:
        """`shared` holds what an experiment sets for any method that takes it."""
        method = self.load()()
        taken = {name: value for name, value in shared.items() if name in method.get_params()}
        method.set_params(**taken, **settings)
        return method


_PAPER = ("solver", "paper")
_RLACE_SETTINGS = (
    Setting(
        "loss",
        "Predictor's loss",
        "What the predictor minimises. A continuous concept always uses the squared loss.",
        "logistic",
        ("logistic", "hinge", "squared-hinge", "squared"),
    ),
    Setting(
        "solver",
        "Solver",
        "fast needs no tuning. paper is the published minibatch algorithm, 50 steps a round.",
        "fast",
        ("fast", "paper"),
    ),
    Setting(
        "predictor_lr",
        "Predictor's learning rate",
        "The size of a descent step. The paper's suits GloVe; on the demos, try 0.5 for both.",
        0.005,
        only_with=_PAPER,
    ),
    Setting(
        "eraser_lr",
        "Eraser's learning rate",
        "The size of an ascent step. On the reviews at rank 1, 5 against 0.05 makes it circle.",
        0.005,
        only_with=_PAPER,
    ),
    Setting("batch_size", "Batch size", "Rows in each step.", 128, low=1, only_with=_PAPER),
    Setting(
        "tol",
        "Stop at a gap of",
        "The game ends once gap_left is this small. auto is 1e-6, or 0.01 for the paper's solver.",
        "auto",
        high=1,
    ),
    Setting("max_rounds", "Rounds at most", "The game ends here regardless.", 1000, low=1),
)
_MODEL = Setting(
    "model",
    "Predictor",
    "The linear model whose directions are removed.",
    "logistic",
    ("logistic", "svm", "least-squares", "pls"),
)
_FREEDOM = Setting(
    "C",
    "Predictor's C",
    "For logistic and svm. Lower regularises more, which brings INLP nearer mean projection.",
    1.0,
    low=1e-8,
)
_UNLABELLED = Setting(
    "use_unlabelled",
    "Use unlabelled rows",
    "Sharpen the estimate with a probe's guesses on rows that have no label.",
    False,
)
_SHRINKAGE = Setting(
    "shrinkage",
    "Shrinkage",
    "From 0 to 1: how far to even out the covariance. auto does so when rows are few.",
    "auto",
    high=1,
)
_DROP_QUIET = Setting(
    "drop_quiet",
    "Drop the quiet directions",
    "Keep only the loudest directions and the task's, so that the erasure holds on new rows.",
    False,
)
_KEEP_TASK = Setting(
    "keep_task",
    "Keep the task",
    "If a task is chosen, leave the directions that predict it alone.",
    True,
)
_KERNEL_ROUNDS = Setting(
    "max_rounds", "Rounds", "The game's length. Each round takes three steps.", 20, low=1
)
_REPAINT_TARGET = Setting(
    "target", "Move every picture to", "The class to borrow from. With none, the first.", None
)
_TRANSPORT_SETTINGS = (
    Setting(
        "target",
        "Move every row to",
        "The class that all rows should look like. With none, the classes meet in the middle.",
        None,
    ),
    Setting(
        "refine",
        "Refine against neighbours",
        "Also learn a linear map that mixes each row's neighbours. It takes seconds longer.",
        False,
    ),
    Setting(
        "keep_neighbours",
        "Weight on keeping neighbours",
        "Higher keeps more of each row's neighbours within its class, and hides the concept less.",
        0.08,
        only_with=("refine", True),
    ),
)

METHODS = {
    info.name: info
    for info in (
        MethodInfo(
            "rlace",
            "RLACE",
            "R-LACE",
            "Pick it to see an eraser outplay a probe, or to remove only part of a concept.",
            (*_RLACE_SETTINGS, _DROP_QUIET),
            iterative=True,
            relaxed=True,
        ),
        MethodInfo(
            "whitened-rlace",
            "WhitenedRLACE",
            "Whitened R-LACE",
            "Pick it for pixels: it plays R-LACE's game, and ends at LEACE's small, even edit.",
            (*_RLACE_SETTINGS, _SHRINKAGE, _DROP_QUIET),
            iterative=True,
            relaxed=True,
        ),
        MethodInfo(
            "inlp",
            "INLP",
            "INLP",
            "Pick it to see the older way, which needs many directions where the game needs one.",
            (_MODEL, _FREEDOM, _DROP_QUIET),
            iterative=True,
        ),
        MethodInfo(
            "leace",
            "LEACE",
            "LEACE",
            "Pick it for the smallest edit that erases the concept; its projection is oblique.",
            (_SHRINKAGE, _UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "splince",
            "SPLINCE",
            "SPLINCE",
            "Pick it to leave the vectors' covariance with a task exactly as it was.",
            (_SHRINKAGE, _UNLABELLED, _DROP_QUIET),
            needs="task",
            streams=True,
        ),
        MethodInfo(
            "mean-projection",
            "MeanProjection",
            "Mean projection",
            "Pick it for the game's answer at full rank, at once: it removes the mean differences.",
            (_UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "pls",
            "PLS",
            "PLS",
            "Pick it to leave the least covariance with the concept for a given rank.",
            (_UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "pair-pca",
            "PairPCA",
            "Pair PCA",
            "Pick it when you have matched pairs, such as he and she; it promises no erasure.",
            needs="pairs",
        ),
        MethodInfo(
            "top-variance",
            "TopVariance",
            "Top variance",
            "Pick it to check whether the concept is merely the data's top principal components.",
        ),
        MethodInfo(
            "random",
            "RandomProjection",
            "Random",
            "Pick it as the control: what removing any directions at all would do.",
        ),
        MethodInfo(
            "kernel-game",
            "KernelGame",
            "Kernel game",
            "Pick it to hide the concept from non-linear probes too; it removes most directions.",
            (_KEEP_TASK, _KERNEL_ROUNDS),
            iterative=True,
            nonlinear=True,
        ),
        MethodInfo(
            "transport",
            "Transport",
            "Transport",
            "Pick it to weaken non-linear probes with a small edit, or to move rows to one class.",
            _TRANSPORT_SETTINGS,
            nonlinear=True,
        ),
        MethodInfo(
            "quadratic",
            "Quadratic",
            "Quadratic",
            "Pick it to remove, at once, the directions in which the classes' spreads differ.",
            (_KEEP_TASK,),
            nonlinear=True,
        ),
        MethodInfo(
            "repaint",
            "Repaint",
            "Repaint",
            "Pick it to take a smile or glasses right off photographs, or to put them on.",
            (_REPAINT_TARGET,),
            needs="pictures",
            nonlinear=True,
        ),
    )
}


def method_info(name: str) -> MethodInfo:
    if name not in METHODS:
        raise InputError(f"There is no method {quoted(name)}. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]


GOALS = {
    "Watch the game": ("rlace", "whitened-rlace", "kernel-game", "inlp"),
    "Make the smallest edit": ("leace", "mean-projection", "pls"),
    "Keep a task": ("splince", "kernel-game", "quadratic"),
    "Stop non-linear probes": ("kernel-game", "transport", "quadratic"),
    "Run a control": ("random", "top-variance", "pair-pca"),
}
# These do not take dark skin for the concept, as a plain projection does.
FOR_PIXELS = ("whitened-rlace", "leace", "splince", "transport")
# Grouped by the goal that each serves best, so that the controls stand apart at the end.
IN_ORDER = tuple(reversed(dict.fromkeys(m for g in reversed(GOALS.values()) for m in reversed(g))))


def goal_of(method: str, wanted: str | None = None) -> str:
    """The `wanted` goal, if the method serves it."""
    serving = [goal for goal, methods in GOALS.items() if method in methods]
    if wanted is not None and wanted in serving:
        return wanted
    return serving[-1] if serving else next(iter(GOALS))
