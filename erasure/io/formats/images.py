"""List the images in a folder or a zip archive, without decoding them or unpacking them to disk."""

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
    """The image files of a folder or an archive.

    table: a labels file that came with the images, if there is one.
    folder: the name of the folder that holds the images. It is empty for an archive.
    above: the names of that folder's parent folders, or the name of the archive.
    """

    name: str
    files: list[ImageFile]
    table: Source | None
    notes: list[str]
    folder: str = ""
    above: tuple[str, ...] = ()


def _image_set(name: str, files: dict[str, tuple[int, Loader]]) -> ImageSet:
    """Pick out the images, and the most likely labels file, from a folder's or an archive's files.

    `files` maps each path to the file's size and to a function that returns its bytes.
    """
    images = sorted(filter(IMAGE_NAME.fullmatch, files), key=natural_order)
    if not images:
        raise InputError(f"{name} holds no images. Give a file, or a folder of JPEG or PNG files.")
    check_values(len(images), 1, "Move some of the images elsewhere.")
    tables = list(filter(_TABLE_NAME.fullmatch, files))
    likely = list(filter(_LABELS_NAME.search, tables))
    likely = likely or [table for table in tables if len(tables) == 1 and table[-4:] != ".txt"]
    chosen = min(likely, key=lambda table: (table.count("/"), table), default=None)
    paths_to_read = [*images, chosen] if chosen else images
    for path in paths_to_read:
        if files[path][0] > MAX_IMAGE_BYTES:
            raise InputError(
                f"{quoted(path, 80)} in {name} holds {files[path][0] / 1e6:,.0f} MB; the limit is "
                f"{MAX_IMAGE_BYTES / 1e6:,.0f} MB. Shrink it or take it out."
            )
    others = sorted(files.keys() - {*images, chosen})
    notes = [f"Skipped {counted(len(others), 'other file')}: {listed(others)}."] if others else []
    table = Source(Path(chosen).name, io.BytesIO(files[chosen][1]())) if chosen else None
    return ImageSet(name, [ImageFile(path, files[path][1]) for path in images], table, notes)


def _file_bytes(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""  # the empty image is reported as unreadable later


def files_in(folder: Path) -> dict[str, tuple[int, Loader]]:
    """Map the relative path of each file under a folder to its size and its loader."""
    files: dict[str, tuple[int, Loader]] = {}
    pending, seen = [(str(folder), "")], set()
    while pending:
        directory, prefix = pending.pop()
        real = os.path.realpath(directory)
        if real in seen:  # a symbolic link can lead back to a folder that was already listed
            continue
        seen.add(real)
        try:
            for entry in list(os.scandir(directory)):
                name = prefix + entry.name.encode(errors="replace").decode()
                if entry.name == "__MACOSX" or CLUTTER.search(name):
                    continue
                if entry.is_dir():
                    pending.append((entry.path, f"{name}/"))
                elif entry.is_file():
                    files[name] = entry.stat().st_size, partial(_file_bytes, entry.path)
        except OSError as error:
            raise InputError(
                f"Cannot list {directory}: {error.strerror}. Check its permissions."
            ) from error
    return files


def images_in_folder(folder: Path, files: dict[str, tuple[int, Loader]]) -> ImageSet:
    absolute = Path(os.path.abspath(folder))  # noqa: PTH100 - do not resolve symbolic links
    return replace(
        _image_set(absolute.name, files), folder=absolute.name, above=absolute.parent.parts
    )


def _member_name(member: zipfile.ZipInfo) -> str:
    """Return an archive member's path, correctly decoded and with forward slashes.

    macOS writes names in UTF-8 without setting the flag for it, and old Windows tools write
    backslashes.
    """
    name = member.filename
    if not member.flag_bits & 0x800:
        name = name.encode("cp437", errors="replace").decode(errors="replace")
        name = member.filename if "\ufffd" in name else name
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def is_image_archive(source: Source) -> bool:
    """Return True if the source is a zip archive in which at least half of the files are images."""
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
    files: dict[str, tuple[int, Loader]] = {
        name: (member.file_size, partial(load, member))
        for name, member in named.items()
        if not CLUTTER.search(name)
    }
    return replace(_image_set(source.name, files), above=(source.name,))


def packed_together(files: dict[str, bytes]) -> bytes:
    """Pack separate files into a zip archive, so that they can be read like any other archive."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return buffer.getvalue()
