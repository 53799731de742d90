"""The versioned archive behind indexes and codes.

An archive is a NumPy `.npz` without pickles. Its `header` member is JSON with the keys `format`,
`version` and `parameters`.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.files.outputs import Kind
from selfsim.files.writing import StrPath, replacing
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError, LimitError, SelfsimError

MAX_ARCHIVE_BYTES = 4 << 30
"""The most that an archive may unpack to."""


@dataclass(frozen=True)
class Archive:
    """What an archive holds. The reader of each format still has to check the values."""

    version: int
    parameters: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def archive_kind(kind: str) -> Kind:
    """The kind of output that an archive of the format `kind` is."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as members:
            return bool(json.loads(members["header"].item())["format"] == kind)

    return Kind(f"a {kind}", (), recognises)


def write_archive(
    path: StrPath, kind: str, archive: Archive, *, keep_earlier: bool = False
) -> None:
    """Save an archive of the format `kind`, such as "selfsim shape index"."""
    header = {"format": kind, "version": archive.version, "parameters": archive.parameters}
    members: dict[str, Any] = {"header": np.array(json.dumps(header)), **archive.arrays}
    with replacing(path, archive_kind(kind), keep_earlier=keep_earlier) as file:
        np.savez_compressed(file, **members)


@contextmanager
def read_archive(path: StrPath, kind: str, newest_version: int) -> Iterator[Archive]:
    """Open an archive. Whatever the block finds wrong with it becomes an error about the file."""
    path = file_path(f"A {kind}", path)
    try:
        with zipfile.ZipFile(path) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > MAX_ARCHIVE_BYTES:
                raise LimitError(f"it unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GiB")
        with np.load(path, allow_pickle=False) as members:
            arrays = {name: np.asarray(members[name]) for name in members.files}
        header = json.loads(arrays.pop("header").item())
        if header["format"] != kind:
            raise FileError(f"it is a {header['format']}")
        if header["version"] not in range(1, newest_version + 1):
            raise FileError(
                f"it has format version {header['version']}, and this selfsim reads up to "
                f"{newest_version}. Upgrade selfsim"
            )
        yield Archive(header["version"], dict(header["parameters"]), arrays)
    except Exception as error:  # damaged bytes fail in many ways inside zipfile, zlib and NumPy
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, SelfsimError):
            cause = str(error).rstrip(".")
        else:
            cause = f"it is damaged or of another kind ({type(error).__name__}: {error})"
        raise FileError(f"Cannot read {path} as a {kind}: {cause}.") from error
