"""The kinds of file that selfsim writes, and how an earlier file of each kind is recognised."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from selfsim_spec.errors import FileError

MARK = "written by selfsim"
"""Stored in each image and figure that we write, to tell it from a user's own."""

_MARGIN = 1 << 18


@dataclass(frozen=True)
class Kind:
    """A kind of output. It replaces only a file that `recognises` accepts, or an empty one."""

    noun: str
    endings: tuple[str, ...]
    """With none, any name will do that is not an image's."""
    recognises: Callable[[Path], bool]

    def __or__(self, other: "Kind") -> "Kind":
        def recognises(path: Path) -> bool:
            return any(kind.fits(path) and kind.recognises(path) for kind in (self, other))

        return Kind(f"{self.noun} or {other.noun}", self.endings + other.endings, recognises)

    def fits(self, path: Path) -> bool:
        return not self.endings or path.name.lower().endswith(self.endings)


def marked(noun: str, endings: tuple[str, ...], mark: bytes) -> Kind:
    """The kind of file that has `mark` near its start or its end."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(_MARGIN)
            file.seek(max(0, path.stat().st_size - _MARGIN))
            margins = start + file.read()
        return mark in margins

    return Kind(noun, endings, recognises)


def table(*columns: str) -> Kind:
    """The kind of CSV or Parquet table that has these columns, among any others."""

    def recognises(path: Path) -> bool:
        if is_parquet(path):
            from pyarrow.parquet import read_schema

            return set(columns) <= set(read_schema(path).names)
        with path.open(encoding="utf-8-sig") as file:
            return set(columns) <= set(re.split(r'"?[,;\n]"?|"', file.readline(1 << 20)))

    return Kind("such a table", (".csv", ".parquet"), recognises)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def check_extra(path: Path) -> None:
    """Refuse a format whose library is not installed."""
    if is_parquet(path) and not find_spec("pyarrow"):
        raise FileError(
            f"Cannot write {path}: Parquet needs the parquet extra. "
            'In selfsim\'s folder, pip install ".[parquet]".'
        )


def _holds_maps(path: Path) -> bool:
    with zipfile.ZipFile(path) as zipped:
        return {"rows.npy", "columns.npy", "tile.npy"} <= set(zipped.namelist())


IMAGE = marked(
    "an image that selfsim made", (".png", ".tif", ".tiff", ".pgm", ".bmp", ".npy"), MARK.encode()
)
PICTURE = marked("a figure that selfsim made", (".png", ".pdf", ".svg"), MARK.encode())
ANIMATION = marked("an animation that selfsim made", (".gif",), MARK.encode())
MAP_ARRAYS = Kind("a feature map", (".npz",), _holds_maps)
