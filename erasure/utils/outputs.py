"""Write output files safely, replacing only files that Erasure Lab can prove that it wrote.

Every write goes through this module. Files are first written to a staging folder, and are then
moved into place while the output folder is locked. A record in the output folder holds each file's
name and checksum, so a file that the user has added or edited is never touched.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from erasure.errors import InputError, listed
from erasure.utils.files import PathLike, safetensors_header

RECORD_NAME = ".erasure-lab.json"
_LOCK_NAME = ".erasure-lab.lock"
_STAGE_PREFIX, _STAGE_SUFFIX = ".erasure-lab-", ".partial"
_UNSUPPORTED = (
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOSYS,
    errno.ENOLCK,
    errno.EINVAL,
    errno.EPERM,
)
_DESKTOP_FILE = re.compile(r"(?i)\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")

Inputs = Collection[object]


class Written(NamedTuple):
    """One file in a folder's record. `by` names the command that wrote it as part of a set."""

    name: str
    sha256: str
    by: str


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - Path's can raise


def _is_plain_file(path: Path) -> bool:
    """Return True for a file that is reached without a link or `..`.

    This keeps a record from naming a file outside its folder.
    """
    return path.is_file() and _real(path) == path


def _is_read_only(path: Path) -> bool:
    """Return True if the file is write-protected.

    This needs its own check, because moving a file into place ignores the old file's mode.
    """
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _is_among(path: Path, inputs: Inputs) -> bool:
    """Return True if the path is one of the inputs, or lies directly in a folder that is one."""
    items = (item for value in inputs for item in (value if isinstance(value, tuple) else [value]))
    for input_path in (
        _real(item) for item in items if isinstance(item, str | os.PathLike) and item
    ):
        with suppress(OSError):  # a demo, a Hub name or a broken link
            if input_path.samefile(path) or input_path.samefile(path.parent):
                return True
    return False


@contextmanager
def _where_supported() -> Iterator[None]:
    """Skip a step that the file system does not support, such as locking on a network mount."""
    try:
        yield
    except NotImplementedError:
        pass
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


