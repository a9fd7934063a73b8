import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, Dataset, audit, load
from erasure.dataset.concept import Concept
from erasure.display.figures.regions import region_labels
from erasure.display.figures.views import first_axes, view
from erasure.display.html import part
from erasure.display.text.answers import BAD, MIXED, answers
from tests import oracles
from tests.experiment.test_within_task import linked


def test_the_bars_quote_the_strongest_probes():
    X, y = oracles.blobs(1500)
    X[:, 0] *= 1 + 3 * y
    report = audit(X, y, LEACE())
    gone, kept, _ = answers(report)
    table = report.table.set_index("probe")["after"]
    best = table.filter(like="Linear").max(), table.max()
    assert [bar.now for bar in gone.bars] == [f"{score:.0%}" for score in best]
    assert gone.bars[1].after == pytest.approx(2 * best[1] - 1, abs=0.01)
    assert kept.bars[0].after == report.audit.concepts[0].neighbours_within_class


def test_the_worst_concept_and_a_loss_are_what_is_shown():
    X, y, t = linked(0.85)
    labels = pd.DataFrame({"<b>": X[:, 5] > 0, "y": y})
    eraser = LEACE().fit(X, y).eraser_
    gone, kept, gained = found = answers(audit(X, labels, eraser, task=t, within_task=False))
    assert (gone.question, gone.word) == ("Is “<b>”, the worst of 2, gone?", "No, it is not erased")
    assert (kept.word, gained.question) == ("“task” is hurt", "What was lost?")
    assert "“&lt;b&gt;”" in part("answers", found)


def test_an_inconclusive_result_that_a_non_linear_probe_still_reads_is_not_grey():
    X, y = oracles.blobs(400, 6)
    X[:, :3] *= 1 + 5 * y[:, None]
    after = LEACE().fit_transform(X + 20 * y[:, None], y)
    report = audit(X + 20 * y[:, None], y, after=after)
    assert report.status == "inconclusive"
    assert report.scores.concepts[0].nonlinear.after.value > 0.85
    gone = answers(report)[0]
    assert gone.word == "No, a non-linear probe still reads it"
    assert gone.colour in (BAD, MIXED)


def test_the_layouts_are_aligned_and_every_row_of_100000_is_placed(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 100)).astype("f") * np.r_[3, 2.99, np.ones(98)].astype("f")
    eraser = LEACE().fit(X[:2000], X[:2000, 5]).eraser_
    placed = view(X, eraser, "refitted")
    assert len(placed.rows) == 100_000
    assert np.abs(placed.after.points - placed.before.points).mean() < 0.1
    last = X[placed.rows[-1]]
    for panel, vector in ((placed.before, last), (placed.after, eraser(last))):
        assert panel.place(vector) == pytest.approx(panel.points[-1], abs=1e-3)


@pytest.mark.parametrize(("spread", "axes"), [(1, "refitted"), (30, "remains")])
def test_the_first_axes_are_those_that_show_the_concept(spread, axes):
    y = np.arange(900) % 2
    X = np.random.default_rng(0).normal(size=(900, 4)) * [spread, spread, 1, 1]
    X[:, 3] += 5 * y
    assert first_axes(Dataset(X), Concept("y", y, ("a", "b"))) == axes


def test_regions_are_named_by_their_own_words():
    data = load("demo:reviews")
    placed = view(data.vectors, None)
    labels = region_labels(placed.before.points, data.columns["text"].iloc[placed.rows])
    for word, site in (("food", "yelp"), ("movie", "imdb"), ("phone", "amazon")):
        label = next(label for label in labels if word in label["text"])
        near = np.square(placed.before.points - [label["x"], label["y"]]).sum(axis=1).argsort()[:30]
        assert data.columns["site"].iloc[placed.rows[near]].mode()[0] == site


def test_the_emoji_are_whole_and_their_pictures_are_their_own():
    data = load("demo:emoji")
    assert set(data.columns.groupby("name")["style"].agg(tuple)) == {
        ("colour", "colour", "ink", "ink")
    }
    rows = np.arange(0, len(data.vectors), 7)
    colourful = np.array([np.ptp(data.pictures.of(row, None), axis=2).max() > 40 for row in rows])
    assert np.mean(colourful == (data.columns["style"][rows] == "colour")) > 0.93
