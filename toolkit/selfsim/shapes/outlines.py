"""Shapes that are given as the points of their outline: arrays, CSV files and TPS files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selfsim.files.sheets import Sheet, read_sheet
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.errors import FileError, ImageError

SUFFIXES = (".csv", ".tps")
TEXT_SUFFIXES = (".txt", ".tsv")
"""These are read as tables too, but are not looked for in folders."""

_SIDE = 768
"""The longer side at which an outline is drawn, unless it is in whole or half pixels already."""
_NAME_COLUMNS = ("id", "name", "specimen", "shape", "outline")
LABEL_COLUMNS = ("label", "class", "species")


class Outline(NamedTuple):
    points: Floats
    """(x, y) in each row, with y pointing down."""
    name: str = ""
    label: str = ""


def outline_points(array: np.ndarray[Any, Any]) -> Floats | None:
    """The (x, y) rows that an array holds, or None if it is a picture."""
    if array.dtype.kind == "c" and array.ndim == 1:
        return np.column_stack([array.real, array.imag]).astype(np.float64)
    if array.dtype.kind not in "iuf":
        return None
    if array.ndim == 4 and len(array) == 1:  # all that OpenCV found, if that is one contour
        array = array[0]
    if array.shape[1:] in ((2,), (1, 2)) and len(array) > 2:  # OpenCV's are (points, 1, 2)
        return array.reshape(-1, 2).astype(np.float64)
    if array.ndim != 2 or min(array.shape) > 3 or len(np.unique(array)) < 8:
        return None
    if len(array) == 2:
        return array.T.astype(np.float64)
    raise ImageError(
        f"An array of shape {array.shape} is neither a picture nor a flat outline. "
        "Give an outline as one (x, y) row for each point."
    )


def filled(points: Floats) -> Bools:
    """The mask that an outline encloses. It need not repeat its first point."""
    from PIL import Image, ImageDraw

    if not np.isfinite(points).all():
        raise ImageError("The outline has points that are NaN or infinite. Leave them out.")
    points = points - points.min(axis=0)
    in_pixels = 32 <= points.max() <= 4096 and not (2 * points % 1).any()
    points = points * (1 if in_pixels else _SIDE / (points.max() or 1))
    x, y = points.T
    area = abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    if area < 1:
        raise ImageError("The outline encloses nothing. Give its points in order along it.")
    steps = np.diff(points, axis=0, append=points[:1]) @ (1, 1j)
    canvas = Image.new("1", tuple(np.ceil(points.max(axis=0)).astype(int) + 3))
    ImageDraw.Draw(canvas).polygon(np.floor(points + 1.5).ravel().tolist(), fill=1)
    mask = np.asarray(canvas.convert("L")) > 0
    slack = 0.1 * area + min(abs(steps).sum(), area + 2 * points.max())
    if abs(np.count_nonzero(mask) - area) > slack or _is_tangled(points @ (1, 1j), steps):
        raise ImageError("The outline crosses itself. Give its points in order along it.")
    return mask


def _is_tangled(starts: np.ndarray[Any, Any], steps: np.ndarray[Any, Any]) -> bool:
    """Whether a sample of its sides cross each other more often than there are sides."""
    starts, steps = (array[:: 1 + len(array) // 64] for array in (starts, steps))
    first, last = (
        ((ends - starts[:, None]) * steps[:, None].conj()).imag for ends in (starts, starts + steps)
    )
    straddles = first * last < -1e-6
    return bool(np.sum(straddles & straddles.T) > 2 * len(steps))


def read_outlines(path: Path) -> list[Outline]:
    """The outlines of a .csv or a .tps file."""
    outlines = list(_of_tps(path) if path.suffix.lower() == ".tps" else _of_csv(path))
    if not outlines:
        raise FileError(f"{path} holds no outline.")
    return outlines


def _of_csv(path: Path) -> Iterator[Outline]:
    """Columns x and y, perhaps with a name and a label, or else two columns without a header."""
    try:
        sheet, axes = read_sheet(path, ["x", "y"]), "xy"
    except FileError:
        sheet, axes = _two_columns(path), "01"
    names = [
        c for c in _NAME_COLUMNS if len({row[c] for row in sheet}) < len(sheet)
    ]  # not of points
    found: dict[tuple[str, str], list[list[float]]] = {}
    for row in sheet:
        name, label = (
            next(filter(None, map(row.__getitem__, c)), "") for c in (names, LABEL_COLUMNS)
        )
        found.setdefault((name, label), []).append([row.number(axis) for axis in axes])
    return (Outline(np.array(points), *key) for key, points in found.items())


def _two_columns(path: Path) -> Sheet:
    with suppress(FileError):
        if len((sheet := read_sheet(path, numeric=True)).columns) == 2:
            return sheet
    if not path.is_file() or path.stat().st_size:
        read_sheet(path)  # says why, if it is no table at all
    raise FileError(
        f"{path} is neither an outline, with two columns of numbers or the columns x and y, "
        "nor a list of files, with the columns path and label."
    )


def _of_tps(path: Path) -> Iterator[Outline]:
    """Rohlf's format. A record's curves are joined end to end, or else its landmarks are taken."""
    try:
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    for number, record in enumerate(re.split(r"(?im)^\s*(?=LM3?\s*=)", text)[1:], 1):
        blocks: dict[str, list[str]] = {}
        for key, value in re.findall(r"(?ms)^\s*(\w+)[ \t]*=(.*?)(?=^\s*\w+[ \t]*=|\Z)", record):
            blocks.setdefault(key.upper(), []).append(value)
        try:
            curves = list(map(_tps_points, blocks.get("POINTS") or blocks["LM"]))
        except (KeyError, ValueError):
            raise FileError(
                f"Record {number} of {path} needs as many lines of x and y as it says it has."
            ) from None
        names = [value.strip() for key in ("ID", "IMAGE") for value in blocks.get(key, [])]
        name = next((name for name in names if not name.isdigit()), "") or [*names, ""][0]
        if "OUTLINES" in blocks:  # each is closed by itself
            curves = [max(curves, key=len)]
        yield Outline(np.concatenate(curves) * (1, -1), re.split(r"[\\/]", name)[-1])


def _tps_points(block: str) -> Floats:
    count, *numbers = block.replace(",", ".").split()
    return np.array(numbers, np.float64).reshape(int(count), 2)
