"""A program written from what 60a8c16's manual adds. It may grow, but no line of it may change."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import erasure
from erasure import LEACE, InputError, Repaint, Scrubber, audit
from tests.models import tiny
from tests.releases.manual import command
from tests.releases.second_manual import _keys


def linked_task(rows):
    """Return vectors, a concept, and a task that agrees with the concept in 85% of the rows."""
    rng = np.random.default_rng(0)
    task = rng.integers(2, size=rows)
    concept = np.where(rng.random(rows) < 0.85, task, 1 - task)
    vectors = rng.normal(size=(rows, 6)) + np.c_[3 * concept, 3 * task, np.zeros((rows, 4))]
    return vectors.astype(np.float32), concept, task


def spotted_images(count):
    """Return the pixels of 16 x 16 images, and whether each has a dark spot."""
    rng = np.random.default_rng(0)
    images = 0.5 + 0.1 * rng.normal(size=(16, 16)) + 0.02 * rng.normal(size=(count, 16, 16))
    images[1::2, 9:13, 3:7] *= 0.1
    return images.reshape(count, -1).astype(np.float32), np.array(["no", "yes"] * (count // 2))


def within_a_task():
    X, concept, task = linked_task(1200)
    within = LEACE().fit(X, concept, within=task)
    quiet = LEACE(drop_quiet=True).fit(X[:100], concept[:100])
    pixels, spot = spotted_images(60)
    moved = Repaint(target="no", shape=(16, 16)).fit(pixels, spot).transform(pixels)

    report = audit(X, concept, LEACE(), task=task)
    report.save("report.html", bare=True)
    regardless = audit(X, concept, LEACE(), task=task, within_task=False).to_dict()
    try:
        audit(X, concept, LEACE(), task=2 * concept + task)
    except InputError as error:
        remedy = error.remedy
    return {
        "exports": dict.fromkeys(erasure.__all__),
        "erased": [fit.transform(X)[0, :3].tolist() for fit in (within, quiet)],
        "spot is gone": bool(moved.reshape(-1, 16, 16)[:, 10:12, 4:6].min() > 0.2),
        "ways": [report.to_dict()["erased_within_task"], regardless["erased_within_task"]],
        "gains": _keys(regardless["gains"]),
        "odds": regardless["gains"]["odds_gap"]["outcome"],
        "remedy": remedy,
    }


def steering():
    (model, tokenizer), rows = tiny.tiny("gpt2"), tiny.table()
    fitted = Scrubber.fit(model, tokenizer, rows["text"], rows["gender"], target="woman")
    fitted.save("woman.safetensors")
    scrubber = Scrubber.load("woman.safetensors")
    with scrubber.applied(model, strength=2.0):
        ids = model.generate(**tokenizer("band she", return_tensors="pt"), max_new_tokens=2)
    return {"steers": scrubber.steering is not None, "generated": list(ids.shape)}


def comparing():
    X, concept, task = linked_task(1200)
    np.save("vectors.npy", X)
    np.save("elsewhere.npy", X[:, 1:])
    pd.DataFrame({"site": concept, "mood": task}).to_csv("labels.csv", index=False)
    asked = ["vectors.npy", "--labels", "labels.csv", "--concept", "site", "--task", "mood"]
    methods = ["--method", "leace,random", "--rank", 2, "--after", "elsewhere.npy"]
    compared = json.loads(command("compare", *asked, *methods, "--by", "odds_gap", "--json"))
    saving = ["--method", "leace", "--no-within-task", "--out", "out", "--bare-report"]
    run = json.loads(command("run", *asked, *saving, "--json"))
    return {
        "compared": {row["method"]: dict.fromkeys(row) for row in compared["results"]},
        "last": compared["results"][-1]["method"],
        "ways": [compared["erased_within_task"], run["erased_within_task"]],
        "run": _keys(run),
        "files": dict.fromkeys(sorted(path.name for path in Path("out").iterdir())),
    }
