"""Measure how well Repaint changes photographs and drawn faces, and how long it takes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import real_data
from benchmarks.measuring import Figure, seconds
from benchmarks.strongest import fit_probe_and_test_rows
from erasure import LEACE, Dataset, Repaint, Transport, audit, load
from erasure.dataset.pictures import Canvas, ImageFile
from erasure.demos.faces import ATTRIBUTES
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL, ImageFeatures
from erasure.encoders.images import encode_images
from erasure.eraser.alignment import warped
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice, default_choice
from erasure.metrics.evenness import darkness_ratio
from erasure.utils.arrays import Array
from erasure.utils.progress import silent

_SEEDS = (0, 1, 2)  # the settings were chosen on seeds 10 and 11
_JUDGED = 100


def _canvas(data: Dataset) -> Canvas:
    assert data.canvas
    return data.canvas


def _features(canvas: Canvas, vectors: Array) -> Array:
    """Return the image model's embeddings of these pixel vectors."""
    files = [ImageFile("", partial(canvas.pixels, vector)) for vector in vectors]
    return encode_images(files, ImageFeatures(DEFAULT_IMAGE_MODEL, 112), [], silent)[0]


def _judged(data: Dataset, features: Array, target: int, seed: int) -> tuple[float, float, float]:
    """Repaint the held-out faces outside the target class, and score them with a classifier.

    Return the shares that the classifier puts outside the target class before and after repainting,
    and the share whose nearest real photograph shows the same person.
    """
    smiles, canvas = data.columns["smile"].to_numpy(int), _canvas(data)
    is_paired = "person" in data.columns
    people = data.columns["person"].factorize()[0] if is_paired else np.arange(len(smiles))
    fit = np.random.default_rng(seed).permutation(people.max() + 1)[people] <= people.max() // 2
    judge = LogisticRegression(C=0.01, max_iter=500).fit(features[fit], smiles[fit])
    method = Repaint(target=target, shape=canvas.shape).fit(data.vectors[fit], smiles[fit])
    rows = np.flatnonzero(~fit & (smiles != target))[:_JUDGED]
    after = _features(canvas, method.transform(data.vectors[rows]))
    real = np.flatnonzero(smiles == target if is_paired else ~fit)
    known = features[real] - features.mean(axis=0)
    nearest = ((after - features.mean(axis=0)) @ known.T / np.linalg.norm(known, axis=1)).argmax(1)
    was, still = (
        (judge.predict(embeddings) != target).mean() for embeddings in (features[rows], after)
    )
    return was, still, (people[real[nearest]] == people[rows]).mean()


def _photographs() -> dict[str, Dataset]:
    return {
        "London": load(real_data.folder() / "london-aligned.zip", size=100, colour=True),
        "GENKI": load(real_data.folder() / "genki-smiles.zip", size=64),
    }


def jittered(data: Dataset, seed: int = 0) -> Dataset:
    """Shift, turn and scale each image at random, by up to 6% of its width, 12 degrees and 10%."""
    canvas, rng = _canvas(data), np.random.default_rng(seed)
    scale, turn, across, down = rng.uniform(-1, 1, (4, len(data.vectors)))
    poses = np.c_[
        (1 + 0.1 * scale) * np.exp(1j * np.radians(12) * turn), 0.06 * (across + 1j * down)
    ]
    images = map(warped, canvas.planes(data.vectors), poses)
    return replace(data, vectors=np.array([canvas.vector_of(i.clip(0, 1)) for i in images]))


def loosely_cropped_photographs() -> Iterator[Figure]:
    """Measure how well Repaint removes smiles from faces that are not aligned."""
    for name, aligned in _photographs().items():
        data = jittered(aligned)
        features = _features(_canvas(data), data.vectors)
        was, still, _ = np.mean([_judged(data, features, 0, seed) for seed in _SEEDS], axis=0)
        yield Figure(
            f"{name}, jittered and repainted: smiling faces that are still called smiling",
            f"{still:.1%}, from {was:.1%}",
            "at most 25%",
            still <= 0.25,
        )


def _darkness_ratio(data: Dataset, choice: MethodChoice, seed: int) -> float:
    """Return how much more the darkest tenth of the held-out faces is edited than the others."""
    group = "person" if "person" in data.columns else None
    experiment = Experiment(data, Question(("smile",), group=group, seed=seed))
    eraser = experiment.refit(choice, experiment.split.open_rows(), Callbacks())
    before = data.vectors[experiment.split.held_out()]
    return darkness_ratio(_canvas(data), before, eraser(before))


