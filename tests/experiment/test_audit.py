import json
import pickle
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceEraser
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from erasure import LEACE, SPLINCE, Dataset, InputError, audit
from erasure.errors import with_keywords
from erasure.metrics import probing

RNG = np.random.default_rng(0)
Y, TASK = RNG.integers(2, size=(2, 1200))
X = RNG.normal(size=(1200, 4)) + np.outer(Y, [3, 0, 0, 0]) + np.outer(TASK, [0, 2, 0, 0])
ROLES = np.array(["train", "train", "dev", "test"] * 300)


def codes(report):
    return [warning.code for warning in report.warnings]


def test_glove_gets_the_statuses_that_scikit_learn_supports(glove):
    vectors, gender = glove.vectors, pd.factorize(glove.columns["gender"])[0]
    roles = np.random.default_rng(0).choice(["train", "train", "dev", "test"], len(gender))
    fit, dev, test = (roles == role for role in ("train", "dev", "test"))
    # In float32 this eraser only shrinks the direction, and whitening then reads it perfectly.
    precise = torch.tensor(vectors).double()
    leace = LeaceEraser.fit(precise[fit], torch.tensor(gender[fit]))
    data = Dataset(vectors, pd.DataFrame({"gender": gender, "role": roles}))

    def scores(after):
        models = (make_pipeline(StandardScaler(), m) for m in (LogisticRegression(), SVC()))
        return [m.fit(after[dev], gender[dev]).score(after[test], gender[test]) for m in models]

    report = audit(data, "gender", leace, split="role")
    linear, kernel = scores(leace(precise).numpy())
    assert (report.status, linear < 0.55, kernel > 0.9) == ("linearly-erased", True, True)
    found = report.to_dict()["concept"]
    assert [found["after_fresh_rows"], found["nonlinear_after"]] == pytest.approx(
        [linear, kernel], abs=0.02
    )

    report = audit(data, "gender", PCA(20), split="role")
    assert (report.status, scores(report.eraser.transform(vectors))[0] > 0.95) == (
        "not-erased",
        True,
    )
    assert audit(data, "gender", after=vectors.copy(), split="role").status == "not-erased"


def test_a_map_and_its_output_get_the_same_audit():
    fitted = audit(X, Y, LEACE(), split=ROLES)
    eraser = LEACE().fit(X[ROLES == "train"], Y[ROLES == "train"]).eraser_
    np.testing.assert_allclose(fitted.eraser.matrix, eraser.matrix, atol=1e-9)
    for given in (
        {"erasure": eraser},
        {"erasure": lambda rows: eraser(rows)},
        {"after": eraser(X)},
    ):
        report = audit(X, Y, split=ROLES, **given)
        pd.testing.assert_frame_equal(report.table, fitted.table, atol=0.01)
        assert "unknown-fit-rows" not in codes(report)
    unknown = audit(X, Y, eraser).warnings[0]
    assert (unknown.code, with_keywords(unknown)[-9:]) == ("unknown-fit-rows", "(split=).")


def test_no_probe_of_the_panel_trains_on_the_erasers_rows_or_past_its_sample(monkeypatch):
    seen = []
    for name, real in probing.PANEL.items():
        spy = lambda *given, real=real: seen.append(given[2:4]) or real(*given)  # noqa: E731
        monkeypatch.setitem(probing.PANEL, name, spy)
    monkeypatch.setattr(probing, "PANEL_ROWS", 200)
    monkeypatch.setattr(probing, "PANEL_TESTS", 100)
    monkeypatch.setattr(probing, "_TESTS_OF_A_CLASS", 20)
    report = audit(X, Y, LEACE())
    assert [(set(report.roles[rows]), len(rows), len(test)) for rows, test in seen] == [
        ({"probe"}, 200, 100)
    ] * 8


def test_a_transformer_is_fitted_on_the_fit_rows_and_may_change_the_width(tmp_path):
    given = PCA(2)
    report = audit(pd.DataFrame(X, columns=list("abcd")), Y, given, task=TASK)
    np.testing.assert_allclose(report.eraser.mean_, X[report.roles == "fit"].mean(axis=0))
    found = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert (found["status"], found["edit_size"], hasattr(given, "mean_")) == (
        "not-erased",
        None,
        False,
    )
    assert any("edit size is not reported" in note for note in found["notes"])
    assert list(found["fairness"]["groups"]["0"]) == ["before", "refitted"]
    report.save(tmp_path / "report.html")
    assert "PCA, rotated to match Before" in (tmp_path / "report.html").read_text()


def test_a_function_cannot_change_the_originals():
    def in_place(rows):
        rows[:, 0] = 0
        return rows

    assert audit(X, Y, in_place).to_dict()["concept"]["before"] > 0.9


@pytest.mark.parametrize(
    "hide",
    [
        lambda X: X * 1e-6,
        lambda X: X * [1e-4, 1, 1, 1],
        lambda X: X - 0.999 * np.outer(X @ [0.6, 0, 0.8, 0], [0.6, 0, 0.8, 0]),
        lambda X: np.c_[X[:, 1:], X[:, 1] + 1e-3 * X[:, 0], X[:, 2] ** 2],
        lambda X: X + 1e4 * X[:, [3]],
    ],
    ids=["all shrunk", "a column shrunk", "a direction shrunk", "in a difference", "drowned"],
)
def test_what_is_only_turned_down_is_not_erased(hide):
    assert audit(X, Y, hide).to_dict()["concept"]["after_fresh_rows"] > 0.9


