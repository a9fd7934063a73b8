"""Add images to a file's contents, by encoding image files or pairing vectors with images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from erasure.dataset.pictures import ImageFile, Pictures
from erasure.encoders.image_features import SIZES, ImageFeatures
from erasure.encoders.images import encode_images, thumbnails
from erasure.encoders.pixels import decode
from erasure.errors import counted, listed
from erasure.io.contents import Contents
from erasure.io.formats.images import (
    IMAGES_SUFFIX,
    files_in,
    images_in_archive,
    images_in_folder,
    is_image_archive,
)
from erasure.io.formats.packed import decompressed
from erasure.io.labels.images import images_of_rows
from erasure.io.labels.keys import NO_MATCH
from erasure.io.reading import Reading
from erasure.io.source import Source
from erasure.utils.arrays import sampled_rows

_GALLERY_SIDE, _LEAST_COLOUR_SIDE = 100, 40
_SNIFFED_IMAGES, _TINT = 8, 12


def _array_rows(contents: Contents) -> list[ImageFile]:
    """Wrap each row of pixel values as an image file."""
    vectors, canvas = contents.vectors, contents.canvas
    assert vectors is not None
    assert canvas is not None
    return [
        ImageFile(f"row {row}", lambda row=row: canvas.pixels(vectors[row]))  # type: ignore[misc]
        for row in range(len(vectors))
    ]


def encoded_images(
    contents: Contents, reading: Reading, features: ImageFeatures
) -> tuple[Contents, Pictures]:
    """Return the contents with their images encoded as vectors, and the images for display."""
    files = contents.images or _array_rows(contents)
    vectors, readable, pictures, name, spec = encode_images(
        files, features, reading.notes, reading.progress
    )
    columns = contents.columns[readable] if contents.columns.shape[1] else contents.columns
    suffix = IMAGES_SUFFIX if contents.images and pictures.canvas else contents.suffix
    changes = {
        "vectors": vectors,
        "columns": columns,
        "original": replace(contents.original, template=None).take(np.arange(len(files))[readable]),
        "encoder": name,
        "spec": spec,
        "suffix": suffix,
    }
    return replace(contents, **changes), pictures


def gallery_options(source: Source | Path, most_values: int) -> dict[str, Any]:
    """Return the reading options that show colour photographs at the largest affordable size.

    `most_values` limits the total number of pixel values. The result is empty for grey images, for
    a set that is too large, and for any other kind of data.
    """
    if isinstance(source, Path):
        files = images_in_folder(source, files_in(source)).files
    else:
        archive = decompressed(source)
        if not is_image_archive(archive):
            return {}
        files = images_in_archive(archive).files
    sample = [files[place] for place in sampled_rows(len(files), _SNIFFED_IMAGES)]
    decoded = (decode(file.load(), file.name, "RGB", _GALLERY_SIDE, 0) for file in sample)
    images = [image for image in decoded if image]
    if not any(
        np.ptp(np.asarray(image.resize((16, 16))), axis=2).max() > _TINT for image in images
    ):
        return {}
    affordable = int((most_values / (3 * len(files))) ** 0.5)
    side = min(_GALLERY_SIDE, max(min(image.size) for image in images))
    if affordable < min(side, _LEAST_COLOUR_SIDE):
        return {}
    return {"size": max(SIZES[0], min(side, affordable)), "colour": True}


def paired_images(contents: Contents, images: Source | Path, reading: Reading) -> Pictures:
    """Match each row to an image in a folder or an archive, and return their thumbnails."""
    if isinstance(images, Path):
        image_set = images_in_folder(images, files_in(images))
    else:
        image_set = images_in_archive(images)
    names = [file.name for file in image_set.files]
    positions = images_of_rows(contents.columns, contents.rows, image_set, reading.notes)
    used = np.unique(positions[positions != NO_MATCH]).tolist()
    jpegs = dict(
        zip(used, thumbnails([image_set.files[i] for i in used], reading.progress), strict=True)
    )
    if broken := [names[i] for i in used if not jpegs[i]]:
        reading.notes.append(f"Cannot show {counted(len(broken), 'image')}: {listed(broken, 20)}.")
    return Pictures(thumbnails=[jpegs.get(position, b"") for position in positions.tolist()])
