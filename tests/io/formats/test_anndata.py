"""anndata itself writes the files that we read, and reads the files that we write."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from erasure import load
from erasure.io.save import write_dataset
from tests.io.saving import cells
from tests.releases.manual import command

pytestmark = pytest.mark.slow

WRITE = """
import anndata, numpy as np, pandas as pd, scipy.sparse
anndata.settings.allow_write_nullable_strings = True
rng, rows = np.random.default_rng(0), np.arange(300)
obs = pd.DataFrame({
    "batch": pd.Categorical.from_codes(np.where(rows == 0, -1, rows % 2), ["v2", "v3"]),
    "donor": pd.array([None, *rows[1:]], "Int32"),
    "note": pd.array([None, *map(str, rows[1:])], "string"),
    "doublet": rows % 3 == 0,
}, index=[f"AAAC-{row}" for row in rows])
counts = rng.poisson(0.3, (300, 20)).astype("f4")
pca = (rng.normal(size=(300, 10)) + 3 * (rows % 2)[:, None]).astype("f4")
obsm = {"X_pca": pca, "X_umap": pca[:, :2]}
cells = anndata.AnnData(scipy.sparse.csr_matrix(counts), obs, obsm=obsm, uns={"about": "mine"})
cells.write_h5ad("cells.h5ad", compression="gzip")
np.savez("truth.npz", pca=pca, counts=counts)
"""
READ = """
import anndata, numpy as np, pandas as pd
old, new, part = map(anndata.read_h5ad, ["cells.h5ad", "o/erased.h5ad", "part.h5ad"])
pd.testing.assert_frame_equal(old.obs, new.obs)
assert (old.X != new.X).nnz == 0 and new.uns["about"] == "mine"
assert sorted(new.obsm) == ["X_pca", "X_pca_erased", "X_umap"]
np.testing.assert_array_equal(new.obsm["X_pca"], old.obsm["X_pca"])
np.testing.assert_array_equal(new.obsm["X_pca_erased"], np.load("o/erased.npz")["vectors"])
assert list(part.obs_names) == list(old.obs_names[:5]) and part.obs["batch"].iloc[1] == "v3"
np.testing.assert_array_equal(part.obsm["X_pca_erased"], -old.obsm["X_pca"][:5])
"""


def with_anndata(script):
    apart = {**os.environ, "PYTHONPATH": str(Path(sys.prefix) / "anndata")}
    done = subprocess.run([sys.executable, "-c", script], env=apart, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_scanpys_convention_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_anndata(WRITE)
    truth, data = np.load("truth.npz"), load("cells.h5ad")
    np.testing.assert_array_equal(data.vectors, truth["pca"])
    np.testing.assert_array_equal(load("cells.h5ad", vector_columns="X").vectors, truth["counts"])
    assert {name: cells(column)[:2] for name, column in data.columns.items()} == {
        "obs_id": ["AAAC-0", "AAAC-1"],
        "batch": [None, "v3"],
        "donor": [None, 1],
        "note": [None, "1"],
        "doublet": [True, False],
    }
    run = "run cells.h5ad --vectors X_pca --concept batch --method leace --out o"
    command(*run.split())
    part = load("cells.h5ad", first=5)
    write_dataset(replace(part, vectors=-part.vectors), Path("part.h5ad"))
    with_anndata(READ)
    once = load("o/erased.h5ad")
    write_dataset(replace(once, vectors=-once.vectors), Path("twice.h5ad"))
    np.testing.assert_array_equal(load("twice.h5ad").vectors, -once.vectors)