@contextmanager
def _lock_if_possible(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with _where_supported():
            stack.enter_context(FileLock(path))
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with _lock_if_possible(folder / _LOCK_NAME):
        try:
            yield
        finally:
            # filelock notices the deletion, and a process that is waiting then locks a new file.
            with suppress(OSError):
                (folder / _LOCK_NAME).unlink()


@contextmanager
def _stage(folder: Path) -> Iterator[Path]:
    """Yield a private staging folder, which is locked while it is in use.

    Any staging folder that is not locked was left by a killed run, and is deleted first.
    """
    with ExitStack() as stack:
        with _locked(folder):
            for leftover in folder.glob(f"{_STAGE_PREFIX}*{_STAGE_SUFFIX}"):
                with suppress(OSError, NotImplementedError):  # a lock's Timeout is an OSError
                    if not leftover.is_symlink():
                        with FileLock(leftover / _LOCK_NAME, blocking=False):
                            pass
                        shutil.rmtree(leftover)
            stage = Path(tempfile.mkdtemp(_STAGE_SUFFIX, _STAGE_PREFIX, folder))
            stack.callback(shutil.rmtree, stage, ignore_errors=True)
            stack.enter_context(_lock_if_possible(stage / _LOCK_NAME))
        yield stage


def _sync(path: Path) -> None:
    with path.open("rb+") as file, _where_supported():
        os.fsync(file.fileno())


def _keep_permissions(old: Path, new: Path) -> None:
    # The user may not belong to the old file's group, and Windows has no groups.
    with _where_supported(), suppress(PermissionError, LookupError, AttributeError):
        shutil.chown(new, group=old.stat().st_gid)
    with _where_supported(), suppress(PermissionError):
        shutil.copymode(old, new)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Move each source to its target, and undo all the moves if one fails."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


class OutputFolder:
    """A folder that holds one complete set of the files of the command `by`.

    Other files in the folder are left alone. `inputs` are the command's arguments, and any of them
    that is a path is never replaced.
    """

    def __init__(self, path: PathLike, by: str, inputs: Inputs = ()) -> None:
        self.path, self.by, self._inputs, self._title = _real(path), by, inputs, str(path)
        self._is_one_unit = False

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise InputError(
                f"Cannot write {self._title}: {cause}. Choose another place."
            ) from error

    def _record(self) -> set[Written]:
        """Read the folder's record of the files that Erasure Lab wrote there."""
        path = self.path / RECORD_NAME
        if not os.path.lexists(path):
            return set()
        try:
            entries = json.loads(path.read_bytes())["files"]
            return {Written(*(str(entry[key]) for key in Written._fields)) for entry in entries}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} should list the files that Erasure Lab wrote there, but it is damaged. "
                "Move it away, or choose another place."
            ) from error

    def _write_record(self, entries: set[Written], stage: Path) -> None:
        files = [e._asdict() for e in sorted(entries)]
        new = stage / RECORD_NAME
        new.write_text(json.dumps({"files": files}, indent=1))
        _sync(new)
        new.replace(self.path / RECORD_NAME)

    def _unchanged(self, entries: Iterable[Written]) -> set[str]:
        """Return the names of the recorded files that still have their recorded checksums."""
        present = (e for e in entries if _is_plain_file(self.path / e.name))
        return {e.name for e in present if _checksum(self.path / e.name) == e.sha256}

    def _ours(self) -> set[str]:
        """Return the names of the files that this command wrote, and that are unchanged since."""
        return self._unchanged(entry for entry in self._record() if entry.by == self.by)

    def check(self, names: Collection[str], *, is_complete: bool = True) -> set[str]:
        """Check that these files can be written, and return the names of those to be replaced.

        Call this before slow work, so that an InputError comes early. Set `is_complete` to False if
        more files than `names` may yet be written.
        """
        with self._errors():
            nearest = next(p for p in (self.path, *self.path.parents) if os.path.lexists(p))
            tempfile.TemporaryFile(dir=nearest).close()
            ours = self._ours()
            present = [name for name in {*names, *ours} if os.path.lexists(self.path / name)]
            for path in (self.path / name for name in sorted(present)):
                if _is_among(path, self._inputs):
                    raise InputError(
                        f"Writing {self._title} would replace an input, or a file in a folder "
                        f"of inputs: {path}. Choose another place."
                    )
            if foreign := sorted(set(present) - ours):
                raise InputError(
                    f"{self.path} holds {listed(foreign)}, which this would replace. That is not "
                    "on record as this command's output, or it has been changed since it was "
                    "written. Move it away, or choose another place."
                )
            if read_only := sorted(name for name in ours if _is_read_only(self.path / name)):
                raise InputError(
                    f"{listed(read_only)} in {self.path} is read-only. Make it writable, or choose "
                    "another place."
                )
            stale = sorted(ours - set(names))
            if is_complete and not self._is_one_unit and stale:
                raise InputError(
                    f"{self.path} holds {listed(stale)} from an earlier run. This run would not "
                    "replace that, and would leave it beside results that it does not belong to. "
                    "Move it away, or choose another folder."
                )
            return ours

    def check_all(self) -> None:
        """Check a folder that is replaced as one unit, such as a saved model."""
        self._is_one_unit = True
        names = (p.relative_to(self.path) for p in self.path.rglob("*") if not p.is_dir())
        shown = (
            n for n in names if not (n.parts[0].startswith(".") or _DESKTOP_FILE.fullmatch(n.name))
        )
        self.check([name.as_posix() for name in shown])

    def _move_in(self, new: Path, stage: Path) -> None:
        """Move the files in `new` into the folder in place of the old ones, and record them."""
        files = {p.relative_to(new).as_posix(): p for p in sorted(new.rglob("*")) if p.is_file()}
        for path in files.values():
            _sync(path)
        written = {Written(name, _checksum(path), self.by) for name, path in files.items()}
        with _locked(self.path):
            old = self.check(files)
            earlier = {e for e in self._record() if os.path.lexists(self.path / e.name)}
            for name in old & files.keys():
                _keep_permissions(self.path / name, files[name])
            # Record both the old and the new files first, so that a retry recognises whatever a
            # killed run leaves behind. All the old files are moved out before a new one is moved
            # in, except that a single file is replaced in one step.
            self._write_record(earlier | written, stage)
            leaving = sorted(old) if len(old | files.keys()) > 1 else []
            moves = [(self.path / name, stage / "old" / name) for name in leaving]
            _move_all(moves + [(path, self.path / name) for name, path in files.items()])
            replaced = old | files.keys()
            self._write_record({e for e in earlier if e.name not in replaced} | written, stage)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder to write in. If no error occurs, its files replace the old ones."""
        with self._errors():
            self.path.mkdir(parents=True, exist_ok=True)
            with _stage(self.path) as stage:
                new = stage / "new"
                new.mkdir()
                yield new
                self._move_in(new, stage)


class OutputFile(OutputFolder):
    """One output file that the user names. It is checked as soon as this object is made.

    If the path is a link, the link's target is written. A safetensors file needs no record, because
    its header names `own_format` if Erasure Lab wrote it.
    """

    def __init__(self, path: PathLike, inputs: Inputs = (), own_format: str | None = None) -> None:
        self._file, self._own_format = _real(path), own_format
        super().__init__(self._file.parent, "", inputs)
        self._title = str(path)
        self.check([self._file.name])

    def _ours(self) -> set[str]:
        file = self._file
        # An empty file, as mktemp makes, has nothing to lose.
        if file.is_file() and not file.stat().st_size:
            return {file.name}
        if file.is_file() and self._own_format:
            with suppress(ValueError, KeyError, TypeError), file.open("rb") as opened:
                if safetensors_header(opened)["__metadata__"]["format"] == self._own_format:
                    return {file.name}
        return self._unchanged(entry for entry in self._record() if entry.name == file.name)

    def _write_record(self, entries: set[Written], stage: Path) -> None:
        if not self._own_format:
            with suppress(PermissionError):  # in a folder like /tmp, it may be another user's
                super()._write_record(entries, stage)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a temporary path to write to. It has the user's file name, and so its suffix."""
        with super().writing() as new:
            path = new / Path(self._title).name
            yield path
            path.replace(new / self._file.name)

    def write(self, contents: bytes) -> None:
        with self.writing() as path:
            path.write_bytes(contents)
