"""Data on which a verdict could mislead. Wherever a warning gives advice, the test follows it."""

import re

import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, Dataset, audit
from erasure.dataset.concept import read_concept
from erasure.dataset.mending import apply_row_edits
from erasure.metrics import faults
from erasure.metrics.copies import Copies

ALL_CLEARS = ("erased", "linearly-erased")


def shifted(rows, dimensions, share=0.5, seed=1):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, dimensions)) + 3 * np.outer(y, np.eye(dimensions)[0]), y


def warning(report, code):
    (found,) = (warning for warning in report.warnings if warning.code == code)
    return found


def test_a_rare_class_is_named():
    X, y = shifted(1600, 30, share=0.015)
    report = audit(X, np.array(["common", "rare"])[y], LEACE())
    assert (report.status, "'rare' is too small" in report.verdict) == ("inconclusive", True)
    assert re.search(
        r"'rare'.* it has only \d independent test rows", warning(report, "rare-class")
    )


def test_one_small_class_among_large_ones_rules_out_an_all_clear():
    X, y = shifted(5000, 3)
    assert audit(X, y, LEACE()).status == "erased"
    y[:24] = 2
    report = audit(X, y, LEACE())
    assert (report.status, "'2'" in warning(report, "rare-class")) == ("inconclusive", True)


def test_the_rows_that_would_settle_it_do():
    report = audit(*shifted(1000, 10), LEACE())
    needed = report.to_dict()["concept"]["rows_to_settle"]
    assert (report.status, f"{needed:,} labelled rows" in report.verdict) == ("inconclusive", True)
    assert 2000 < needed < 6000
    statuses = [audit(*shifted(needed, 10, seed=seed), LEACE()).status for seed in range(5)]
    assert sum(status in ALL_CLEARS for status in statuses) >= 4


def test_a_probe_that_cannot_learn_gives_no_all_clear():
    X, y = shifted(3000, 600)
    X[:, 0] -= 2.5 * y  # an AUC of 0.64 is left
    assert audit(X + np.outer(y, np.ones(600)), y, after=X).status not in ALL_CLEARS


def test_a_leak_in_a_quiet_direction_is_found():
    X, y = shifted(6000, 30)
    after = X - np.outer(y, np.eye(30)[0] * 2.55)
    mix = np.diag([0.02] + [1] * 29) @ np.linalg.qr(X[:30])[0]
    report = audit(X @ mix, y, after=after @ mix)
    assert report.status == "reduced"


@pytest.mark.parametrize("spoil", [np.s_[[5, 70]], np.s_[[5, 70], 0]], ids=["rows", "cells"])
def test_wild_rows_are_named_and_can_be_left_out(spoil):
    X, y = shifted(4000, 4)
    X[:, 1] *= 1e7
    X[spoil] *= 1e5
    data = Dataset(X, pd.DataFrame({"y": y}))
    report = audit(apply_row_edits(data, leave_out=[1]), "y", LEACE())
    found = warning(report, "wild-rows")
    assert (report.status in ("inconclusive", "not-erased"), "are 5, 70 (" in found) == (True, True)
    assert audit(apply_row_edits(report.data, **found.remedy), "y", LEACE()).status in ALL_CLEARS


def test_wild_rows_that_an_erasure_adds_give_no_all_clear():
    X, y = shifted(4000, 4)
    report = audit(X, y, after=X * np.where(np.arange(4000) % 100, 1, 1e6)[:, None])
    assert report.status not in ALL_CLEARS
    assert "after erasure have 40 outliers" in warning(report, "wild-rows")


@pytest.mark.parametrize("codes", [[999], [-1], [-99, 998, 999], [123456]], ids=str)
def test_missing_codes_are_counted(codes):
    ages = np.random.default_rng(0).integers(18, 90, 1000).astype(float)
    assert faults.missing_codes(read_concept("age", pd.Series(ages), "continuous")) is None
    ages[: 7 * len(codes)] = np.repeat(codes, 7)
    found = faults.missing_codes(read_concept("age", pd.Series(ages), "continuous"))
    assert all(f"{code} in 7 rows" in found for code in codes)
    data = apply_row_edits(Dataset(np.eye(1000, 2), pd.DataFrame({"age": ages})), **found.remedy)
    assert data.columns["age"].isna().sum() == 7 * len(codes)


def test_a_missing_code_voids_the_scores():
    X, _ = shifted(1000, 4)
    height = np.where(np.arange(1000) < 5, -9999, 170 + 9 * X[:, 1]).round(1)
    roles = np.resize(["fit", "fit", "probe", "test"], 1000)
    report = audit(X, height, LEACE(), split=roles)
    assert (report.status, "missing values" in report.verdict) == ("inconclusive", True)

    roles[:5] = "fit"  # they then mislead the eraser alone, and the probes see what it left
    report = audit(X, height, LEACE(), split=roles)
    assert (report.status, "-9999" in warning(report, "missing-code")) == ("not-erased", True)


def test_an_edit_into_rare_categories_is_not_erased_and_merging_them_helps():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5000)
    job = np.where(np.arange(5000) < 12, 3 + np.arange(5000) % 4, rng.integers(3, size=5000))

    def run(job):
        table = pd.get_dummies(job, prefix="job", dtype=float)
        return audit(
            table.assign(pay=2 * y + np.random.default_rng(1).normal(size=5000)), y, LEACE()
        )

    report = run(job)
    assert (report.status, "'job_" in warning(report, "constant-columns")) == ("not-erased", True)
    assert not re.search(
        "labelled rows|rows that the eraser was not trained on",
        " ".join([report.verdict, *report.warnings]),
    )
    merged = run(job % 3).to_dict()["concept"]
    assert merged["after_fresh_rows"] < 0.55


def test_unit_vectors_are_probed_again_at_length_one():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 12)) * np.where(y, 0.5, 1.2)[:, None] + 1
    X[:, 0] += 3 * (y - 0.5)
    report = audit(X / np.linalg.norm(X, axis=1, keepdims=True), y, LEACE())
    assert report.status not in ALL_CLEARS
    assert "Rescaling the erased vectors to length 1" in warning(report, "unit-length")


def test_a_concept_within_the_tasks_classes_is_told():
    X, y = shifted(4000, 6)
    task = np.arange(4000) % 2
    X[:, 1] += 3 * (y ^ task)
    report = audit(X, y, LEACE(), task=task)
    assert report.status == "linearly-erased"
    assert re.search(
        r"A linear .* whose task label is '\d'. The probe gets 9\d%", warning(report, "within-task")
    )


@pytest.mark.parametrize(("noise", "copies"), [(1e-5, 2), (0.2, 8), (1e-5, 50)])
def test_near_copies_stay_on_one_side(noise, copies):
    rng, source = np.random.default_rng(0), np.arange(2000) // copies
    X = rng.normal(size=(2000, 40))[source] + noise * rng.normal(size=(2000, 40))
    report = audit(X, rng.integers(2, size=2000)[source], LEACE())
    assert pd.Series(report.roles).groupby(source).nunique().max() == 1
    assert f"leaves {2000 // copies:,} groups" in warning(report, "near-duplicates")
    assert report.status in ("undetectable", "inconclusive")


@pytest.mark.parametrize("dimensions", [1, 2, 5, 300])
def test_ordinary_rows_are_neither_copies_nor_wild(dimensions):
    X, rows = np.random.default_rng(0).standard_t(5, (3000, dimensions)), np.arange(3000)
    assert Copies(X, rows, rows).share() == 0
    assert len(faults.outliers(X.__getitem__, rows)) == 0
