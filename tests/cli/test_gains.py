import json
import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.experiment.test_within_task import linked

ASKED = "x.npy --labels labels.csv --concept y --task t"


@pytest.fixture(autouse=True)
def files(erasure):
    X, y, t = linked(0.85, 1000, seed=4)
    np.save("x.npy", X)
    np.save("peer.npy", X[:, 1:])
    pd.DataFrame({"y": y, "t": t}).to_csv("labels.csv", index=False)


@pytest.mark.parametrize(("flag", "is_within"), [("", True), ("--no-within-task", False)])
def test_the_way_is_said_and_repeated(erasure, flag, is_within):
    printed = erasure(f"run {ASKED} --method leace {flag} --out out")
    assert ("erased only within" in printed, "changed sign" in printed) == (
        is_within,
        not is_within,
    )
    command = re.search('id="command">erasure (.*?)<', Path("out/report.html").read_text("utf-8"))
    found = json.loads(erasure([*shlex.split(unescape(command[1])), "--json"]))
    assert found["erased_within_task"] is is_within
    assert found["gains"] == json.loads(Path("out/audit.json").read_text("utf-8"))["gains"]


def test_a_peer_stands_beside_our_methods_and_a_gain_ranks_them(erasure):
    command = f"compare {ASKED} --method random,leace --rank 2 --after peer.npy"
    found = json.loads(erasure(f"{command} --by odds_gap --json --csv table.csv"))
    rows = {row["method"]: row for row in found["results"]}
    assert (list(rows)[-1], rows["peer.npy"]["rank"], rows["leace"]["rank"]) == ("random", None, 2)
    alone = json.loads(erasure(f"run {ASKED} --after peer.npy --json"))
    assert (rows["peer.npy"]["status"], rows["peer.npy"]["odds_gap"]) == (
        alone["status"],
        alone["gains"]["odds_gap"]["after"],
    )
    assert "does not apply" in erasure(f"{command} --by match_recall", 2)
    assert "peer.npy" in erasure(f"{command} --csv peer.npy", 2)


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "run --no-within-task",
        "compare --method leace,pls,random,top-variance --rank 1,2,3,4,5,6,7",
    ],
)
def test_the_summary_fits_a_screen(erasure, command):
    lines = erasure(f"{command} {ASKED}").splitlines()
    assert (5 < len(lines) <= 30, max(map(len, lines)) <= 100) == (True, True)
    assert len(erasure(f"{command} {ASKED} --verbose").splitlines()) > len(lines)
