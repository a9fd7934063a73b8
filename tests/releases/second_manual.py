"""A program written from what d31a6e3's manual adds. It may grow, but no line of it may change."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import erasure
from erasure import LEACE, Eraser, KernelGame, Quadratic, Scrubber, Transport, audit, load
from tests.models import tiny
from tests.releases.manual import command


def people(rows):
    rng = np.random.default_rng(0)
    is_woman = np.arange(rows) % 2
    return pd.DataFrame(
        {
            "sex": np.array(["man", "woman"])[is_woman],
            "height": np.round(rng.normal(178 - 13 * is_woman, 7), 1),
            "hours": np.round(rng.normal(40 - 4 * is_woman, 5), 1),
            "pay": np.round(rng.normal(30, 5, rows), 2),
            "job": np.where(rng.random(rows) < 0.3 + 0.4 * is_woman, "nurse", "café"),
        }
    )


def _keys(value):
    """Which keys a JSON result has, whatever they hold."""
    return {key: _keys(inner) for key, inner in value.items()} if isinstance(value, dict) else {}


def library():
    data = load("demo:reviews")
    X, columns = data.vectors[::2, :12], data.columns[::2]
    site, sentiment = columns["site"], columns["sentiment"]

    fits = [
        Quadratic(keep_task=True).fit(X, site, task=sentiment),
        Transport().fit(X, site),
        Transport(target=site[0]).fit(X, site),
    ]
    game = KernelGame(max_rounds=2).fit(X[::5], site[::5])
    fits[1].eraser_.save("moves.safetensors")
    moves = Eraser.load("moves.safetensors")
    model = make_pipeline(FunctionTransformer(moves), LogisticRegression()).fit(X, sentiment)

    report = audit(X, site, LEACE(), task=sentiment)
    report.save("report.json")
    elsewhere = PCA(11).fit(X[report.roles == "fit"]).transform(X)
    outside = audit(X, site, after=elsewhere, split=report.roles)
    return {
        "exports": dict.fromkeys(erasure.__all__),
        "erased": [fit.transform(X)[0, :3].tolist() for fit in fits],
        "game": [game.eraser_.rank, game.n_rounds_, game.gap_left_],
        "moves": [type(moves).__name__, moves.rank, moves.dimensions, dict(moves.metadata)],
        "module": moves.as_module()(torch.tensor(X))[0, :3].tolist(),
        "predicted": model.predict(X[:5]).tolist(),
        "report": [report.eraser.rank, sorted(set(report.roles)), "site" in report.verdict],
        "table": dict.fromkeys(report.table.columns),
        "saved": _keys(json.loads(Path("report.json").read_text("utf-8"))),
        "outside": [outside.status, outside.eraser, outside.to_dict()["method"]],
        "codes": ["unknown-fit-rows" in [warning.code for warning in outside.warnings]],
    }


def scrubbing():
    (model, tokenizer), rows = tiny.tiny("gpt2"), tiny.table()
    Scrubber.fit(model, tokenizer, rows["text"], rows["gender"], [1, 2]).save("gender.safetensors")
    scrubber = Scrubber.load("gender.safetensors")
    with scrubber.applied(model):
        ids = model.generate(**tokenizer("band she", return_tensors="pt"), max_new_tokens=2)
    return {
        "ranks": {name: eraser.rank for name, eraser in scrubber.erasers.items()},
        "control": list(scrubber.control(1).erasers),
        "generated": list(ids.shape),
    }


def command_line():
    people(400).to_csv("people.csv", index=False)
    asked = ["people.csv", "--concept", "sex", "--all-columns"]
    run = json.loads(command("run", *asked, "--method", "leace", "--out", "run", "--json"))
    command("apply", "run/eraser.safetensors", "people.csv", "-o", "erased.csv")
    eraser = Eraser.load("run/eraser.safetensors")
    mended = ["--leave-out", "3,17", "--missing", "job=nurse", "--label-column", "pay"]
    return {
        "run": [run["rows"], run["dimensions"], run["rank"], _keys(run)],
        "files": dict.fromkeys(sorted(path.name for path in Path("run").iterdir())),
        "inspect": json.loads(command("inspect", "people.csv", *mended, "--json")),
        "columns": list(pd.read_csv("erased.csv")),
        "applied": eraser(load("people.csv", like=eraser).vectors)[0].tolist(),
    }
