"""Turn image files into vectors and thumbnails, one batch at a time."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.pictures import Canvas, ImageFile, Pictures, image_bytes
from erasure.encoders.cache import Encoded, VectorCache
from erasure.encoders.image_features import ImageFeatures
from erasure.encoders.image_model import model_features, model_fingerprint
from erasure.encoders.pixels import decode, pixel_vector, square, white_level
from erasure.errors import Advice, InputError, counted, listed
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values
from erasure.utils.progress import ProgressCallback, silent, with_time_left

T = TypeVar("T")
Contents = bytes | Array

THUMBNAIL_SIDE = 96
_MODEL_SIDE = 448  # no common model takes a larger input
_PIXEL_BATCH, _MODEL_BATCH, _BATCH_BYTES = 256, 8, 32_000_000
_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm")
_MOST_WORKERS = 4


def _batches(
    files: Sequence[ImageFile],
    size: int,
    work: Callable[[Contents, str], T],
    progress: ProgressCallback,
) -> Iterator[list[T]]:
    """Apply `work` to every file, and yield the results in batches.

    The files are read in this thread, and `work` runs in several threads.
    """
    from erasure.utils.machine import cores

    progress, done, workers = with_time_left(progress), 0, min(_MOST_WORKERS, cores())
    with ThreadPoolExecutor(workers) as pool:
        while done < len(files):
            progress(f"Read {done:,} of {len(files):,} images", done / len(files))
            batch: list[tuple[Contents, str]] = []
            batch_bytes = 0
            while done < len(files) and len(batch) < size and batch_bytes < _BATCH_BYTES:
                batch.append((files[done].load(), files[done].name))
                batch_bytes, done = batch_bytes + len(batch[-1][0]), done + 1
            step = -(-len(batch) // workers)
            shares = [batch[start : start + step] for start in range(0, len(batch), step)]
            parts = pool.map(lambda share: [work(*file) for file in share], shares)
            yield [result for part in parts for result in part]


def _white(files: Sequence[ImageFile], progress: ProgressCallback) -> float:
    """Return the value that counts as white in images of more than 8 bits, or 0 without any.

    All the images share this scale, so that a dim image stays dimmer than a bright one.
    """
    deep = [file for file in files if file.name.lower().endswith(_MAY_BE_DEEP)]
    return max(map(max, _batches(deep, _PIXEL_BATCH, white_level, progress)), default=0)


def _thumbnail(contents: Contents, name: str, white: float, crop: float = 1) -> bytes:
    image = decode(contents, name, "RGB", THUMBNAIL_SIDE / crop, white)
    return image_bytes(square(image, THUMBNAIL_SIDE, crop), "JPEG") if image else b""


def thumbnails(files: Sequence[ImageFile], progress: ProgressCallback) -> list[bytes]:
    """Return a JPEG thumbnail of each file, or empty bytes if the file cannot be read."""
    work = partial(_thumbnail, white=_white(files, progress))
    return [jpeg for batch in _batches(files, _PIXEL_BATCH, work, progress) for jpeg in batch]


def _pixels(
    files: Sequence[ImageFile], features: ImageFeatures, white: float, progress: ProgressCallback
) -> tuple[Array, list[bool], Pictures]:
    """Return the readable images' pixel vectors, which files were readable, and the images."""
    side, mode = features.side, "RGB" if features.colour else "L"
    shape = (side, side, 3) if features.colour else (side, side)
    advice = Advice("Choose a smaller size, or a sample.", size=None, sample=None)
    check_values(len(files), int(np.prod(shape)), advice)

    def work(contents: Contents, name: str) -> Array | None:
        image = decode(contents, name, mode, 1.5 * side / features.crop, white, exact=True)
        return pixel_vector(image, features) if image else None

    vectors, readable, count = np.empty((len(files), np.prod(shape)), np.float32), [], 0
    for batch in _batches(files, _PIXEL_BATCH, work, progress):
        for vector in batch:
            readable.append(vector is not None)
            if vector is not None:
                vectors[count], count = vector, count + 1
    return vectors[:count], readable, Pictures(Canvas(shape))


