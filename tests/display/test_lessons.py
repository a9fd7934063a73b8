"""Each chapter's claim, checked on the points that its film draws."""

import itertools
import json
import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from erasure.display.lessons import CHAPTERS, relaxation

SETTINGS = [
    (number, dict(zip(chapter.settings, options, strict=True)))
    for number, chapter in enumerate(CHAPTERS, start=1)
    for options in itertools.product(*chapter.settings.values())
]


def film(number, **settings):
    return CHAPTERS[number - 1].film(**settings)


def places(track):
    return np.stack(list(track["places"].values()), axis=-1)


def moving_classes(scene, frame):
    """The moving points, and their classes as their shapes show them."""
    *_, track = [t for t in scene.tracks if places(t).shape[1] >= 200]
    symbols = scene.figure.data[track["trace"]].marker.symbol
    return places(track)[frame], (np.array(symbols) == "diamond").astype(int)


def accuracy(points, labels):
    """The ridge keeps the drawing's rounding from counting."""
    return LogisticRegression(C=1).fit(points, labels).score(points, labels)


def gap(points, labels):
    return np.linalg.norm(points[labels == 1].mean(axis=0) - points[labels == 0].mean(axis=0))


def percentages(caption):
    return [int(number) for number in re.findall(r"(\d+)%", caption)]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "settings"), SETTINGS, ids=str)
def test_every_setting_has_a_frame_for_every_place_on_the_slider(number, settings):
    shown = json.loads(film(number, **settings).describe())["film"]
    count = len(shown["values"])
    assert len(set(shown["values"])) == len(shown["captions"]) == count > shown["start"]
    lengths = {len(p) for scene in shown["tracks"] for t in scene for p in t["places"].values()}
    assert lengths == {count}
    assert re.findall(r"(?i)\b(?:nan|inf|none)\b", " ".join(shown["captions"])) == []


def test_a_probe_finds_clouds_apart_and_only_guesses_when_they_meet():
    shown = film(1)
    assert accuracy(*moving_classes(shown.scenes[0], shown.start)) > 0.9
    assert percentages(shown.captions[shown.start])[0] > 90
    assert percentages(film(1, balance="4 to 1").captions[0]) == [80, 80]


@pytest.mark.parametrize("shape", CHAPTERS[1].settings["shape"])
def test_the_loss_peaks_where_the_centres_meet(shape):
    shown = film(2, shape=shape)
    (peak,) = [angle for angle, text in enumerate(shown.captions) if "peak" in text]
    assert (peak, percentages(shown.captions[peak])) == (30, [50])
    assert gap(*moving_classes(shown.scenes[0], peak)) < 0.01
    assert accuracy(*moving_classes(shown.scenes[0], shown.start)) > 0.85


def test_the_classifiers_direction_leaves_the_concept_and_the_games_does_not():
    shown = film(3)
    inlp, game = shown.scenes
    assert accuracy(*moving_classes(inlp, shown.stride)) >= 0.75
    assert accuracy(*moving_classes(inlp, -1)) >= 0.7
    assert gap(*moving_classes(game, shown.stride)) < 0.01
    left, *at_chance = percentages(shown.captions[shown.stride])
    assert (left >= 75, at_chance) == (True, [50, 50])
    assert gap(*moving_classes(film(3, shape="Round").scenes[0], shown.stride)) < 0.01


def test_the_players_take_turns_and_settle_or_circle():
    settle, circle = (places(film(4, rates=r).scenes[1].tracks[0]) for r in ("Settle", "Circle"))
    settling, circling = (path[:, 0] - 30 for path in (settle, circle))
    assert np.abs(settling[-100:]).max() < 4 < np.ptp(settling)
    assert circling[-100:].min() < -8 < 8 < circling[-100:].max()
    turns = [np.count_nonzero(np.diff(np.sign(path))) for path in (settling, circling)]
    assert turns[0] < 4 < 10 < turns[1]
    assert (np.diff(settle[:, 0])[::2] == 0).all()


def test_a_step_leaves_the_disc_and_comes_back_to_its_nearest_point():
    ascent, start = relaxation.ascend(), film(5).start
    stepped, projected = map(relaxation.on_disc, (ascent.stepped, ascent.projected))
    radius = np.linalg.norm(stepped, axis=1)
    assert radius[0] < 1 < radius[start]
    np.testing.assert_allclose(projected, stepped / np.maximum(radius, 1)[:, None], atol=1e-9)
    np.testing.assert_allclose(ascent.shifted.clip(0, 1), ascent.clipped, atol=1e-9)
    back = ascent.projected[start]
    np.testing.assert_allclose(back @ back, back, atol=1e-9)


def test_the_means_meet_either_way_and_leace_edits_less():
    edits = []
    for scene in film(6).scenes:
        (before, labels), (after, _) = (moving_classes(scene, frame) for frame in (0, -1))
        assert gap(after, labels) < 0.01 < 2 < gap(before, labels)
        edits.append(after - before)
    assert np.square(edits[1]).sum() < 0.9 * np.square(edits[0]).sum()
    assert np.linalg.matrix_rank(np.vstack(edits), tol=0.05) == 1
    assert "0.00 on the left, 0.00 on the right" in film(6, case="Regression").captions[-1]
    curve = film(6, case="Rayleigh").scenes[1].figure
    assert min(curve.data[0].y) == pytest.approx(curve.layout.shapes[0].y0, abs=0.005)


@pytest.mark.parametrize("case", ["Rings", "XOR"])
def test_a_pattern_survives_for_a_non_linear_probe(case):
    shown = film(7, case=case)
    assert accuracy(*moving_classes(shown.scenes[0], 0)) > 0.95
    after = moving_classes(shown.scenes[0], -1)
    assert gap(*after) < 0.01
    assert cross_val_score(KNeighborsClassifier(), *after).mean() > 0.95
    linear, curved = percentages(shown.captions[-1])
    assert (linear, curved > 95) == (50, True)


def test_a_correlated_task_suffers_and_few_rows_leak():
    apart, together = (moving_classes(film(7, case="Task").scenes[0], frame) for frame in (0, -1))
    assert accuracy(*together) < 0.65 < 0.95 < accuracy(*apart)
    captions = film(7, case="Few rows").captions
    (same, few), (_, many) = percentages(captions[0]), percentages(captions[-1])
    assert (same, few >= 62, many <= 55) == (50, True, True)


def test_three_sites_take_two_directions():
    assert "removes 2 of them" in film(8, data="Reviews").captions[0]


@pytest.mark.parametrize("method", CHAPTERS[8].settings["method"])
def test_the_second_step_hides_what_the_first_left(method):
    shown = film(9, method=method)
    flat, last = (moving_classes(shown.scenes[0], frame) for frame in (10, -1))
    curved = [cross_val_score(KNeighborsClassifier(15), *step).mean() for step in (flat, last)]
    assert accuracy(*flat) < 0.65 < 0.8 < curved[0]
    assert curved[1] < 0.62
    assert abs(percentages(shown.captions[-1])[0] - 100 * curved[1]) < 10
