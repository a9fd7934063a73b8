"""Names beat positions, and a name that matches nothing is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import erasure
from erasure import LEACE, SPLINCE, Dataset, Eraser, InputError, Moments, RandomProjection, audit
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.request.execute import open_experiment
from erasure.request.options import Words
from erasure.request.request import Request

rng = np.random.default_rng(0)
Z, TASK = (pd.Series(labels) for labels in rng.integers(2, size=(2, 600)))
X = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("x")
X["x2"] += 3 * Z
X["x5"] += 3 * TASK
SHUFFLED = sorted(X.columns)


@pytest.mark.parametrize("how", ["fit", "partial_fit", "audit"])
def test_an_eraser_matches_a_frames_columns_by_name(tmp_path, how):
    fitted = audit(X, Z, LEACE()).eraser if how == "audit" else getattr(LEACE(), how)(X, Z).eraser_
    fitted.save(tmp_path / "e")
    eraser = Eraser.load(tmp_path / "e")
    right = pd.DataFrame(eraser(X.to_numpy()), columns=X.columns)[SHUFFLED]
    np.testing.assert_allclose(FunctionTransformer(eraser).transform(X[SHUFFLED]), right)
    np.testing.assert_allclose(eraser(X[SHUFFLED].iloc[7]), right.iloc[7])
    np.testing.assert_allclose(eraser(pd.DataFrame(X.to_numpy())), eraser(X))
    with pytest.raises(InputError, match="lack 'x3', and have 'pay'"):
        eraser(X.rename(columns={"x3": "pay"}))


@pytest.mark.parametrize(
    "call",
    [
        lambda turned: LEACE().fit(X, turned),
        lambda turned: LEACE().fit(X, TASK, concept=turned),
        lambda turned: LEACE().partial_fit(X, turned),
        lambda turned: SPLINCE().fit(X.to_numpy(), TASK, task=turned),
        lambda turned: Moments.of(X, turned),
        lambda turned: audit(X, turned, LEACE()),
        lambda turned: audit(Dataset(X.to_numpy()), turned, LEACE()),
        lambda turned: audit(X, Z, after=X.loc[turned.index]),
    ],
)
def test_one_index_in_two_orders_is_refused(call):
    with pytest.raises(InputError, match="same index in different orders"):
        call(Z.sort_values())
    call(Z)


def test_another_index_is_paired_by_place():
    assert LEACE().fit(X, Z.set_axis(range(5, 605))).gap_left_ < 1e-9


@pytest.mark.parametrize("name", ["LEACE", "RLACE", "INLP", "Quadratic", "Transport"])
def test_a_pipeline_erases_the_concept_and_not_the_task(name):
    model = make_pipeline(getattr(erasure, name)(), LogisticRegression())
    model.fit(X, TASK, **{f"{name.lower()}__concept": Z})
    np.testing.assert_allclose(
        model[0].transform(X), getattr(erasure, name)().fit(X, Z).transform(X)
    )


def test_the_concept_is_routed():
    model = make_pipeline(LEACE(), LogisticRegression())
    with config_context(enable_metadata_routing=True):
        found = cross_validate(model, X, TASK, params={"concept": Z}, return_estimator=True)
    assert found["test_score"].min() > 0.85
    assert all(abs(fit[0].eraser_.left[:, 0]).argmax() == 2 for fit in found["estimator"])


def test_an_eraser_of_another_concept_is_named():
    eraser = audit(X, Z.rename("site"), LEACE()).eraser
    for name, is_named in (("site", False), ("mood", True)):
        codes = [warning.code for warning in audit(X, TASK.rename(name), eraser).warnings]
        assert ("other-concept" in codes) == is_named


def test_pair_pca_takes_the_typed_pair_and_not_the_demos():
    words = [f"w{row}" for row in range(600)]
    columns = pd.DataFrame({"word": words, "verb": np.arange(600) // 2})
    data = Dataset(X.to_numpy(), columns, name="demo:tense")

    def fit(options):
        experiment = open_experiment(
            data, Request(InputFile(data.name), words=options), Callbacks()
        )
        return experiment.run(MethodChoice("pair-pca"), panel=False).eraser

    for first in range(4):  # whatever role its rows have
        difference = X.iloc[first] - X.iloc[50]
        removed = fit(Words([f"w{first},w50"], 100)).left[:, 0]
        assert abs(removed @ difference) == pytest.approx(np.linalg.norm(difference))
    with pytest.raises(InputError, match="two lists have none"):
        fit(Words(list=[",".join(words[:40]), ",".join(words[40:80])]))


@pytest.mark.parametrize("join", ["|".join, "; ".join, str])
def test_tags_in_one_cell_are_refused_unless_meant_as_classes(join):
    cells = [["a"], ["b"], ["c"], ["a", "b"], ["b", "c"]]
    tags = [join(cells[row % 5]) for row in range(600)]
    with pytest.raises(InputError, match="several tags"):
        LEACE().fit(X, tags)
    assert LEACE(kind="classes").fit(X, tags).eraser_.rank == 4
    assert LEACE().fit(X, Z.astype(str) + "|" + TASK.astype(str)).eraser_.rank == 3


def test_a_dead_column_does_not_inflate_the_gap():
    dead = X.assign(x0=X["x0"] * 1e-7)
    assert 0.7 < RandomProjection().fit(dead, Z).gap_left_ < 1.2
