import numpy as np
import pandas as pd
import pytest

from erasure import Dataset
from erasure.display.text.fairness import gap_verdict
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.studies.fairness import (
    BEFORE,
    FROZEN,
    REFITTED,
    study_fairness,
)


def test_erasure_closes_a_gap_that_came_from_using_the_concept():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=3000)
    job = np.where(rng.random(3000) < 0.8, group, 1 - group)
    vectors = rng.normal(size=(3000, 6)) + np.outer(group, [6, 0, 0, 0, 0, 0])
    vectors[:, 1] += job
    data = Dataset(vectors, pd.DataFrame({"group": group, "job": job}))
    result = Experiment(data, Question(("group",), "job")).run(MethodChoice("leace"))
    fairness = study_fairness(result)
    predictions = fairness.predictions
    assert sorted(predictions.rows) == sorted(result.split.held_out())
    audit = fairness.gaps("1")
    assert audit.classifiers[BEFORE].rms.low > 0.7
    assert "narrows" in gap_verdict(audit, REFITTED)

    first = result.roles[predictions.rows] == "test"
    for name, score in (
        (BEFORE, result.audit.task.score.before),
        (REFITTED, result.audit.task.score.after),
    ):
        right = predictions.classes[name] == job[predictions.rows]
        assert right[first].mean() == pytest.approx(score.value)
        assert predictions.accuracies[name] == (score.value, score.low, score.high)
    changed = fairness.changed(FROZEN)
    assert len(changed) > 100
    assert (changed["Truth"] == data.columns["job"][changed.index].astype(str)).all()


def test_quantities_are_cut_at_their_median():
    vectors = np.random.default_rng(0).normal(size=(400, 4))
    data = Dataset(vectors, pd.DataFrame({"age": vectors[:, 0], "pay": vectors[:, 1]}))
    fairness = study_fairness(
        Experiment(data, Question(("age",), "pay")).run(MethodChoice("leace"))
    )
    assert fairness.gaps("high").counts.sum(axis=0).tolist() == [200, 200]
    assert len(fairness.notes) == 2
