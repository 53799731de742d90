"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeAlias

from selfsim_spec.errors import FileError

StrPath: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A new file that replaces `path` only if the block ends without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise FileError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    draft = target.with_name(f".selfsim-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def check_not_input(output: StrPath, *inputs: StrPath | None) -> None:
    """Refuse to write over a file that the same command reads."""
    if Path(output).resolve() in [Path(path).resolve() for path in inputs if path is not None]:
        raise FileError(f"Writing {output} would overwrite an input. Name another file.")


def set_aside(path: Path) -> Path:
    """Rename a file to `NAME.1.old`, or the next free number."""
    names = (path.with_name(f"{path.name}.{number}.old") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))
