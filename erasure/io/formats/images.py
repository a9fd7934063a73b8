"""A folder or a zip archive of images. Nothing is decoded here, or ever unpacked."""

import io
import os
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from erasure.dataset.pictures import ImageFile
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.formats.packed import CLUTTER, decompressed
from erasure.io.source import ARCHIVE_ERRORS, Source
from erasure.utils.limits import MAX_IMAGE_BYTES, check_unpacked, check_values
from erasure.utils.names import natural_order

IMAGES_SUFFIX = ".images.zip"
IMAGE_NAME = re.compile(r"(?is).*\.(?:jpe?g|jfif|png|webp|p[gpbn]m|tiff?|bmp|gif|hei[cf]|avif)")
_TABLE_NAME = re.compile(r"(?is).*\.(?:csv|tsv|txt|xlsx|jsonl?|parquet)")
_LABELS_NAME = re.compile(r"(?i)(?:label|meta|attr|annot)[^/]*$")

Loader = Callable[[], bytes]


@dataclass(frozen=True)
class ImageSet:
    """`table` is a labels file that came with the images. `folder` is the one that holds them, if
    they are not packed, and `above` that one's own folders, or the archive's name."""

    name: str
    files: list[ImageFile]
    table: Source | None
    notes: list[str]
    folder: str = ""
    above: tuple[str, ...] = ()


def _image_set(name: str, found: dict[str, tuple[int, Loader]]) -> ImageSet:
    """`found` gives each file's size and how to get its bytes."""
    images = sorted(filter(IMAGE_NAME.fullmatch, found), key=natural_order)
    if not images:
        raise InputError(f"{name} holds no images. Give a file, or a folder of JPEG or PNG files.")
    check_values(len(images), 1, "Move some of the images elsewhere.")
    tables = list(filter(_TABLE_NAME.fullmatch, found))
    likely = list(filter(_LABELS_NAME.search, tables))
    likely = likely or [table for table in tables if len(tables) == 1 and table[-4:] != ".txt"]
    chosen = min(likely, key=lambda table: (table.count("/"), table), default=None)
    for path in [*images, *filter(None, [chosen])]:
        if found[path][0] > MAX_IMAGE_BYTES:
            raise InputError(
                f"{quoted(path, 80)} in {name} holds {found[path][0] / 1e6:,.0f} MB; the limit is "
                f"{MAX_IMAGE_BYTES / 1e6:,.0f} MB. Shrink it or take it out."
            )
    others = sorted(found.keys() - {*images, chosen})
    notes = [f"Skipped {counted(len(others), 'other file')}: {listed(others)}."] if others else []
    table = Source(Path(chosen).name, io.BytesIO(found[chosen][1]())) if chosen else None
    return ImageSet(name, [ImageFile(path, found[path][1]) for path in images], table, notes)


def _file_bytes(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""  # which is then named as unreadable


def files_in(folder: Path) -> dict[str, tuple[int, Loader]]:
    found: dict[str, tuple[int, Loader]] = {}
    waiting, seen = [(str(folder), "")], set()
    while waiting:
        place, prefix = waiting.pop()
        if (real := os.path.realpath(place)) in seen:  # a link back to a folder above
            continue
        seen.add(real)
        try:
            for entry in list(os.scandir(place)):
                name = prefix + entry.name.encode(errors="replace").decode()
                if entry.name == "__MACOSX" or CLUTTER.search(name):
                    continue
                if entry.is_dir():
                    waiting.append((entry.path, f"{name}/"))
                elif entry.is_file():
                    found[name] = entry.stat().st_size, partial(_file_bytes, entry.path)
        except OSError as error:
            raise InputError(f"Cannot list {place}: {error.strerror}. Check its rights.") from error
    return found


def images_in_folder(folder: Path, found: dict[str, tuple[int, Loader]]) -> ImageSet:
    named = Path(os.path.abspath(folder))  # noqa: PTH100 - a link goes by its own name
    return replace(_image_set(named.name, found), folder=named.name, above=named.parent.parts)


def _member_name(member: zipfile.ZipInfo) -> str:
    """Macs write UTF-8 without saying so, and old Windows tools write backslashes."""
    name = member.filename
    if not member.flag_bits & 0x800:
        name = name.encode("cp437", errors="replace").decode(errors="replace")
        name = member.filename if "\ufffd" in name else name
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def is_image_archive(source: Source) -> bool:
    names = [name for name in source.zip_names if not CLUTTER.search(name)]
    return 2 * sum(bool(IMAGE_NAME.fullmatch(name)) for name in names) >= max(1, len(names))


def images_in_archive(source: Source) -> ImageSet:
    source = decompressed(source)
    if not source.zip_names:
        raise InputError(f"{source.name} is not an archive. Give a zip or a folder of images.")
    archive = zipfile.ZipFile(source.file)
    members = [m for m in archive.infolist() if not m.is_dir()]
    check_unpacked(source.name, source.stored.size, sum(member.file_size for member in members))
    if any(member.flag_bits & 0x1 for member in members):
        raise InputError(f"{source.name} has a password. Unpack it, then open the folder.")

    def load(member: zipfile.ZipInfo) -> bytes:
        try:
            with archive.open(member) as file:
                return file.read(member.file_size + 1)
        except ARCHIVE_ERRORS:
            return b""

    named = {_member_name(member): member for member in members}
    found: dict[str, tuple[int, Loader]] = {
        name: (member.file_size, partial(load, member))
        for name, member in named.items()
        if not CLUTTER.search(name)
    }
    return replace(_image_set(source.name, found), above=(source.name,))


def packed_together(files: dict[str, bytes]) -> bytes:
    """Loose files as an archive, so that they are read like one."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return buffer.getvalue()