def test_a_quantity_is_probed_by_the_whole_panel():
    report = audit(X, X[:, 2] + X[:, 3] ** 2, LEACE())
    found = report.to_dict()["concept"]
    assert list(found["probes"]) == ["kernel", "mlp", "neighbours", "trees"]
    assert (
        min(probe["after"] for probe in found["probes"].values()) > 0.1 > found["after_fresh_rows"]
    )
    assert found["strongest_after"] == report.table["after"].max() > 0.5


@pytest.mark.usefixtures("complete_audit")
def test_seeds_give_the_mean_and_spread_of_single_runs():
    data = Dataset(X, pd.DataFrame({"y": Y}))
    report = audit(data, "y", LEACE(), seeds=3, seed=5)
    singles = pd.concat(audit(data, "y", LEACE(), seed=seed).table for seed in (5, 6, 7))
    expected = singles.groupby("probe")["after"].agg(["mean", "std"])
    found = report.table.set_index("probe").loc[expected.index]
    np.testing.assert_allclose(found[["after", "after_sd"]], expected)
    assert found.loc["Kernel", "after_sd"] > 0
    assert report.to_dict()["concept"]["over_seeds"]["kernel"]["after"]["mean"] == pytest.approx(
        found.loc["Kernel", "after"]
    )
    assert "over 3 seeds" in report.verdict


def test_a_given_split_is_kept_and_what_crosses_it_is_told():
    roles = pd.Series(ROLES).str.upper().mask(np.arange(1200) < 8)
    report = audit(X, Y, LEACE(), split=roles, groups=np.arange(1200) // 2)
    assert report.roles[6:12].tolist() == ["unused"] * 2 + ["fit", "fit", "probe", "test"]
    assert "For 298 held-out rows" in report.warnings[codes(report).index("split-crossed")]
    two = audit(X, Y, LEACE(), split=np.where(ROLES == "train", "train", "test"))
    assert pd.crosstab(ROLES == "train", two.roles).to_numpy().tolist() == [
        [0, 300, 300],
        [600, 0, 0],
    ]
    assert "split-crossed" not in codes(two)


def test_what_the_task_alone_tells_stands_beside_chance():
    task = np.where(np.arange(1200) % 10 < 8, Y, 1 - Y)
    report = audit(X + np.outer(task, [0, 0, 2, 0]), Y, SPLINCE(), task=task)
    assert report.to_dict()["concept"]["from_task"] == pytest.approx(
        (task == Y)[report.roles == "test"].mean()
    )


def test_shuffled_rows_get_no_plain_all_clear():
    wide = np.c_[X, np.random.default_rng(1).normal(size=(1200, 16))]
    report = audit(wide, Y, after=LEACE().fit_transform(wide, TASK)[::-1])
    assert (report.status, "rows-shuffled" in codes(report)) == ("inconclusive", True)
    report = audit(wide, Y, after=X[::-1, :1])
    assert report.verdict.endswith("check their order.")
    noise = np.random.default_rng(2).normal(size=wide.shape)
    assert "rows-shuffled" not in codes(audit(wide, Y, after=noise))


def test_users_text_stays_text_in_every_export(tmp_path):
    report = audit(X, pd.Series(Y, name="=a|b_<i>\\c&%"), LEACE())
    for suffix, expected in {
        "csv": "'=a|b_<i>\\c&%",
        "md": r"=a\|b\_\<i\>\\c\&%",
        "tex": r"=a\textbar{}b\_\textless{}i\textgreater{}\textbackslash{}c\&\%",
        "html": "=a|b_&lt;i&gt;",
    }.items():
        report.save(tmp_path / f"r.{suffix}")
        assert expected in (tmp_path / f"r.{suffix}").read_text("utf-8")
    assert pd.read_csv(tmp_path / "r.csv")["after"].tolist() == pytest.approx(
        report.table["after"].tolist()
    )
    shown = report._repr_html_()
    assert "<i>" not in shown
    assert b64decode(shown.split("base64,")[1].split('"')[0]).count(b"<circle") == 2 * 1200 + 2
    assert codes(pickle.loads(pickle.dumps(report))) == codes(report)
    with pytest.raises(InputError, match=r"End its name in one of \.html"):
        report.save(tmp_path / "r.pdf")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": Y[1:]}, "X has 1,200 rows, but y has 1,199. Give"),
        ({"groups": Y[1:]}, "but groups has 1,199"),
        (
            {"erasure": None, "after": X[1:]},
            "1,200 rows before erasure, but after= has 1,199. Give",
        ),
        (
            {"split": np.where(ROLES == "dev", "tune", ROLES)},
            "unknown value 'tune'. Mark each row as fit",
        ),
        (
            {"split": np.where((ROLES == "test") & (Y == 1), "dev", ROLES)},
            "test rows have fewer than two different values.*Give",
        ),
        ({"split": ["train"] * 1200}, "has no test rows. Mark"),
        ({"erasure": lambda X: X * np.nan}, "output of the function.* NaN.* Drop"),
        ({"erasure": lambda X: X[:, 0]}, r"shape \(1200,\).* Reshape"),
        ({"erasure": lambda X: X.T}, "the output of the function has 4. Give"),
        ({"erasure": lambda X: X.detach()}, "failed on the rows, given as ndarray.* Wrap"),
        ({"erasure": PCA(9)}, "PCA cannot be fitted on the 600 training rows"),
        ({"erasure": X}, "pass them as after="),
        ({"erasure": LEACE}, r"Give LEACE\(\)"),
        ({"after": X}, "Give one thing to audit"),
        ({"task": Y}, "same labels as the concept 'y'.* Give another"),
        ({"y": "gender"}, "only a Dataset's columns can be named"),
        ({"seeds": 0}, "seeds is 0; give"),
    ],
)
def test_bad_input_names_its_cause_and_remedy(given, message):
    with pytest.raises(InputError, match=message):
        audit(**{"X": X, "y": Y, "erasure": LEACE()} | given)