def _through_model(
    files: Sequence[ImageFile],
    features: ImageFeatures,
    white: float,
    progress: ProgressCallback,
    cache: VectorCache,
) -> tuple[Array, list[bool], Pictures, bool]:
    """Encode the images with a model, using the cache.

    Return the vectors, which files were readable, the thumbnails, and whether the vectors are the
    model's own pooled embedding.
    """

    def work(contents: Contents, name: str) -> tuple[bytes, str, Contents]:
        digest = hashlib.sha256(contents if isinstance(contents, bytes) else contents.tobytes())
        return _thumbnail(contents, name, white, features.crop), digest.hexdigest(), contents

    def encode(by_digest: dict[str, Contents], missing: list[str]) -> Iterator[dict[str, Encoded]]:
        least_side = _MODEL_SIDE / features.crop
        images = (decode(by_digest[key], "", "RGB", least_side, white) for key in missing)
        squares = [square(image, features.size, features.crop) for image in images if image]
        rows, is_own_embedding = model_features(squares, features)
        yield {key: Encoded(row, is_own_embedding) for key, row in zip(missing, rows, strict=True)}

    encoded, jpegs = [], []
    for batch in _batches(files, _MODEL_BATCH, work, progress):
        by_digest = {key: contents for jpeg, key, contents in batch if jpeg}
        known = cache.vectors(list(by_digest), partial(encode, by_digest))
        encoded += [known[key] for jpeg, key, _ in batch if jpeg]
        jpegs += [jpeg for jpeg, *_ in batch]
    pictures = Pictures(thumbnails=[jpeg for jpeg in jpegs if jpeg])
    vectors = np.array([e.vector for e in encoded])
    is_own_embedding = any(e.is_marked for e in encoded)
    return vectors, [bool(jpeg) for jpeg in jpegs], pictures, is_own_embedding


def _spec(features: ImageFeatures, white: float) -> EncoderSpec:
    """Describe exactly how the images were encoded, so that a mismatch can be detected later."""
    details = [
        f"{k} {v}"
        for k, v in features.options.items()
        if v and k not in ("encoder", "pooling", "size")
    ]
    if features.size or not features.model:
        details.append(f"size {features.side}")
    if white:
        details.append(f"white {white:.0f}")
    bit_sum, sha256 = model_fingerprint(features.model) if features.model else ("", "")
    return EncoderSpec(
        features.model or "pixels",
        bit_sum,
        weights_sha256=sha256,
        pooling=features.pooling or "",
        picture=", ".join(details),
        earlier="took 65,535 as white" if 1 < white < 65535 else "",
    )


def encode_images(
    files: Sequence[ImageFile],
    features: ImageFeatures,
    notes: list[str],
    progress: ProgressCallback,
) -> tuple[Array, Array, Pictures, str, EncoderSpec]:
    """Encode image files as vectors, and skip any file that cannot be read.

    Return the vectors, a mask of the files that were readable, the images for display, the name of
    the features, and their `EncoderSpec`.
    """
    is_own_embedding, white = False, _white(files, silent)
    if white:
        notes.append(
            f"In the images with more than 8 bits per pixel, the value {white:,.0f} counts as "
            "white."
        )
    if features.model:
        describe = partial(_spec, features, white)
        cache = VectorCache(features.model, f"{features.name} {white}", notes, describe)
        vectors, readable, pictures, is_own_embedding = _through_model(
            files, features, white, progress, cache
        )
    else:
        vectors, readable, pictures = _pixels(files, features, white, progress)
    skipped = [file.name for file, was_read in zip(files, readable, strict=True) if not was_read]
    if not len(vectors):
        raise InputError(
            f"None of the images can be read ({listed(skipped, 3)}). Save them as JPEG or PNG."
        )
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'unreadable image')}: {listed(skipped, 20)}.")
    name = features.full_name(is_own_embedding=is_own_embedding)
    notes.append(f"Turned {counted(len(vectors), 'image')} into {name}.")
    return (
        vectors,
        np.array(readable),
        pictures,
        name,
        cache.spec if features.model else _spec(features, white),
    )
