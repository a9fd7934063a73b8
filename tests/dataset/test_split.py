import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from erasure.dataset.concept import read_concepts
from erasure.dataset.split import Split, group_rows, row_digests, strata

ROLES = ("fit", "probe", "test")


@given(st.integers(0, 999), st.integers(2, 6))
def test_the_split_is_stratified(seed, classes):
    y = np.random.default_rng(seed).integers(classes, size=203)
    split = Split.of(read_concepts(y, 203), np.arange(203), seed)
    for role, share in zip(ROLES, (0.5, 0.25, 0.25), strict=True):
        np.testing.assert_allclose(np.bincount(y[split.rows(role)]), share * np.bincount(y), atol=1)
    assert sorted(np.concatenate([split.rows("test", turn) for turn in split.rotations])) == [
        *range(203)
    ]


@given(st.integers(0, 999))
def test_groups_duplicates_and_their_unlabelled_rows_stay_together(seed):
    rng = np.random.default_rng(seed)
    original, person = rng.integers(900, size=200), pd.Series(rng.integers(100, size=200))
    X = rng.normal(size=(900, 3))[original]
    y = rng.choice([0, 1, np.nan], size=200)
    split = Split.of(read_concepts(y, 200), group_rows(row_digests(X), [person]), seed)
    sides = [split.open_rows(), split.rows("probe"), split.rows("test")]
    for keys in (original, person.to_numpy()):
        first, second, third = (set(keys[rows]) for rows in sides)
        assert len(first | second | third) == len(first) + len(second) + len(third)


def test_equal_values_of_a_quantity_fall_into_strata_in_the_order_of_their_rows():
    ages = np.random.default_rng(0).integers(20, 50, size=2000) + 0.5
    stratum = strata(read_concepts(ages, 2000, "continuous"))
    assert (np.diff(stratum[np.lexsort((np.arange(2000), ages))]) >= 0).all()
