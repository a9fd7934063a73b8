import html
import json
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.command_line import help_imports
from erasure import LEACE, Eraser, audit, load
from erasure.methods.registry import IN_ORDER
from erasure.studies.fairness import study_fairness
from tests import oracles

X, Y = oracles.blobs(1000, 6)
LABELS = pd.DataFrame(
    {
        "y": np.array(["[b]é", "b"])[Y],
        "task": X[:, 1] - X[:, 2] > np.median(X[:, 1] - X[:, 2]),
        "age": np.round(40 + 8 * X[:, 0]).astype(int),
        "pair": np.arange(1000) // 2,
        "same": "a",
        "twin": Y,
    }
)
DATA = "x.npy --labels labels.csv"
JOINED = (
    "Joined labels.csv by order, as the files share no identifier: 1,000 of 1,000 rows matched."
)


@pytest.fixture
def erasure(erasure):
    np.save("x.npy", X)
    LABELS.to_csv("labels.csv", index=False)
    return erasure


def test_inspect(erasure):
    found = json.loads(erasure(f"inspect {DATA} --json"))
    assert (found["rows"], found["dimensions"], found["notes"]) == (1000, 6, [JOINED])
    assert found["columns"]["y"]["classes"] == {"[b]é": 500, "b": 500}
    assert found["columns"]["age"]["kind"] == "ambiguous"
    assert "[b]é (500)" in erasure(f"inspect {DATA}")


@pytest.mark.usefixtures("erasure")
def test_an_ascii_terminal_does_not_crash():
    command = [sys.executable, "-m", "erasure", "inspect", *DATA.split()]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert b"[b]? (500)" in printed


@pytest.mark.parametrize("method", IN_ORDER)
def test_run_prints_the_contracts_keys(erasure, method):
    found = json.loads(
        erasure(
            f"run {DATA} --concept y --task task --group pair --rank 1 --method {method} --json"
        )
    )
    assert (found["rows"], found["dimensions"], found["method"], found["rank"]) == (
        1000,
        6,
        method,
        1,
    )
    assert {"gap_left", "edit_size", "notes"} <= set(found)
    assert found["concepts"] == [found["concept"]]
    assert found["concept"]["before"] > 0.8
    scores = {
        "chance",
        "after_same_rows",
        "after_fresh_rows",
        "nonlinear_before",
        "nonlinear_after",
    }
    assert all(0 < found["concept"][name] <= 1 for name in scores)
    assert {"metric", "before", "after"} <= set(found["task"])


def test_compare_prints_and_saves_one_table(erasure):
    command = f"compare {DATA} --concept y --method leace,splince --method random --rank 1,2"
    found = json.loads(erasure(f"{command} --json --csv table.csv"))
    table = pd.DataFrame(found["results"])
    with_original = pd.DataFrame(found["nothing_erased"] + found["results"])
    pd.testing.assert_frame_equal(pd.read_csv("table.csv"), with_original)
    assert list(table["method"]) == ["leace", "random", "random"]
    assert "needs a task" in " ".join(found["notes"])
    verbose = erasure(f"{command} --verbose")
    numbers = table.select_dtypes(float).drop(columns=["gap_left", "fit_seconds"])
    assert all(f"{value:.3f}" in verbose for value in numbers.iloc[0])
    assert f"{table['gap_left'][1]:.2%}" in verbose
    assert [name for name in table if "_" in name and name in verbose] == []


def test_a_class_and_a_number_at_once(erasure):
    found = json.loads(erasure(f"run {DATA} --concept y --concept age --kind continuous --json"))
    assert [concept["metric"] for concept in found["concepts"]] == ["accuracy", "r2"]
    assert (found["rank"], found["task"]) == (2, None)
    assert found["gap_left"] < 1e-5


def test_run_saves_and_apply_uses(erasure):
    assert "“y” is reduced, not gone" in erasure(
        f"run {DATA} --concept y --out out --refit-all --set loss=hinge"
    )
    audited = Eraser.load("out/eraser.safetensors")
    fit = (pd.read_csv("out/rows.csv")["role"] == "fit").to_numpy()
    assert oracles.gap(audited.matrix, X[fit], Y[fit]) < 1e-5
    assert audited.metadata["settings"]["loss"] == "hinge"
    everything = Eraser.load("out/eraser-all-rows-not-audited.safetensors")
    assert oracles.gap(everything.matrix, X, Y) < 1e-5
    assert (audited.metadata["audited"], everything.metadata["audited"]) == (True, False)
    for output in ("e.npy", "e.npz", "e.csv"):
        erasure(f"apply out/eraser.safetensors x.npy -o {output}")
        np.testing.assert_array_equal(load(output).vectors, load("out/erased.npz").vectors)


