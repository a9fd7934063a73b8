"""Image files -> vectors and pictures, a batch at a time."""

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
_MODEL_SIDE = 448  # no usual model looks closer
_PIXEL_BATCH, _MODEL_BATCH, _BATCH_BYTES = 256, 8, 32_000_000
_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm")
_MOST_WORKERS = 4


def _batches(
    files: Sequence[ImageFile],
    size: int,
    work: Callable[[Contents, str], T],
    progress: ProgressCallback,
) -> Iterator[list[T]]:
    """Files are fetched in this thread, and decoded in several."""
    from erasure.utils.machine import cores

    progress, done, workers = with_time_left(progress), 0, min(_MOST_WORKERS, cores())
    with ThreadPoolExecutor(workers) as pool:
        while done < len(files):
            progress(f"Read {done:,} of {len(files):,} images", done / len(files))
            batch: list[tuple[Contents, str]] = []
            held = 0
            while done < len(files) and len(batch) < size and held < _BATCH_BYTES:
                batch.append((files[done].load(), files[done].name))
                held, done = held + len(batch[-1][0]), done + 1
            step = -(-len(batch) // workers)
            shares = [batch[start : start + step] for start in range(0, len(batch), step)]
            parts = pool.map(lambda share: [work(*file) for file in share], shares)
            yield [result for part in parts for result in part]


def _white(files: Sequence[ImageFile], progress: ProgressCallback) -> float:
    """One scale for all the set's deep images, so that a dim one stays dimmer than a bright one."""
    deep = [file for file in files if file.name.lower().endswith(_MAY_BE_DEEP)]
    return max(map(max, _batches(deep, _PIXEL_BATCH, white_level, progress)), default=0)


def _thumbnail(contents: Contents, name: str, white: float, crop: float = 1) -> bytes:
    image = decode(contents, name, "RGB", THUMBNAIL_SIDE / crop, white)
    return image_bytes(square(image, THUMBNAIL_SIDE, crop), "JPEG") if image else b""


def thumbnails(files: Sequence[ImageFile], progress: ProgressCallback) -> list[bytes]:
    """Empty for a file that cannot be read."""
    work = partial(_thumbnail, white=_white(files, progress))
    return [jpeg for batch in _batches(files, _PIXEL_BATCH, work, progress) for jpeg in batch]


def _pixels(
    files: Sequence[ImageFile], features: ImageFeatures, white: float, progress: ProgressCallback
) -> tuple[Array, list[bool], Pictures]:
    side, mode = features.side, "RGB" if features.colour else "L"
    shape = (side, side, 3) if features.colour else (side, side)
    fewer = Advice("Choose a smaller size, or a sample.", size=None, sample=None)
    check_values(len(files), int(np.prod(shape)), fewer)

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
    def work(contents: Contents, name: str) -> tuple[bytes, str, Contents]:
        digest = hashlib.sha256(contents if isinstance(contents, bytes) else contents.tobytes())
        return _thumbnail(contents, name, white, features.crop), digest.hexdigest(), contents

    def encode(wanted: dict[str, Contents], missing: list[str]) -> Iterator[dict[str, Encoded]]:
        least_side = _MODEL_SIDE / features.crop
        images = (decode(wanted[key], "", "RGB", least_side, white) for key in missing)
        squares = [square(image, features.size, features.crop) for image in images if image]
        rows, is_own = model_features(squares, features)
        yield {key: Encoded(row, is_own) for key, row in zip(missing, rows, strict=True)}

    encoded, jpegs = [], []
    for batch in _batches(files, _MODEL_BATCH, work, progress):
        wanted = {key: contents for jpeg, key, contents in batch if jpeg}
        known = cache.vectors(list(wanted), partial(encode, wanted))
        encoded += [known[key] for jpeg, key, _ in batch if jpeg]
        jpegs += [jpeg for jpeg, *_ in batch]
    pictures = Pictures(thumbnails=[jpeg for jpeg in jpegs if jpeg])
    vectors, is_own = np.array([e.vector for e in encoded]), any(e.is_marked for e in encoded)
    return vectors, [bool(jpeg) for jpeg in jpegs], pictures, is_own


def _spec(features: ImageFeatures, white: float) -> EncoderSpec:
    how = [
        f"{k} {v}"
        for k, v in features.options.items()
        if v and k not in ("encoder", "pooling", "size")
    ]
    how += [f"size {features.side}"] * bool(features.size or not features.model)
    bit_sum, sha256 = model_fingerprint(features.model) if features.model else ("", "")
    return EncoderSpec(
        features.model or "pixels",
        bit_sum,
        weights_sha256=sha256,
        pooling=features.pooling or "",
        picture=", ".join(how + [f"white {white:.0f}"] * bool(white)),
        earlier="took 65,535 as white" * (1 < white < 65535),
    )


def encode_images(
    files: Sequence[ImageFile],
    features: ImageFeatures,
    notes: list[str],
    progress: ProgressCallback,
) -> tuple[Array, Array, Pictures, str, EncoderSpec]:
    """The readable files' vectors, a flag for each file that says if it was, their pictures, and
    the features' name and description."""
    is_own, white = False, _white(files, silent)
    if white:
        notes.append(f"In the images of more than 8 bits, took {white:,.0f} as white.")
    if features.model:
        describe = partial(_spec, features, white)
        cache = VectorCache(features.model, f"{features.name} {white}", notes, describe)
        vectors, readable, pictures, is_own = _through_model(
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
    name = features.full_name(is_own_embedding=is_own)
    notes.append(f"Turned {counted(len(vectors), 'image')} into {name}.")
    return (
        vectors,
        np.array(readable),
        pictures,
        name,
        cache.spec if features.model else _spec(features, white),
    )
