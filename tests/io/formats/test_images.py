import io
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from erasure import InputError, load
from erasure.io.save import write_dataset
from tests.io.saving import cells, saved, zipped
from tests.watching import nothing_written

# Dark above and light below, with a mid-grey corner: no turn or flip leaves it the same.
SHADES = np.array([[20, 20], [230, 120]], np.uint8)
PICTURE = Image.fromarray(SHADES).resize((64, 64), Image.Resampling.NEAREST)


def encoded(image, kind="PNG", **options):
    return saved(image.save, kind, **options)


def flat(shade, kind="PNG"):
    return encoded(Image.new("L", (12, 12), shade), kind)


def shades(data):
    return np.round(255 * data.vectors.mean(axis=1)).tolist()


def turned(kind, orientation, transpose):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(PICTURE.transpose(transpose), kind, exif=exif)


def see_through():
    black = Image.new("RGBA", PICTURE.size)
    black.putalpha(PICTURE.point(lambda shade: 255 - shade))
    return encoded(black)


def letterboxed():
    wide = Image.new("L", (200, 64), 255)
    wide.paste(PICTURE, (68, 0))
    return encoded(wide)


DEEP = Image.fromarray(np.asarray(PICTURE, np.uint16) * 257)
SAVINGS = {
    "a.jpg": encoded(PICTURE.convert("RGB"), "JPEG"),
    "upper.JPEG": encoded(PICTURE, "JPEG", progressive=True),
    "a.webp": encoded(PICTURE, "WEBP"),
    "a.pgm": encoded(PICTURE, "PPM"),
    "a.tiff": encoded(PICTURE, "TIFF"),
    "misnamed.jpg": encoded(PICTURE),
    "large.jpg": encoded(PICTURE.resize((1500, 1500), Image.Resampling.NEAREST), "JPEG"),
    "wide.png": letterboxed(),
    "turned.jpg": turned("JPEG", 6, Image.Transpose.ROTATE_90),
    "turned.tif": turned("TIFF", 8, Image.Transpose.ROTATE_270),
    "mirrored.png": turned("PNG", 2, Image.Transpose.FLIP_LEFT_RIGHT),
    "alpha.png": see_through(),
    "palette.png": encoded(PICTURE.convert("RGB").quantize(3)),
    "cmyk.jpg": encoded(PICTURE.convert("CMYK"), "JPEG"),
    "deep.png": encoded(DEEP),
    "deep.tif": encoded(DEEP, "TIFF"),
    "deep.pgm": encoded(DEEP, "PPM"),
    "float.tif": encoded(Image.fromarray(np.asarray(PICTURE, np.float32) / 255), "TIFF"),
}


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("name", SAVINGS)
def test_an_image_reads_the_same_however_it_was_saved(file, name, colour):
    (vector,) = load(file(zipped({name: SAVINGS[name]}), "a.zip"), colour=colour).vectors
    quarters = 255 * vector.reshape(50, 50, -1)[12::25, 12::25]
    assert quarters.shape == (2, 2, 3 if colour else 1)
    assert np.abs(quarters - SHADES[..., None]).max() <= 3


