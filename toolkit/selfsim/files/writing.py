"""The one place that writes files.

An output never replaces an input or a file of another kind, and it appears whole or not at all.
"""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeAlias

from selfsim.files.outputs import Kind, check_extra
from selfsim.terminal import say
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError

StrPath: TypeAlias = str | os.PathLike[str]


def check_output(path: StrPath, kind: Kind, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output that cannot or must not be written. Call it before long work."""
    named = file_path("The output", path)
    with write_errors(named):
        target = real_path(named)
        try:
            earlier = named.stat()
        except FileNotFoundError:
            earlier = None
        if earlier and any(_is_same(earlier, each) for each in inputs if each is not None):
            raise FileError(f"Writing {named} would overwrite an input. Name another file.")
        if earlier and not stat.S_ISREG(earlier.st_mode):
            raise FileError(f"Cannot write {named}: it is a folder or a device. Name a file.")
        _check_name(named, kind)
        if not target.parent.is_dir():
            raise FileError(f"Cannot write {named}: there is no folder {named.parent}.")
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise FileError(f"Cannot write {named}: its folder is read-only. Name another.")
        if earlier and not (earlier.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise FileError(f"Cannot write {named}: it is read-only. Name another file.")
        if earlier and earlier.st_size and not _is_of_kind(named, kind):
            raise FileError(
                f"{named} exists and is not {kind.noun}, so it is left as it is. "
                "Remove it, or name another file."
            )


def _check_name(path: Path, kind: Kind) -> None:
    from selfsim.files.formats import SUFFIXES

    if not kind.fits(path):
        *others, last = dict.fromkeys(kind.endings)
        endings = f"{', '.join(others)} or {last}" if others else last
        raise FileError(f"Cannot write {path}. End its name in {endings}.")
    if not kind.endings and path.name.lower().endswith(SUFFIXES):
        raise FileError(f"Cannot write {kind.noun} as {path}: that is an image's name.")
    check_extra(path)


def _is_same(earlier: os.stat_result, other: StrPath) -> bool:
    with suppress(OSError, ValueError):  # reading it will say what is wrong
        return os.path.samestat(earlier, Path(other).stat())
    return False


def _is_of_kind(path: Path, kind: Kind) -> bool:
    with suppress(Exception):  # other files fail in many ways inside the library that tries them
        return kind.recognises(path)
    return False


@contextmanager
def replacing(path: StrPath, kind: Kind, *, keep_earlier: bool = False) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block ends without an error.

    With `keep_earlier`, which is for a result that has gaps, an earlier file that differs is kept
    as `NAME.1.old`, or under the next free number.
    """
    check_output(path, kind)
    target = real_path(path)
    with write_errors(path), _draft(target, like=target) as file:
        yield file
        file.flush()
        if keep_earlier and target.exists() and not filecmp.cmp(target, file.name, shallow=False):
            names = (target.with_name(f"{target.name}.{number}.old") for number in count(1))
            kept = next(name for name in names if not os.path.lexists(name))
            with _draft(kept, like=target) as copy, target.open("rb") as earlier:
                shutil.copyfileobj(earlier, copy)
            say(f"The earlier {target.name} is kept as {kept}, because this one has gaps.")


@contextmanager
def _draft(target: Path, like: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".selfsim-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            copy_permissions(like, draft)
            yield file
            file.flush()
            os.utime(draft)
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def copy_permissions(earlier: Path, new: Path) -> None:
    """Let those read `new` who may read `earlier`, as far as the file system has permissions."""
    with suppress(OSError):
        shutil.copystat(earlier, new)
    if hasattr(os, "chown"):
        with suppress(OSError):
            status = earlier.stat()
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Hold this while reading, changing and saving a file, so that other runs wait their turn."""
    from filelock import FileLock, Timeout

    target = real_path(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with ExitStack() as held:
        with write_errors(path):
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                say(f"Waiting for another run to finish with {path}.")
                held.enter_context(lock.acquire())
        try:
            yield
        finally:
            with suppress(OSError):  # a run that was waiting sees it gone, and makes another
                Path(lock.lock_file).unlink()


def real_path(path: StrPath) -> Path:
    """Where a name leads. Unlike `Path.resolve`, it lets a loop of links fail as an `OSError`."""
    return Path(os.path.realpath(path))


@contextmanager
def write_errors(path: object) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
