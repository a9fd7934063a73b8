"""A step is tried on the probe rows before it is offered."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, Dataset, audit
from erasure.display.text.next_steps import step_effect
from erasure.experiment.run import Experiment
from erasure.studies.next_steps import next_steps, recommended_step
from tests.experiment.test_within_task import linked


def translations(varying, pairs=1000, dimensions=200):
    """Pairs in two languages. With `varying`, the languages differ along three more directions."""
    rng = np.random.default_rng(0)
    pair, language = np.divmod(np.arange(2 * pairs), 2)
    X = rng.normal(size=(pairs, dimensions))[pair] + 1.3 * rng.normal(size=(len(pair), dimensions))
    X[:, 0] += 8 * language
    X[:, 1:4] += varying * rng.normal(size=(pairs, 3))[pair] * (2 * language[:, None] - 1)
    split = np.array(["fit", "fit", "probe", "test"])[pair % 4]
    return Dataset(X, pd.DataFrame({"language": language, "pair": pair, "split": split}))


def erased(data):
    return audit(data, "language", LEACE(), groups="pair", split="split")


def matching(result):
    return result.scores.concepts[0].main_gains[0].after


def test_pair_pca_is_offered_where_it_helps_and_does_what_the_trial_said():
    first = erased(translations(varying=8))
    step = recommended_step(first)
    assert (step.choice.method, "the search hit rate rose by" in step_effect(step)) == (
        "pair-pca",
        True,
    )
    assert matching(Experiment(first.data, step.question).run(step.choice)) > matching(first) + 0.2


def test_a_step_that_harms_the_gain_on_show_does_not_lead():
    first = erased(translations(varying=0))
    assert any("drop_quiet" in warning.remedy for warning in first.warnings)
    assert matching(audit(first.data, "language", LEACE(drop_quiet=True), groups="pair")) < 0.7
    assert (matching(first) > 0.9, recommended_step(first)) == (True, None)


def test_the_test_rows_play_no_part_in_a_trial():
    first = erased(translations(varying=8))
    spoiled = first.data.vectors.copy()
    spoiled[first.roles == "test"] = np.random.default_rng(1).normal(size=(500, 200))
    other = replace(first, data=replace(first.data, vectors=spoiled), made_by=None)
    assert [step_effect(step) for step in next_steps(other)] == [
        step_effect(s) for s in next_steps(first)
    ]


@pytest.mark.parametrize(("rows", "offered"), [(4000, ["other_way"]), (600, [])])
def test_the_other_way_is_offered_only_for_comparison_and_only_after_a_trial(rows, offered):
    X, y, task = linked(0.85, rows)
    steps = [s for s in next_steps(audit(X, y, LEACE(), task=task)) if s.name != "beside"]
    assert [step.name for step in steps] == offered
    for step in steps:
        assert (step.is_recommended, "the task's accuracy fell by" in step_effect(step)) == (
            False,
            True,
        )
