"""A text's length as the concept, although the file has no such column."""

import json

import numpy as np
import pandas as pd
import pytest

from erasure.cli import main


def test_length_is_erased_and_stays_out_of_the_erased_files(tmp_path, capsys):
    rng = np.random.default_rng(0)
    words = rng.integers(4, 60, 400)
    table = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("v")
    table["v0"] += words
    table["text"] = [f"{row:03}" + " la" * count for row, count in enumerate(words)]
    table.to_csv(tmp_path / "texts.csv", index=False)
    options = ["--concept", "length", "--method", "leace", "--json", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(tmp_path / "texts.csv"), *options])
    (length,) = json.loads(capsys.readouterr().out)["columns"]
    assert (length["name"], length["before"] > 0.9, length["after"] < 0.3) == ("length", True, True)
    assert list(pd.read_csv(tmp_path / "out/erased.csv")) == list(table)
    assert "length" not in np.load(tmp_path / "out/erased.npz")
    assert "--concept length" in (tmp_path / "out/report.html").read_text("utf-8")