def test_apply_matches_a_tables_columns_by_name(erasure):
    table = pd.DataFrame(X, columns=list("abcdef")).assign(z=Y)
    table.to_csv("t.csv", index=False)
    table.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    erasure("run t.csv --concept z --out out")
    erasure("apply out/eraser.safetensors reversed.csv -o e.csv")
    np.testing.assert_allclose(pd.read_csv("e.csv")[list("abcdef")], load("out/erased.npz").vectors)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run nowhere.csv --concept y", "No such file"),
        ("run demo:nothing --concept y", "demo:reviews"),
        ("run x.npy --concept y", "--labels"),
        (f"run {DATA} --concept colour", "Choose one of 'y'"),
        (f"run {DATA} --concept same", "only one class"),
        (f"run {DATA} --concept age", "'continuous' or 'classes'"),
        (f"run {DATA} --concept y --rank 6", "1 to 5"),
        (f"run {DATA} --concept y --method magic", "rlace"),
        (f"run {DATA} --concept y --set loss=cubic", "one of logistic"),
        (f"run {DATA} --concept y --out labels.csv", "Cannot write"),
        ("apply labels.csv x.npy -o e.npy", "damaged or not an eraser"),
        ("apply e.safetensors x.npy -o x.npy", "replace an input"),
        (f"run {DATA} --concept y --method pair-pca", "--pairs"),
        (f"run {DATA} --concept y --method splince --task twin", "(--no-within-task)"),
        (f"run {DATA} --concept y --method splince --task twin --no-within-task", "share a dir"),
        (f"run {DATA} --concept y --task y", "both the concept and the task"),
        (f"run {DATA} --concept y --after x.npy --method leace", "--after erases nothing"),
        (f"run {DATA} --concept y --split task", "unknown value 'False', 'True'"),
        (f"run {DATA} --concept y --leave-out 3,1000", "from 0 to 999"),
        (f"run {DATA} --concept y --missing age=999", "'age' is never '999'"),
        (f"compare {DATA} --concept y --rank none", "whole number"),
        (f"compare {DATA} --concept y --method leace --rank 3", "spans only 1"),
        (f"run {DATA} --concept y --out o --format doc", "Choose from npz, csv"),
        (
            f"run {DATA} --concept y --eraser e --rank 2",
            "nothing is trained. Leave out --method, --rank",
        ),
        (f"inspect {DATA} --pooling cls", "has vectors already"),
        ("inspect demo:words --first 5", "has no use for the option first"),
        ("--host 127.0.0.1", "--share"),
        ("app nowhere.csv", "No such file"),
    ],
)
def test_bad_input_exits_with_2(erasure, command, message):
    assert message in erasure(command, code=2)


def test_only_a_command_that_reads_images_lists_the_image_options(erasure):
    image_options = {"--images", "--features", "--size", "--colour", "--crop", "--normalise"}
    layers, run = (
        set(re.findall(r"--[a-z-]+", erasure(f"{command} --help"))) for command in ("layers", "run")
    )
    assert image_options <= run
    assert ("--pooling" in layers, image_options & layers) == (True, set())


def test_a_busy_port_is_named(erasure):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"port {port}" in erasure(f"--port {port}", code=2)


def test_out_gives_the_vectors_back_in_their_own_format_and_others(erasure):
    LABELS.assign(embedding=X.tolist()).to_parquet("t.parquet")
    erasure("run t.parquet --concept y --out own")
    erasure("run t.parquet --concept y --out more --format csv --format projector")
    expected = Eraser.load("own/eraser.safetensors")(X)
    for path in ("own/erased.parquet", "own/erased.npz", "more/erased.csv", "more/erased.zip"):
        back = load(path)
        np.testing.assert_array_equal(back.vectors, expected)
        assert back.columns["y"].tolist() == LABELS["y"].tolist()
    assert "replace an input" in erasure("run own/erased.parquet --concept y --out own", code=2)


def test_the_reports_command_repeats_the_run(erasure):
    table = pd.DataFrame(X).add_prefix("x").join(LABELS.rename(columns={"task": "-it's"}))
    table.to_csv("t.csv", index=False)
    first = erasure(
        "run t.csv --vectors x0..x5 --label-column x3 --first 900 --concept age --kind continuous "
        "--task -it's --group pair --method rlace --set tol=0.01 --rank 2 --seed 7 --out o --json"
    )
    report = Path("o/report.html").read_text("utf-8")
    command = html.unescape(re.search('id="command">erasure (.*?)</pre>', report)[1])
    first, again = json.loads(first), json.loads(erasure([*shlex.split(command), "--json"]))
    assert (first["rows"], first["dimensions"]) == (900, 5)
    assert first | {"fit_seconds": 0} == again | {"fit_seconds": 0}


