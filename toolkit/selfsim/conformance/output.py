"""Writing vectors, schemas and reports without harming a file of the user's."""

from pathlib import Path

from selfsim.files.writing import StrPath, atomic_write
from selfsim_spec.errors import FileError

_MARK = b"selfsim conformance"
"""Each of our files names its format in its first bytes."""


def check_replaceable(path: StrPath) -> None:
    """Refuse a path that is in no folder, or that holds a file of another kind."""
    try:
        with Path(path).open("rb") as file:
            start = file.read(160)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and Path(path).parent.is_dir():
            return
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error
    if start and not (start.startswith(b"{") and _MARK in start):
        raise FileError(f"{path} is not one of selfsim's files. Remove it, or give another name.")


def write_own(path: StrPath, content: bytes) -> None:
    check_replaceable(path)
    with atomic_write(path) as file:
        file.write(content)
