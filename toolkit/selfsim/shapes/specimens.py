"""Which shapes the user means, and their labels: from lists, folders and CSV lists of files."""

import os
from collections.abc import Callable, Iterable, Sized
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from selfsim.files import find_images, labelled_images
from selfsim.files.sheets import read_sheet
from selfsim.files.writing import StrPath
from selfsim.shapes.outlines import LABEL_COLUMNS, SUFFIXES
from selfsim.shapes.scenes import ShapeLike, is_outline_file
from selfsim_spec.errors import FileError, ImageError, LimitError, ParameterError

MAX_SHAPES = 200_000
"""The most shapes in one index or evaluation."""

Shapes: TypeAlias = Iterable[ShapeLike] | StrPath
"""Masks, pictures, outlines and files, or else one file, one folder, or a CSV list of files."""

_PATH_COLUMNS = ("path", "image", "file", "filename")


class Specimen(NamedTuple):
    """One array or file that has shapes in it."""

    shape: ShapeLike
    name: str
    label: Any = None
    """None leaves it to a file of outlines."""


def specimens(
    shapes: Shapes, labels: Iterable[Any] | None = None, first: int = 0
) -> list[Specimen]:
    """Pair shapes with labels. A file is named by its path, and an array by its number."""
    if isinstance(shapes, str | os.PathLike):
        shapes = shape_files(shapes)
    if getattr(shapes, "ndim", 0) == 2:
        table = np.asarray(shapes)
        if table.shape[1] == 1 and table.dtype.kind in "OU":  # a data frame's one column
            shapes = table[:, 0].tolist()
    if not isinstance(shapes, Iterable) or getattr(shapes, "ndim", 0) == 2:
        raise ImageError("Pass a list of shapes, each a 2-D array or a file. For one, use [shape].")
    images = list(shapes)
    if isinstance(labels, str) or not isinstance(labels, Iterable | None):
        raise ParameterError(f"labels must be a list with a label for each shape, not {labels!r}.")
    given = [None] * len(images) if labels is None else list(labels)
    if len(given) != len(images) or not images:
        raise ParameterError(
            f"There are {len(images)} shapes and {len(given)} labels. "
            "Give at least one shape, and a label for each."
        )
    is_file = [isinstance(image, str | os.PathLike) for image in images]
    names = [str(images[n]) if file else f"shape {first + n}" for n, file in enumerate(is_file)]
    return list(map(Specimen, images, names, given))


def labelled_specimens(
    shapes: Shapes, labels: Iterable[Any] | None, first: int = 0
) -> list[Specimen]:
    """As `specimens`, where a folder, a list of files or a file of outlines has its own labels."""
    if labels is None:
        if not isinstance(shapes, str | os.PathLike):
            raise ParameterError("Give a label for each shape, or a folder of labelled images.")
        shapes, labels = _labelled_files(Path(shapes))
    found = specimens(shapes, labels, first)
    check_count(found)
    return found


def check_count(shapes: Sized) -> None:
    if len(shapes) > MAX_SHAPES:
        raise LimitError(
            f"{len(shapes):,} shapes are over the limit of {MAX_SHAPES:,}. Split them up."
        )


def shape_files(path: StrPath) -> list[Path]:
    """A folder's images and files of outlines, the files that a CSV lists, or the file itself."""
    path = Path(path)
    if listed := _listed(path, []):
        return listed[0]
    return _with_outlines(path, lambda: (list(find_images(path)), []))[0]


def _labelled_files(path: Path) -> tuple[list[Path], list[Any]]:
    if is_outline_file(path) and not path.is_dir():
        return _listed(path, [LABEL_COLUMNS]) or ([path], [None])
    return _with_outlines(path, lambda: labelled_images(path))


def _with_outlines(
    folder: Path, images: Callable[[], tuple[list[Path], list[Any]]]
) -> tuple[list[Path], list[Any]]:
    """A folder's images, or its files of outlines if it has none. Beside images they are notes."""
    try:
        return images()
    except FileError:
        below = sorted(
            path.relative_to(folder)
            for path in folder.rglob("*")
            if path.suffix.lower() in SUFFIXES
        )
        below = [path for path in below if not any(part[0] == "." for part in path.parts)]
        if not below:
            raise
    return [folder / path for path in below], [p.parts[0] if p.parent.name else None for p in below]


def _listed(path: Path, more: list[tuple[str, ...]]) -> tuple[list[Path], list[Any]] | None:
    """The files and labels of a CSV list, or None for any other file."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        return None
    try:
        sheet = read_sheet(path, [_PATH_COLUMNS])
    except FileError:
        return None
    if "x" in sheet and "y" in sheet:
        return None
    if more and not any(name in sheet for name in LABEL_COLUMNS):
        raise FileError(f"{path} needs a column named label. It has {', '.join(sheet.columns)}.")
    rows = list(read_sheet(path, [_PATH_COLUMNS, *more]) if more else sheet)
    for row in rows:
        if not row["path"] or (more and not row["label"]):
            raise row.error("it needs a file" + " and a label" * bool(more))
    return [row.path("path") or path for row in rows], [row["label"] for row in rows]
