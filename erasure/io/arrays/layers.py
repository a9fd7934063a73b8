"""Find the axis of layers in an array of hidden states, and take one layer's vectors."""

import numpy as np

from erasure.errors import Advice, AnyOf, InputError
from erasure.io.reading import Reading
from erasure.utils.arrays import Array

_MOST_LAYERS = 130


def layer_axis(shape: tuple[int, ...], row_counts: list[int], name: str, reading: Reading) -> int:
    """Return which of the first two axes holds the layers. The other one holds the rows.

    `row_counts` are the lengths of any labels, which help to recognise the axis of rows.
    """
    if reading.options.layer_axis is not None:
        return reading.options.layer_axis
    for slack in (0, 1):  # a header may have been counted
        fits = [any(abs(size - rows) <= slack for rows in row_counts) for size in shape[:2]]
        if fits[0] != fits[1]:
            return fits.index(False)
    if shape[0] == shape[1] > 1 and reading.options.layer is not None:
        reading.menus.layers, reading.chosen.layer_axis = list(range(shape[0])), 1
        raise InputError(
            f"{name} has the shape {shape}, so either of its first two axes could hold the "
            "layers. Choose the axis that holds them.",
            layer_axis=AnyOf((0, 1)),
        )
    return 0 if shape[0] < min(shape[1], _MOST_LAYERS) else 1


def chosen_layer(layers: list[int], name: str, reading: Reading) -> int | None:
    """Return the layer that the user chose, or None. A negative number counts from the end."""
    reading.menus.layers, requested = layers, reading.options.layer
    if requested is None or requested in layers:
        return requested
    if -len(layers) <= requested < 0:
        return layers[requested]
    raise InputError(f"{name} has no layer {requested}. Choose from {layers[0]} to {layers[-1]}.")


def ask_for_layer(shape: tuple[int, ...], axis: int, name: str, reading: Reading) -> InputError:
    """Return an error that asks the user to choose a layer, and record the layers to offer."""
    reading.menus.layers, reading.chosen.layer_axis = list(range(shape[axis])), axis
    return InputError(
        f"{name} has the shape {shape}, which looks like {shape[axis]:,} layers of "
        f"{shape[1 - axis]:,} rows. Choose a layer from 0 to {shape[axis] - 1}. If it is "
        f"{shape[axis]:,} rows instead, choose the other axis as the axis of layers.",
        layer=None,
        layer_axis=1 - axis,
    )


def one_layer(array: Array, axis: int, name: str, reading: Reading) -> Array:
    """Return the chosen layer's vectors, or all the layers concatenated if none was chosen."""
    count, rows = array.shape[axis], array.shape[1 - axis]
    layer = chosen_layer(list(range(count)), name, reading)
    reading.chosen.layer_axis = axis
    if layer is None and count > 1:
        reading.notes.append(
            Advice(
                f"Took each row's {array.shape[axis : axis + 1] + array.shape[2:]} values, "
                f"flattened, as one vector. If these are {count:,} layers, choose one of them.",
                layer=None,
            )
        )
        return np.moveaxis(array, axis, 1).reshape(rows, -1)
    taken = array.take(layer or 0, axis)
    note = (
        f"Took layer {layer or 0} as the vectors. The array has the shape {array.shape}, with "
        f"layers 0 to {count - 1} along axis {axis}."
    )
    if taken.ndim > 2:
        note += f" Each row's {taken.shape[1:]} values were flattened into one vector."
    reading.notes.append(note)
    return taken.reshape(rows, -1)
