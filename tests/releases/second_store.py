"""Store what a user can store since d31a6e3. Files are made in the working folder."""

import pickle
import re
import shutil

import numpy as np
import torch

import erasure
from tests.models import tiny
from tests.releases.manual import command
from tests.releases.second_manual import people

METHODS = {
    "Quadratic": ("Quadratic", {}),
    "KernelGame": ("KernelGame", {"max_rounds": 2}),
    "Transport": ("Transport", {}),
    "Transport-target": ("Transport", {"target": "woman"}),
}
PEOPLE = people(80)
FRAME = PEOPLE[["height", "hours", "pay"]]


def scrubbed_logits(scrubber, weights):
    model, tokenizer = tiny.tiny("gpt2", hidden_size=8, num_hidden_layers=2)
    model.load_state_dict(weights)
    with torch.no_grad(), scrubber.applied(model):
        return model(**tokenizer("band she dill", return_tensors="pt")).logits.numpy()


def _store_scrubber(folder):
    (model, tokenizer), rows = tiny.tiny("gpt2", hidden_size=8, num_hidden_layers=2), tiny.table()
    scrubber = erasure.Scrubber.fit(model, tokenizer, rows["text"], rows["gender"])
    scrubber.save(folder / "scrubber.safetensors")
    torch.save(model.state_dict(), folder / "scrubbed-model.pt")
    return scrubber, scrubbed_logits(scrubber, model.state_dict())


def _store_text_eraser(folder):
    tiny.table().to_csv("texts.csv", index=False)
    encoding = ["--encoder", tiny.saved("bert", "tiny-bert"), "--pooling", "cls", "--layer", 2]
    asked = ["--concept", "gender", "--method", "leace", "--prompt", "band "]
    command("run", "texts.csv", *encoding, *asked, "--out", "text-run")
    return erasure.Eraser.load(
        shutil.copy("text-run/eraser.safetensors", folder / "text.safetensors")
    )


def store(folder):
    pickled, numbers = {}, {}
    for name, (kind, settings) in METHODS.items():
        method = pickled[name] = getattr(erasure, kind)(**settings).fit(FRAME, PEOPLE["sex"])
        method.eraser_.save(folder / f"{name}.safetensors")
        numbers[name] = method.transform(FRAME)
    pickled["TransportMap"] = pickled["Transport"].eraser_
    torch.save(pickled["TransportMap"].as_module(), folder / "transport.pt")

    pickled["Scrubber"], numbers["scrubber"] = _store_scrubber(folder)
    numbers["text"] = _store_text_eraser(folder)(np.eye(16))

    PEOPLE.to_csv("people.csv", index=False)
    asked = ["--concept", "sex", "--all-columns", "--method", "leace"]
    command("run", "people.csv", *asked, "--refit-all", "--out", "run")
    page = shutil.copytree("run", folder / "run") / "report.html"
    # Plotly's own script, which is nearly all of the page's 5 MB, is left out.
    plotly = max(re.findall(rb"(?s)<script[^>]*>(.*?)</script>", page.read_bytes()), key=len)
    page.write_bytes(page.read_bytes().replace(plotly, b""))
    pickled["Dataset-table"] = erasure.load("people.csv", like="run/eraser.safetensors")

    report = erasure.audit(FRAME, PEOPLE["sex"], erasure.LEACE(), task=PEOPLE["job"])
    pickled["report"], numbers["report"] = report, report.eraser(FRAME)
    report.save(folder / "report.json")
    report.table.to_csv(folder / "report.csv", index=False)

    for name, value in pickled.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(value))
    np.savez(folder / "second-numbers.npz", **numbers)
