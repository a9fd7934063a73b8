import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from erasure import Eraser, InputError

RNG = np.random.default_rng(0)
LEFT, MEAN, X = RNG.normal(size=(6, 2)), RNG.normal(size=6), RNG.normal(size=(9, 6))
RIGHT = np.linalg.pinv(LEFT)
ERASER = Eraser(LEFT, RIGHT, MEAN, {"method": "rlace", "encoder": "café", "settings": {"rank": 2}})
EXPECTED = X - ((X - MEAN) @ RIGHT.T) @ LEFT.T


def test_it_erases_along_the_last_axis():
    np.testing.assert_allclose(ERASER(X), EXPECTED)
    np.testing.assert_allclose(ERASER(X[0]), EXPECTED[0])
    np.testing.assert_allclose(ERASER(X.reshape(3, 3, 6)), EXPECTED.reshape(3, 3, 6))


def test_tensors_are_differentiable_and_the_module_agrees():
    tensor = torch.tensor(X, requires_grad=True)
    jacobian = torch.autograd.functional.jacobian(ERASER, tensor[0])
    np.testing.assert_allclose(jacobian, ERASER.matrix, atol=1e-12)
    module = ERASER.as_module()
    assert list(module.parameters()) == []
    np.testing.assert_allclose(module(tensor.float()).detach(), EXPECTED, atol=1e-5)
    assert ERASER(torch.ones(6, dtype=torch.int64)).dtype == torch.float32


def test_it_is_frozen_and_shares_nothing():
    mean = MEAN.copy()
    eraser = Eraser(LEFT, RIGHT, mean)
    mean[:] = 0
    eraser.as_module().mean.zero_()
    np.testing.assert_array_equal(eraser.mean, MEAN)
    with pytest.raises(ValueError, match="read-only"):
        eraser.left[0, 0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        eraser.mean = mean


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_wrong_vectors_are_refused(wrap):
    with pytest.raises(InputError, match=r"6 dimensions.*\(9, 5\).*café"):
        ERASER(wrap(X[:, :5]))
    with pytest.raises(InputError, match="NaN"):
        ERASER(wrap(X * np.nan))


@pytest.mark.parametrize("eraser", [ERASER, Eraser(LEFT[:, :0], RIGHT[:0], MEAN, ERASER.metadata)])
def test_a_file_reads_back_whole(eraser, tmp_path):
    eraser.save(tmp_path / "e.safetensors")
    loaded = Eraser.load(tmp_path / "e.safetensors")
    np.testing.assert_array_equal(loaded(X), eraser(X))
    assert loaded.metadata == eraser.metadata


def test_format_version_1_still_opens():
    """The file is fixed for good: users' erasers must open in every later release."""
    eraser = Eraser.load(Path(__file__).parents[1] / "files" / "format-1.safetensors")
    np.testing.assert_allclose(eraser(np.array([5.0, 7.0, 9.0])), [1, 3, 9])
    assert eraser.metadata == {
        "method": "leace",
        "encoder": "example",
        "settings": {"rank": 1},
        "concepts": ["gender"],
        "audited": True,
    }


UNREADABLE = r"e\.safetensors is damaged or not an eraser file \(.+\)\. \w"


def _with_version(raw, version):
    size = int.from_bytes(raw[:8], "little")
    metadata = json.loads(raw[8 : 8 + size])["__metadata__"]
    return safetensors.numpy.save(
        safetensors.numpy.load(raw), {**metadata, "format_version": version}
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda raw: b"", UNREADABLE),
        (lambda raw: raw[:-9], UNREADABLE),
        (lambda raw: raw[:30], UNREADABLE),
        (lambda raw: raw[:-1] + bytes([raw[-1] ^ 1]), "numbers do not match their checksum"),
        (lambda raw: b"\x80\x04a pickle", UNREADABLE),
        (
            lambda raw: safetensors.numpy.save({"weight": X}),
            "is a safetensors file, but not an eraser",
        ),
        (lambda raw: _with_version(raw, "7"), "version '7'.*Upgrade"),
    ],
)
def test_a_damaged_file_names_the_cause(damage, message, tmp_path):
    path = tmp_path / "e.safetensors"
    ERASER.save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        Eraser.load(path)


def test_a_module_moves_to_a_device_without_float64():
    def to_such_a_device(tensor):
        if tensor.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return tensor

    model = torch.nn.Sequential(ERASER.as_module())._apply(to_such_a_device)
    assert {buffer.dtype for buffer in model.buffers()} == {torch.float32}
    rows = torch.ones(2, ERASER.dimensions)
    torch.testing.assert_close(model(rows), ERASER(rows))
