"""Run an iterative method with live curves, and slow R-LACE's game down for a viewer.

At full speed, the game is decided within three rounds. A viewer is therefore shown the same game
with short steps, which ends at the same eraser to within the tolerance. The result is still that of
the request itself, so that its link and its command give exactly the same scores. Only if the
viewer stops early is the eraser that of the slow game, and the result's source then says so.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from erasure.eraser.base import Erasure
from erasure.experiment.callbacks import AFTERWARDS, Callbacks, Cancelled
from erasure.experiment.live import CurveRecorder
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.methods.problem import Step
from erasure.metrics.measurements import ConceptAudit
from erasure.utils.parallel import in_background

# With one of these settings changed, short steps could end at a different eraser.
_DECISIVE_SETTINGS = {"solver", "step_scale", "tol", "max_rounds"}
_MOST_BYTES_AHEAD = 30_000_000  # on more data, the audit would hold up the rounds


class _OutOfSight(Callbacks):
    """Callbacks for a fit whose rounds are not shown. It ends at `last_round` at the latest.

    Its stage and its early scores reach the front end only after `show`.
    """

    def __init__(self, front_end: Callbacks, last_round: float = math.inf) -> None:
        self._front_end = front_end
        self.is_abandoned, self._last_round = False, last_round
        self._viewer, self._lock = Callbacks(), threading.Lock()
        self._stage = ""
        self._early: tuple[Erasure, Sequence[ConceptAudit]] | None = None

    def show(self) -> "_OutOfSight":
        """Pass the progress so far on to the front end, and all further progress too."""
        with self._lock:
            self._viewer = viewer = self._front_end
            if self._stage:
                viewer.stage(self._stage)
            if self._early:
                viewer.early(*self._early)
        return self

    def check(self) -> None:
        if self.is_abandoned:
            raise Cancelled
        self._viewer.check()

    def stage(self, text: str) -> None:
        self.check()
        with self._lock:
            self._stage = text
            self._viewer.stage(text)

    def early(self, erasure: Erasure, audits: Sequence[ConceptAudit]) -> None:
        if not self._early and self._viewer is not self._front_end:
            self._front_end.expect(erasure)
        with self._lock:
            self._early = erasure, audits
            self._viewer.early(erasure, audits)

    def step(self, step: Step) -> bool:
        self.check()
        return step.round < self._last_round


def _short_steps_agree(experiment: Experiment, choice: MethodChoice) -> bool:
    """Return True if short steps lead to the same eraser as the choice itself."""
    covers_concept = choice.rank is None or choice.rank >= experiment.span
    return choice.info.relaxed and covers_concept and not _DECISIVE_SETTINGS & set(choice.changed)


def run_with_curves(experiment: Experiment, choice: MethodChoice, callbacks: Callbacks) -> Result:
    """Fit and audit an iterative method, and return the result with the curves of its rounds."""
    is_slowed = callbacks.curve_detail() != AFTERWARDS and _short_steps_agree(experiment, choice)
    recorder = CurveRecorder(
        experiment, choice.with_short_steps() if is_slowed else choice, callbacks
    )
    if is_slowed:
        result = _run_beside_slow_game(experiment, choice, recorder, callbacks.may_work_ahead())
    else:
        result = experiment.run(choice, recorder)
    return replace(result, curves=recorder.finished_curves())


def _run_beside_slow_game(
    experiment: Experiment, choice: MethodChoice, viewer: Callbacks, may_work_ahead: bool
) -> Result:
    """Show the game with short steps. If allowed, the result is worked out in the meantime."""
    slow_choice, hidden, ahead = choice.with_short_steps(), _OutOfSight(viewer), None
    may_work_ahead &= experiment.data.vectors.nbytes <= _MOST_BYTES_AHEAD

    def show(step: Step) -> bool:
        nonlocal ahead
        if may_work_ahead and not ahead:  # not sooner, or it would hold up the first round
            ahead = in_background(partial(experiment.run, choice, hidden))
        return viewer.step(step)

    try:
        viewer.stage(f"Fitting {choice.title}")
        game = experiment.fit(slow_choice, experiment.open_rows(0), show)
        if game.stop_reason == "stopped":
            hidden.is_abandoned = True
            return experiment.run(slow_choice, _OutOfSight(viewer, game.rounds).show())
        hidden.show()
        return ahead.result() if ahead else experiment.run(choice, hidden)
    finally:
        hidden.is_abandoned = True
