"""A program written from the first release's manual. It may grow, but no line of it may change."""

import contextlib
import io
import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

import erasure
from erasure import LEACE, RLACE, SPLINCE, Eraser, InputError, Moments, PairPCA, load


def command(*arguments):
    """What `erasure` prints, or its exit code if that is not 0."""
    printed = io.StringIO()
    with patch.object(sys, "argv", ["erasure", *map(str, arguments)]):
        try:
            with contextlib.redirect_stdout(printed):
                runpy.run_module("erasure", run_name="__main__")
        except SystemExit as ended:
            return ended.code or printed.getvalue()


def library():
    data = load("demo:reviews", progress=lambda line, done: None)
    X, columns = data.vectors[::3, :40], data.columns[::3]
    site = columns["site"]

    method = RLACE(rank=None, random_state=0).fit(X, site)
    for step in RLACE().steps(X, site):
        if step.gap_left < 1e-3:
            break
    both = LEACE().fit(X, columns[["site", "sentiment"]])
    careful = SPLINCE().fit(X, site, task=columns["sentiment"])
    paired = PairPCA().fit(X, pairs=np.array([[0, 500], [1, 501]]))

    batches = [(X[start : start + 250], site[start : start + 250]) for start in range(0, 1000, 250)]
    streamed = LEACE()
    for batch in batches:
        streamed.partial_fit(*batch)
    summed = LEACE().fit_moments(sum(Moments.of(*batch) for batch in batches))

    method.eraser_.save("site.safetensors")
    eraser = Eraser.load("site.safetensors")
    fits = (method, both, careful, paired, streamed, summed)
    return {
        "exports": dict.fromkeys(erasure.__all__),
        "data": [data.name, data.encoder, data.notes, list(data.vectors.shape)],
        "erased": [fit.transform(X)[0, :3].tolist() for fit in fits],
        "ended": [[fit.stop_reason_, fit.n_rounds_, fit.notes_] for fit in fits],
        "step": [step.round, step.best, step.stop_reason, step.eraser.rank, step.eigenvalues[0]],
        "rows": streamed.moments_.rows,
        "rayleigh": erasure.solve_rayleigh(np.cov(X.T), rank=2).value,
        "eraser": [eraser.rank, eraser.dimensions, float(np.trace(eraser.matrix))],
        "metadata": dict(eraser.metadata),
        "module": eraser.as_module()(torch.tensor(X))[0, :3].tolist(),
        "error": issubclass(InputError, ValueError),
    }


def command_line():
    data = load("demo:reviews")
    np.save("vectors.npy", data.vectors[::2, :24])
    data.columns[::2][["site", "sentiment"]].to_csv("labels.csv", index=False)
    given = ["vectors.npy", "--labels", "labels.csv"]
    asked = [*given, "--concept", "site", "--task", "sentiment", "--kind", "classes", "--seed", 3]
    method = ["--method", "leace", "--rank", 2, "--set", "shrinkage=0.1"]
    saving = ["--out", "out", "--format", "csv", "--refit-all"]
    results = {
        "inspect": json.loads(command("inspect", *given, "--first", 1200, "--json")),
        "run": json.loads(command("run", *asked, *method, *saving, "--json")),
        "saved": json.loads(command("run", *asked, "--eraser", "out/eraser.safetensors", "--json")),
        "compare": json.loads(command("compare", *asked, "--method", "pls", "--rank", 2, "--json")),
        "files": dict.fromkeys(sorted(path.name for path in Path("out").iterdir())),
        "roles": pd.read_csv("out/rows.csv")["role"][:20].tolist(),
        "refused": command("run", *given, "--concept", "absent"),
    }
    command("apply", "out/eraser.safetensors", *given, "-o", "erased.npy")
    return results | {"applied": np.load("erased.npy")[0, :3].tolist()}