def test_crop_size_and_normalising(file):
    framed = Image.new("L", (80, 80), 255)
    framed.paste(60, (15, 15, 65, 65))
    path = file(zipped({"a.png": encoded(framed)}), "a.zip")
    assert load(path, size=16, crop=0.5).vectors.tolist() == [[np.float32(60 / 255)] * 256]
    dim = encoded(PICTURE.point(lambda shade: shade // 2 + 5))
    both = load(file(zipped({"a.png": encoded(PICTURE), "b.png": dim}), "b.zip"), normalise=True)
    np.testing.assert_allclose(*both.vectors, atol=0.01)


SET = {
    "set/cat/2.png": flat(20),
    "set/cat/10.png": flat(100),
    "set/cat/3.png": flat(30)[:40],
    "set/dog/1.png": flat(200),
    "set/stray.png": flat(250),
    "set/cat/Thumbs.db": b"x",
    "set/.DS_Store": b"x",
    "__MACOSX/set/cat/._2.png": b"x",
}


@pytest.mark.parametrize("packed", [True, False])
def test_folders_are_labels_and_a_bad_image_shifts_nothing(file, tmp_path, packed):
    path = file(zipped(SET), "a.zip")
    if not packed:
        zipfile.ZipFile(path).extractall(path := tmp_path / "unpacked")
    data = load(path)
    assert shades(data) == [20, 100, 200, 250]
    assert cells(data.columns["label"]) == ["cat", "cat", "dog", None]
    notes = " ".join(data.notes)
    assert "unreadable image: 'set/cat/3.png'" in notes
    assert "unlabelled: 'set/stray.png'" in notes
    assert "Thumbs" not in notes
    assert "MACOSX" not in notes


FACES = {f"img/00000{n}.jpg": flat(50 * n) for n in (1, 2, 3, 4)} | {"img/000002.jpg": b"spoilt"}
TABLES = {
    "list_attr_celeba.txt": "202599\r\nSmiling Bald \r\n000004.jpg -1  1\r\n000002.jpg  1  1\r\n"
    "000001.jpg  1 -1\r\n000009.jpg -1 -1\r\n",
    "celeba.csv": "image_id,Smiling,Bald\n000004.jpg,-1,1\n000002.jpg,1,1\n000001.jpg,1,-1\n",
    "unnamed.csv": ",Smiling,Bald\n000004.jpg,-1,1\n000002.jpg,1,1\n000001.jpg,1,-1\n",
    "grouped.csv": "Image,Values,\nfile,Smiling,Bald\n000004.jpg,-1,1\n000001.jpg,1,-1\n",
    "numbers.csv": "Smiling;Bald;id\n-1;1;4\n1;1;2\n1;-1;1\n",
    "paths.csv": "path,Smiling,Bald\nC:\\img\\000004.JPG,-1,1\n./img/000001.jpg,1,-1\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_joins_on_file_names(file, name):
    data = load(file(zipped(FACES), "a.zip"), labels=file(TABLES[name], name))
    assert shades(data) == [50, 150, 200]
    assert cells(data.columns["Smiling"]) == [1, None, -1]
    assert cells(data.columns["Bald"]) == [-1, None, 1]
    assert "'img/000003.jpg'" in next(note for note in data.notes if "has no row" in note)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("smile\nyes\nno\n", "No column of t.csv names the images"),
        ("file,smile\n1.png,yes\n", "could be 'a/1.png'.*'b/1.png'"),
        ("file,smile\na/1.png,yes\na/1.png,no\n", "different rows for 'a/1.png'"),
    ],
)
def test_an_ambiguous_table_is_refused(file, table, message):
    path = file(zipped({"a/1.png": flat(1), "b/1.png": flat(2)}), "a.zip")
    with pytest.raises(InputError, match=message):
        load(path, labels=file(table, "t.csv"))


def test_a_sample_keeps_each_image_with_its_label(file):
    path = file(zipped({f"{n % 2}/{n}.png": flat(n) for n in range(60)}), "a.zip")
    data = load(path, sample=12)
    assert len(set(shades(data))) == 12
    assert [int(shade) % 2 for shade in shades(data)] == data.columns["label"].astype(int).tolist()


def test_nothing_is_unpacked(file):
    path = file(zipped({"../../a/up.png": flat(1), "/b/root.png": flat(2)}), "a.zip")
    with nothing_written():
        assert load(path).columns["file"].tolist() == ["a/up.png", "b/root.png"]


def claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return flat(0)[:12] + header + struct.pack(">I", zlib.crc32(header)) + flat(0)[33:]


@pytest.mark.parametrize("side", [10_000, 100_000])
@pytest.mark.filterwarnings("ignore:::PIL")
def test_an_oversized_image_is_refused_from_its_header(file, side):
    with pytest.raises(InputError, match=r"'big.png' has over 80,000,000 pixels.*Shrink"):
        load(file(zipped({"big.png": claiming(side, side)}), "a.zip"))


def test_an_archive_that_swells_is_refused(file):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.png", flat(0))
        archive.infolist()[0].file_size = 3_000_000_000
    with pytest.raises(InputError, match="unpacks to more than"):
        load(file(buffer.getvalue(), "a.zip"))


@pytest.mark.parametrize("name", SAVINGS)
@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_damaged_image_is_skipped_or_read(file, name):
    rng, copies = np.random.default_rng(0), {"whole.png": flat(9)}
    for n in range(12):
        damaged = np.frombuffer(SAVINGS[name], np.uint8).copy()
        damaged[rng.integers(min(400, len(damaged)), size=2)] = rng.integers(256, size=2)
        copies[f"{n}-{name}"] = damaged[: None if n % 3 else rng.integers(len(damaged))].tobytes()
    try:
        data = load(file(zipped(copies), "a.zip"))
    except InputError as error:
        assert "pixels, which is the limit" in str(error)  # noqa: PT017 - either ending is right
    else:
        assert (shades(data)[-1], data.columns["file"].iloc[-1]) == (9, "whole.png")


@pytest.mark.parametrize("shape", [(5, 12, 10), (5, 12, 10, 3)])
@pytest.mark.parametrize("scale", [np.uint8(1), 1 / 255])
def test_an_array_of_images_can_be_drawn(file, shape, scale):
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    path = file(saved(np.save, images * scale), "a.npy")
    data = load(path)
    np.testing.assert_array_equal(data.pictures.of(3, data.vectors), images[3])
    assert load(path, size=8).vectors.shape == (5, 64)


def test_precomputed_features_are_paired_with_their_images(file):
    images = file(zipped({"a.png": flat(10), "b.png": flat(200)}), "images.zip")
    data = load(file("file,x0,x1\nb.png,0.5,1.5\nc.png,1.5,0.1\na.png,2.5,0.5\n"), images=images)
    assert [data.pictures.of(row, data.vectors).getpixel((0, 0))[0] for row in (0, 2)] == [200, 10]
    assert "no image for 1 row: 'c.png'" in data.notes[-1]
    with pytest.raises(InputError, match="3 vectors and 2 images"):
        load(file(saved(np.save, np.eye(3)), "x.npy"), images=images)


def test_exported_images_read_back(file, tmp_path):
    data = load(file(zipped(SET), "a.zip"))
    write_dataset(data, tmp_path / "out.images.zip")
    back = load(tmp_path / "out.images.zip")
    np.testing.assert_array_equal(back.vectors, data.vectors)
    assert cells(back.columns["label"]) == cells(data.columns["label"])
    assert cells(back.columns["original file"]) == cells(data.columns["file"])