def dark_faces() -> Iterator[Figure]:
    """Check that the default methods do not edit the darkest faces much more than the others."""
    london, genki = (real_data.folder() / n for n in ("london-aligned.zip", "genki-smiles.zip"))
    sets = {
        "London, grey": load(london),
        "London, colour": load(london, size=100, colour=True),
        "GENKI": load(genki),
        "Drawn faces": load("demo:faces"),
    }
    for name, data in sets.items():
        neutral = str(data.columns["smile"].min())
        move = MethodChoice(
            "transport" if name == "Drawn faces" else "repaint", None, {"target": neutral}
        )
        for choice in (default_choice(data), move, MethodChoice("mean-projection")):
            ratios = [_darkness_ratio(data, choice, seed) for seed in range(5)]
            is_default = choice.method != "mean-projection"
            yield Figure(
                f"{name}, {choice.title}: the darkest tenth's edit against the others', five seeds",
                f"{np.mean(ratios):.2f} times, from {min(ratios):.2f} to {max(ratios):.2f}",
                "at most 1.25" if is_default else "none",
                not is_default or bool(np.mean(ratios) <= 1.25),
            )


def repainted_photographs() -> Iterator[Figure]:
    """Measure how well Repaint removes and adds smiles, and whether the person stays the same."""
    for (name, data), most in zip(_photographs().items(), (0.15, 0.25), strict=True):
        features = _features(_canvas(data), data.vectors)
        for target, called in ((0, "smiling"), (1, "neutral")):
            was, still, same = np.mean([_judged(data, features, target, s) for s in _SEEDS], axis=0)
            yield Figure(
                f"{name}, repainted: {called} faces that are still called {called}",
                f"{still:.1%}, from {was:.1%}; {same:.1%} nearest to the same person",
                "none" if target else f"at most {most:.0%}; at least 98%",
                bool(target) or (still <= most and same >= 0.98),
            )


def repainting_speed() -> Iterator[Figure]:
    """Time Repaint against a LEACE fit and audit, and with ten times the images."""
    london, genki = _photographs().values()

    def moved(data: Dataset, fitted: int, shown: int) -> Array:
        method = Repaint(shape=_canvas(data).shape)
        method.fit(data.vectors[:fitted], data.columns["smile"][:fitted])
        return np.asarray(method.transform(data.vectors[-shown:]))

    def audited() -> None:
        fresh = Dataset(london.vectors, london.columns)  # which has kept no scores
        audit(fresh, "smile", LEACE(), groups="person")

    gallery, leace = seconds(partial(moved, london, 102, 8)), seconds(audited)
    yield Figure(
        "Fitting Repaint on London and a gallery of eight, against one LEACE fit and audit",
        f"{gallery / leace:.2f} ({gallery:.2f} s against {leace:.1f} s)",
        "at most 1",
        gallery <= leace,
    )
    shuffled = np.random.default_rng(0).permutation(len(genki.vectors))
    genki = Dataset(
        genki.vectors[shuffled], genki.columns.iloc[shuffled].reset_index(), pictures=genki.pictures
    )
    few, many = (seconds(partial(moved, genki, count, count)) for count in (360, 3600))
    yield Figure(
        "Fitting and repainting 3,600 of GENKI's faces, against 360",
        f"{many / few:.1f} times ({many:.1f} s)",
        "at most 12",
        many <= 12 * few,
    )


def _share_left(faces: Dataset, attribute: str, method: Any) -> float:
    """Return how much of the way to the ideal result remains after a method edits drawn faces.

    The ideal is the same face, drawn without the attribute. The result is the held-out faces'
    squared distance to it after the edit, divided by that before.
    """
    assert faces.pictures
    assert faces.pictures.without
    labels, shares = faces.columns[attribute].to_numpy(), []
    for seed in _SEEDS:
        fit, _, test = fit_probe_and_test_rows(len(labels), seed)
        rows = test[labels[test] == "yes"]
        truth = np.array([faces.pictures.without(row, attribute) for row in rows])
        after = method.fit(faces.vectors[fit], labels[fit]).transform(faces.vectors[rows])
        shares.append(np.square(after - truth).sum() / np.square(faces.vectors[rows] - truth).sum())
    return float(np.mean(shares))


def moved_faces() -> Iterator[Figure]:
    """Measure how close Transport, Repaint and LEACE come to a face drawn without the attribute."""
    faces = load("demo:faces")
    methods = Transport(target="no"), Repaint(target="no", shape=_canvas(faces).shape), LEACE()
    for attribute in ATTRIBUTES:
        moved, repainted, erased = (_share_left(faces, attribute, method) for method in methods)
        yield Figure(
            f"Drawn faces moved to no {attribute}: the squared distance left",
            f"Transport {moved:.1%}, Repaint {repainted:.1%}, LEACE {erased:.1%}",
            "at most 12%" if attribute == "smile" else "none",
            attribute != "smile" or moved <= 0.12,
        )
