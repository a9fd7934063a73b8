"""Store what a user can store since 60a8c16. Files are made in the working folder."""

import pickle

import numpy as np
import torch

import erasure
from tests.models import tiny
from tests.releases.second_store import scrubbed_logits
from tests.releases.third_manual import linked_task, spotted_images

X, CONCEPT, TASK = linked_task(1200)
PIXELS, SPOT = spotted_images(60)
METHODS = ("LEACE-within", "RLACE-quiet", "Repaint")
REPORTS = ("report-within", "report-gains", "report-repaint")


def fitted(name):
    """Return the method of that name, fitted, and the rows to try it on."""
    if name == "Repaint":
        return erasure.Repaint(target="no", shape=(16, 16)).fit(PIXELS, SPOT), PIXELS
    if name == "RLACE-quiet":
        return erasure.RLACE(drop_quiet=True).fit(X[:100], CONCEPT[:100]), X[:20]
    return erasure.LEACE().fit(X, CONCEPT, within=TASK), X[:20]


def _reports():
    repaint = erasure.Repaint(target="no", shape=(16, 16))
    pairs = np.arange(len(X)) // 2
    return {
        "report-within": erasure.audit(X, CONCEPT, erasure.LEACE(), task=TASK),
        "report-gains": erasure.audit(
            X, CONCEPT, erasure.LEACE(), task=TASK, groups=pairs, within_task=False, seeds=2
        ),
        "report-repaint": erasure.audit(PIXELS, SPOT, repaint),
    }


def store(folder):
    pickled, numbers = _reports(), {}
    for name, report in pickled.items():
        report.save(folder / f"{name}.json")
    for name in METHODS:
        pickled[name], rows = fitted(name)
        numbers[name] = pickled[name].transform(rows)
    pickled["LEACE-within"].eraser_.save(folder / "within.safetensors")

    (model, tokenizer), rows = tiny.tiny("gpt2", hidden_size=8, num_hidden_layers=2), tiny.table()
    steering = erasure.Scrubber.fit(
        model, tokenizer, rows["text"], rows["gender"], target="woman", strength=2.0
    )
    steering.save(folder / "steering.safetensors")
    torch.save(model.state_dict(), folder / "steered-model.pt")
    pickled["Scrubber-steering"] = steering
    numbers["steering"] = scrubbed_logits(steering, model.state_dict())

    for name, value in pickled.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(value))
    np.savez(folder / "third-numbers.npz", **numbers)
