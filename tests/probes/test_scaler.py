import numpy as np
import pytest

import erasure
from erasure.probes.scaler import Scaler


def with_dead_columns(rows, dimensions, size):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 2
    vectors = rng.normal(size=(rows, dimensions))
    vectors[:, :8] += 1.5 * labels[:, None]
    vectors[:, -2:] *= size
    direction = rng.normal(size=dimensions)
    direction /= np.linalg.norm(direction)
    after = vectors - np.outer(vectors @ direction, direction)
    return vectors.astype(np.float32), after.astype(np.float32), labels


@pytest.mark.parametrize("shape", [(600, 24), (120, 300)])
@pytest.mark.parametrize("size", [0, 1e-33, 1e-18, 1e-9, 1e-5, 1e-3])
def test_writing_into_dead_columns_leaves_the_other_columns_readable(shape, size):
    before, after, labels = with_dead_columns(*shape, size)
    seen = Scaler.of(before).after(before, after)(after)
    assert seen.std(axis=0).max() < 5
    assert np.corrcoef(seen[:, :8].sum(axis=1), labels)[0, 1] > 0.8


def test_a_random_direction_does_not_pass_for_erasure_beside_dead_columns():
    before, after, labels = with_dead_columns(600, 24, 1e-33)
    report = erasure.audit(before, labels, after=after)
    assert report.status == "not-erased"
    assert report.audit.concepts[0].fresh_rows.after.value > 0.93


def test_a_column_that_wakes_only_on_held_out_rows_does_not_overflow():
    vectors, _, labels = with_dead_columns(600, 24, 1e-33)
    roles = np.repeat(["fit", "probe", "test"], 200)
    vectors[200::37, -1] = 1
    report = erasure.audit(vectors, labels, after=vectors.copy(), split=roles)
    assert report.status == "not-erased"
    assert report.audit.concepts[0].fresh_rows.after.value > 0.9