def test_a_saved_eraser_is_audited_on_other_data(erasure):
    for name, rows in (("a", slice(0, 600)), ("b", slice(600, None))):
        np.savez(name, vectors=X[rows], y=Y[rows], encoder=f"model-{name}")
    erasure("run a.npz --concept y --out a")
    found = json.loads(
        erasure("run b.npz --concept y --eraser a/eraser.safetensors --out b --json")
    )
    assert (found["method"], found["stop_reason"]) == ("saved", "loaded")
    assert found["concept"]["before"] > 0.8 > 0.65 > found["concept"]["after_same_rows"]
    assert any("for model-a, but the vectors are from model-b" in note for note in found["notes"])
    saved, fit = Eraser.load("a/eraser.safetensors"), pd.read_csv("b/rows.csv")["role"] == "fit"
    np.testing.assert_array_equal(load("b/erased.npz").vectors, saved(X[600:]))
    assert found["gap_left"] >= oracles.gap(saved.matrix, X[600:][fit], Y[600:][fit]) * 0.999 > 0

    np.savez("narrow", vectors=X[:, :5], y=Y)
    for command in (
        "run narrow.npz --concept y --eraser a/eraser.safetensors",
        "apply a/eraser.safetensors narrow.npz -o e.npz",
    ):
        assert "6 dimensions, but narrow.npz has 5" in erasure(command, code=2)
    assert "is an eraser, not data" in erasure("inspect a/eraser.safetensors", code=2)


def test_help_imports_neither_torch_nor_scikit_learn():
    (figure,) = help_imports()
    assert figure.met, figure.measured


def test_vectors_erased_elsewhere_are_matched_on_ids(erasure):
    ids, roles = [f"r{row}" for row in range(1000)], ["train", "train", "dev", "test", "test"] * 200
    table = LABELS[["y"]].assign(id=ids, part=roles)
    table.join(pd.DataFrame(X).add_prefix("d")).to_csv("before.csv", index=False)
    after = table.join(pd.DataFrame(X[:, :3]).add_prefix("pc")).sample(frac=1, random_state=0)
    after.drop(columns=["y", "part"]).to_csv("after.csv", index=False)
    command = "run before.csv --concept y --split part --seeds 2 --after"
    found = json.loads(erasure(f"{command} after.csv --json --out out"))
    given = audit(X, LABELS["y"], after=X[:, :3], split=roles, seeds=2).to_dict()
    assert (found["status"], found["verdict"]) == ("reduced", given["verdict"])
    assert found.keys() == given.keys()
    assert "Matched all 1,000 rows to after.csv on 'id'." in found["notes"]
    assert not Path("out/eraser.safetensors").exists()
    assert (
        "--split part --after after.csv --seed 0 --seeds 2" in Path("out/report.html").read_text()
    )

    after[1:].to_csv("short.csv", index=False)
    assert "no erased vector for 1 row" in erasure(f"{command} short.csv", code=2)
    after.drop(columns="id").to_csv("shuffled.csv", index=False)
    assert "disagree on 'y'" in erasure(f"{command} shuffled.csv", code=2)


@pytest.mark.usefixtures("complete_audit")
def test_the_command_prints_what_audit_gives_and_the_fairness_pages_gaps(erasure):
    found = json.loads(erasure(f"run {DATA} --concept y --task task --method leace --json"))
    report = audit(load("x.npy", labels="labels.csv"), "y", LEACE(), task="task")
    assert found["notes"][0] == JOINED
    assert found | {"fit_seconds": 0} == report.to_dict() | {"fit_seconds": 0}
    gaps = study_fairness(report).gaps("b").classifiers["Refitted"]
    assert found["fairness"]["groups"]["b"]["refitted"]["rms_gap"] == gaps.rms._asdict()


def test_compare_runs_the_panel_on_request(erasure):
    command = f"compare {DATA} --concept y --method random --rank 1 --panel --json"
    (row,) = json.loads(erasure(command))["results"]
    assert (row["status"], row["strongest"] >= row["trees_probe"] > 0.6) == ("reduced", True)


def test_a_transport_map_is_saved_applied_and_audited_again(erasure):
    ran = json.loads(erasure(f"run {DATA} --concept y --method transport --out out --json"))
    erasure("apply out/eraser.safetensors x.npy -o moved.npy")
    np.testing.assert_allclose(np.load("moved.npy"), load("out/erased.npz").vectors, atol=1e-6)
    again = json.loads(erasure(f"run {DATA} --concept y --eraser out/eraser.safetensors --json"))
    assert again["concept"]["probes"] == ran["concept"]["probes"]
