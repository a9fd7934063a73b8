"""A run that can be watched, paused, stepped and stopped."""

import math
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from erasure.dataset import Dataset
from erasure.eraser.applied import Erasure
from erasure.experiment.curves import Curves
from erasure.experiment.question import MethodChoice, Question
from erasure.experiment.report import AuditReport
from erasure.methods.problem import Step
from erasure.methods.registry import method_info
from pages._ui.session.jobs import Job
from pages._ui.session.queue import QUEUE

if TYPE_CHECKING:
    from erasure.experiment.live import LiveProbe

WATCH, FULL_SPEED, BY_HAND = PACES = ("Watch", "Full speed", "By hand")
_WATCHED_ROUND_SECONDS = 0.35
_HEAD_START_SECONDS, _MOST_QUICK_BYTES = 1.5, 150_000_000


@dataclass(frozen=True)
class EarlyResult:
    """What can be shown while the slower probes are still being trained."""

    erasure: Erasure
    sentences: list[str]


class EraseJob(Job):
    def __init__(self, choice: MethodChoice, pace: str = FULL_SPEED) -> None:
        super().__init__()
        info = method_info(choice.method)
        self.choice = choice
        self.fitting = info.iterative and choice.is_fitted_here
        self.curves = Curves(info.relaxed, kernel=info.nonlinear) if self.fitting else None
        self.paused = pace == BY_HAND
        self._pace = pace
        self._changed = threading.Condition()
        self._round = self._granted_round = 0
        self._round_began = 0.0
        self._probe: LiveProbe | None = None
        self._held_bytes = 0
        self.early_result: EarlyResult | None = None
        self._scored = threading.Event()

    @property
    def is_hurried(self) -> bool:
        return self._pace == FULL_SPEED

    def erase(self, data: Dataset, question: Question) -> AuditReport:
        from erasure.experiment.live import LiveProbe
        from erasure.experiment.run import Experiment

        self.stage("Splitting the rows")
        experiment = Experiment(data, question)
        if self.curves:
            # The kernel game's curve is its probe's, so that one is never put off.
            relaxed, kernel = self.curves.relaxed, self.curves.kernel
            hurried = self.is_hurried and not kernel
            self._probe = LiveProbe(experiment, relaxed=relaxed, hurried=hurried, kernel=kernel)
            self.curves = self._probe.curves
        self._round_began = time.monotonic()
        self._held_bytes = data.vectors.nbytes
        result = experiment.run(self.choice, self)
        if self._probe:
            self.stage("Finishing the curves")
            self.curves = self._probe.catch_up()
        return result

    def early(self, erasure: Erasure, sentences: list[str]) -> None:
        self.early_result = EarlyResult(erasure, sentences)
        self._scored.set()

    def take_head_start(self, data: Dataset) -> None:
        """Drawing "under way" takes the browser longer than a quick run needs for its scores."""
        if self.is_hurried and data.vectors.nbytes <= _MOST_QUICK_BYTES and not QUEUE.is_busy:
            self._scored.wait(_HEAD_START_SECONDS)

    def milestone(self) -> object:
        return self.early_result is not None  # there is an eraser to picture

    def step(self, step: Step) -> bool:
        if self._probe:
            self.curves = self._probe.add(step, thorough=self.paused)
        self._round = step.round
        self.status = f"Round {step.round:,}: gap_left is {step.gap_left:.1e}"
        if self.curves and self.curves.kernel and math.isfinite(step.loss):
            self.status = f"Round {step.round:,}: the squared MMD is {step.loss:.1e}"
        if step.stop_reason:
            self.fitting = False
        self._hold()
        QUEUE.enter(self, self.check, first=True)
        return self.fitting

    def _hold(self) -> None:
        with self._changed:
            while self.fitting and self._round >= self._granted_round:
                left = self._round_began + _WATCHED_ROUND_SECONDS - time.monotonic()
                if not self.paused and (self._pace == FULL_SPEED or left <= 0 or QUEUE.is_busy):
                    break
                if self.paused and not QUEUE.rest(self, self._held_bytes) and QUEUE.is_busy:
                    self.paused = False  # too large to set aside, and others are waiting
                    break
                self._changed.wait(_WATCHED_ROUND_SECONDS if self.paused else left)
        self._round_began = time.monotonic()

    def set_pace(self, pace: str) -> None:
        if pace != self._pace:
            self._pace = pace
            self.set_paused(pace == BY_HAND)

    def set_paused(self, paused: bool) -> None:
        with self._changed:
            self.paused = paused
            self._changed.notify()

    def step_once(self) -> None:
        """A round that is under way counts as the step."""
        with self._changed:
            self._granted_round = max(self._granted_round, self._round) + 1
            self.set_paused(True)

    def stop(self) -> None:
        """End the fit, and audit its best eraser."""
        self.fitting = False
        self.set_paused(False)

    def cancel(self) -> None:
        super().cancel()
        self.stop()
