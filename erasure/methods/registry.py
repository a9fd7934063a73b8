"""The methods that the app and the command line offer, with their settings and goals.

Importing this module does not import the methods themselves, so it is fast.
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
    "Keeps the average of the vectors unchanged. When this is off, the eraser is the plain "
    "projection x -> Px of the R-LACE paper, which also moves the average.",
    True,
)


@dataclass(frozen=True)
class MethodInfo:
    """What the app and the command line need to know about a method.

    name: its name on the command line and in links.
    when: a text for users, which says what the method does and when to choose it.
    own_settings: its settings, apart from `keep_mean`.
    iterative: whether it works in rounds that can be shown live.
    relaxed: whether its steps carry the eigenvalues of a relaxed eraser, as R-LACE's do.
    needs: what it needs besides labels, which is "task", "pairs" or "pictures".
    streams: whether it can be fitted in batches.
    nonlinear: whether it also works against non-linear probes.
    """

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
        if self.needs == "pictures":
            return self.own_settings
        return (*self.own_settings, KEEP_MEAN)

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
        """Create the method with these settings.

        `shared` holds parameters that an experiment sets for every method, such as the seed. Those
        that this method does not accept are ignored.
        """
        method = self.load()()
        accepted = {name: value for name, value in shared.items() if name in method.get_params()}
        method.set_params(**accepted, **settings)
        return method


_PAPER = ("solver", "paper")
_RLACE_SETTINGS = (
    Setting(
        "loss",
        "Predictor's loss",
        "R-LACE trains its eraser against a predictor, which is a linear model that tries to "
        "guess the concept. This is the loss that the predictor minimises. A continuous concept "
        "always uses the squared loss.",
        "logistic",
        ("logistic", "hinge", "squared-hinge", "squared"),
    ),
    Setting(
        "solver",
        "Solver",
        "The algorithm that trains the eraser. “fast” needs no tuning. “paper” is the published "
        "minibatch algorithm, which takes 50 steps in each round.",
        "fast",
        ("fast", "paper"),
    ),
    Setting(
        "step_scale",
        "Step length",
        "The length of the eraser's steps, from 0.01 to 1. Shorter steps spread the training over "
        "more rounds. If you leave this at 1, “Watch” and “Step by step” show steps of 0.08 "
        "whenever those lead to the same eraser.",
        1.0,
        low=0.01,
        high=1,
        only_with=("solver", "fast"),
    ),
    Setting(
        "predictor_lr",
        "Predictor's learning rate",
        "The size of each step that the predictor takes to lower its loss. The default is from "
        "the paper, and suits GloVe word vectors. On the demos, try 0.5 for both learning rates.",
        0.005,
        only_with=_PAPER,
    ),
    Setting(
        "eraser_lr",
        "Eraser's learning rate",
        "The size of each step that the eraser takes to raise the predictor's loss. If it is too "
        "large, the two chase each other and never settle. To see that, erase the reviews at "
        "rank 1, with 5 here and 0.05 for the predictor.",
        0.005,
        only_with=_PAPER,
    ),
    Setting(
        "batch_size",
        "Batch size",
        "The number of rows that each training step uses.",
        128,
        low=1,
        only_with=_PAPER,
    ),
    Setting(
        "tol",
        "Stopping tolerance",
        "Training stops when only this share of the difference between the class means remains. "
        "For example, 0.01 means 1%. “auto” is 0.000001, or 0.01 for the paper's solver.",
        "auto",
        high=1,
    ),
    Setting(
        "max_rounds",
        "Maximum number of rounds",
        "Training stops after this many rounds, even if the concept is not yet erased.",
        1000,
        low=1,
    ),
)
_MODEL = Setting(
    "model",
    "Predictor",
    "The linear model that INLP trains to guess the concept. INLP removes the directions that "
    "this model uses.",
    "logistic",
    ("logistic", "svm", "least-squares", "pls"),
)
_FREEDOM = Setting(
    "C",
    "Predictor's C",
    "The inverse strength of the regularisation, for the “logistic” and “svm” predictors. A "
    "lower value regularises more, which brings INLP's result closer to mean projection.",
    1.0,
    low=1e-8,
)
_UNLABELLED = Setting(
    "use_unlabelled",
    "Use unlabelled rows",
    "Trains a probe to guess the missing labels, and uses its guesses to estimate the class "
    "means. This can help when few rows have a label, but it sometimes makes the erasure worse.",
    False,
)
_SHRINKAGE = Setting(
    "shrinkage",
    "Shrinkage",
    "A number from 0 to 1 that steadies the estimate of the vectors' covariance. At 0 the "
    "estimate is used as it is, and at 1 all directions are treated as varying equally. “auto” "
    "uses shrinkage only when there are fewer than 10 rows for each dimension.",
    "auto",
    high=1,
)
_DROP_QUIET = Setting(
    "drop_quiet",
    "Also remove the low-variance directions",
    "Keeps only the directions in which the vectors vary most, and those that predict the task. "
    "This hides the concept better on held-out rows, but the vectors lose some detail.",
    False,
)
_KEEP_TASK = Setting(
    "keep_task",
    "Keep the task",
    "If you have chosen a task to keep, the directions that predict it are not removed.",
    True,
)
_KERNEL_ROUNDS = Setting(
    "max_rounds",
    "Rounds",
    "The number of rounds for which the eraser is trained. Each round takes three gradient steps.",
    20,
    low=1,
)
_REPAINT_TARGET = Setting(
    "target",
    "Move every image to",
    "The class that every image should look like. Repaint borrows pixels from images of this "
    "class. If you choose none, the first class is used.",
    None,
)
_TRANSPORT_SETTINGS = (
    Setting(
        "target",
        "Move every row to",
        "The class that every row should look like. If you choose none, the classes are moved to "
        "meet in the middle.",
        None,
    ),
    Setting(
        "refine",
        "Mix the classes among neighbours",
        "Also learns a linear map after which each row's nearest neighbours come from every "
        "class. This hides the concept better, and takes some seconds longer.",
        False,
    ),
    Setting(
        "keep_neighbours",
        "Weight on keeping neighbours",
        "A higher weight keeps more of each row's nearest neighbours within its class, but hides "
        "the concept less well.",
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
            "R-LACE trains an eraser against a classifier, round by round. Choose it to remove "
            "only part of a concept, or to watch the training.",
            (*_RLACE_SETTINGS, _DROP_QUIET),
            iterative=True,
            relaxed=True,
        ),
        MethodInfo(
            "whitened-rlace",
            "WhitenedRLACE",
            "Whitened R-LACE",
            "Whitened R-LACE learns LEACE's eraser in rounds that the app shows. Choose it for "
            "pixels: it edits dark and light faces more evenly than R-LACE.",
            (*_RLACE_SETTINGS, _SHRINKAGE, _DROP_QUIET),
            iterative=True,
            relaxed=True,
        ),
        MethodInfo(
            "inlp",
            "INLP",
            "INLP",
            "INLP trains a classifier, removes its direction, and repeats. Choose it to compare "
            "with earlier work. It often removes more directions than R-LACE.",
            (_MODEL, _FREEDOM, _DROP_QUIET),
            iterative=True,
        ),
        MethodInfo(
            "leace",
            "LEACE",
            "LEACE",
            "LEACE gives all the classes the same mean, in one step. Choose it for the smallest "
            "edit that hides the concept from linear probes.",
            (_SHRINKAGE, _UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "splince",
            "SPLINCE",
            "SPLINCE",
            "SPLINCE erases like LEACE, but leaves the vectors' covariance with a task "
            "unchanged. Choose it when you have a task to keep.",
            (_SHRINKAGE, _UNLABELLED, _DROP_QUIET),
            needs="task",
            streams=True,
        ),
        MethodInfo(
            "mean-projection",
            "MeanProjection",
            "Mean projection",
            "Mean projection removes the directions in which the class means differ. Choose it "
            "to get R-LACE's usual result in one step.",
            (_UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "pls",
            "PLS",
            "PLS",
            "PLS (partial least squares) first removes the directions that covary most with the "
            "concept. Choose it when you can remove only a few directions.",
            (_UNLABELLED, _DROP_QUIET),
            streams=True,
        ),
        MethodInfo(
            "pair-pca",
            "PairPCA",
            "Pair PCA",
            "Pair PCA removes the main directions in which pairs, such as “he” and “she”, "
            "differ. Choose it if you have pairs. It may leave some of the concept.",
            needs="pairs",
        ),
        MethodInfo(
            "top-variance",
            "TopVariance",
            "Top variance",
            "Top variance ignores the labels, and removes the directions in which the vectors "
            "vary most. Choose it to check whether the concept simply lies in those directions.",
        ),
        MethodInfo(
            "random",
            "RandomProjection",
            "Random",
            "This method removes random directions. Choose it as a control, to see what removing "
            "any directions at all would do.",
        ),
        MethodInfo(
            "kernel-game",
            "KernelGame",
            "Kernel game",
            "The kernel game removes most directions, and keeps those in which the classes look "
            "alike. Choose it to hide the concept from non-linear probes too.",
            (_KEEP_TASK, _KERNEL_ROUNDS),
            iterative=True,
            nonlinear=True,
        ),
        MethodInfo(
            "transport",
            "Transport",
            "Transport",
            "Transport gives the classes the same mean and spread. Choose it to weaken "
            "non-linear probes with a small edit, or to move rows to one class.",
            _TRANSPORT_SETTINGS,
            nonlinear=True,
        ),
        MethodInfo(
            "quadratic",
            "Quadratic",
            "Quadratic",
            "Quadratic removes the directions in which the classes differ in mean or in spread. "
            "Choose it to weaken non-linear probes in one quick step.",
            (_KEEP_TASK,),
            nonlinear=True,
        ),
        MethodInfo(
            "repaint",
            "Repaint",
            "Repaint",
            "Repaint replaces the part of an image that shows the concept, using other images. "
            "Choose it to remove or add a smile or glasses in photographs.",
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
    "Watch the eraser learn": ("rlace", "whitened-rlace", "kernel-game", "inlp"),
    "Make the smallest edit": ("leace", "mean-projection", "pls"),
    "Keep a task": ("splince", "kernel-game", "quadratic"),
    "Stop non-linear probes": ("kernel-game", "transport", "quadratic"),
    "Run a control": ("random", "top-variance", "pair-pca"),
}
# The methods that suit pixels. Unlike an orthogonal projection, they do not mistake dark skin for
# the concept.
FOR_PIXELS = ("whitened-rlace", "leace", "splince", "transport")
# The order of the Method box. Each method is listed under the last goal that it serves, so that the
# control methods come at the end.
IN_ORDER = tuple(reversed(dict.fromkeys(m for g in reversed(GOALS.values()) for m in reversed(g))))


def goal_of(method: str, preferred: str | None = None) -> str:
    """Return a goal that the method serves, which is the `preferred` one if possible."""
    serving = [goal for goal, methods in GOALS.items() if method in methods]
    if preferred is not None and preferred in serving:
        return preferred
    return serving[-1] if serving else next(iter(GOALS))
