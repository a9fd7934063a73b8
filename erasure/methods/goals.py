"""What a user may want, and the methods that serve it, the best first."""

GOALS = {
    "Watch the game": ("rlace", "kernel-game", "inlp"),
    "Make the smallest edit": ("leace", "mean-projection", "pls"),
    "Keep a task": ("splince", "kernel-game", "quadratic"),
    "Stop non-linear probes": ("kernel-game", "transport", "quadratic"),
    "Run a control": ("random", "top-variance", "pair-pca"),
}
# Grouped by the goal that each serves best, so that the controls stand apart at the end.
IN_ORDER = tuple(reversed(dict.fromkeys(m for g in reversed(GOALS.values()) for m in reversed(g))))


def goal_of(method: str, wanted: str | None = None) -> str:
    """The `wanted` goal, if the method serves it."""
    serving = [goal for goal, methods in GOALS.items() if method in methods]
    if wanted is not None and wanted in serving:
        return wanted
    return serving[-1] if serving else next(iter(GOALS))
