"""NRRD through pynrrd. A page's columns run along the first spatial axis, as in DICOM."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from selfsim.files.geometry import FROM_RAS, Geometry
from selfsim.files.raster import check_size, check_volume
from selfsim.files.readers.arrays import DecodedArray, array_stack
from selfsim.files.stack import Segment, Stack
from selfsim.files.units import millimetres, spacing_of
from selfsim_spec.errors import FileError

_COLOUR_KINDS = {"rgb-color", "rgba-color", "3-color", "4-color"}
_SPATIAL_KINDS = {"domain", "space", "???", "none"}
_TO_LPS = {
    **dict.fromkeys(["ras", "right-anterior-superior"], FROM_RAS),
    **dict.fromkeys(["las", "left-anterior-superior"], np.array([1, -1, 1])),
}


@contextmanager
def open_nrrd(path: Path) -> Iterator[Stack]:
    with path.open("rb") as file:  # pynrrd itself would drop the accents from segments' names
        header = nrrd.read_header(line.decode(errors="replace") for line in file)
    sizes = [int(size) for size in header["sizes"]]
    check_volume(sizes)
    axes = _axes(header, sizes)
    check_size(sizes[axes.index("Y")], sizes[axes.index("X")])
    geometry = _geometry(header, axes, sizes)
    stack = array_stack(
        DecodedArray(sizes[::-1], lambda: nrrd.read(str(path))[0].T),
        axes[::-1],
        spacing=spacing_of(*geometry.lengths[1::-1]) if geometry else None,
    )
    detached = header.get("data file") or header.get("datafile")
    files = [path.parent / detached] if detached else []
    yield replace(stack, geometry=geometry, files=files, segments=list(_segments(header)))


def _axes(header: dict[str, Any], sizes: list[int]) -> str:
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
    directions = header.get("space directions", np.zeros((len(sizes), 1)))
    spatial, axes = iter("XYZT"), ""
    for kind, size, direction in zip(kinds, sizes, directions, strict=True):
        if kind in _SPATIAL_KINDS and np.isfinite(direction).all():
            axes += next(spatial, "Q")
        elif kind in _COLOUR_KINDS and size in (3, 4):
            axes += "S"
        else:  # a list after the spatial axes is how sequences are stored
            axes += "T" if kind == "time" or (kind == "list" and "Z" in axes) else "C"
    if "Y" not in axes:
        raise FileError("it has fewer than two spatial axes")
    return axes


def _geometry(header: dict[str, Any], axes: str, sizes: list[int]) -> Geometry | None:
    spatial = [axes.index(name) for name in "XYZ" if name in axes]
    slices = sizes[spatial[2]] if len(spatial) > 2 else 1
    if "space directions" not in header:
        units = header.get("units", ["mm"] * len(sizes))
        steps = [header.get("spacings", sizes)[n] * millimetres(units[n] or "mm") for n in spatial]
        steps[2:] = [step if step > 0 else max(steps[:2]) for step in steps[2:]]
        known = "spacings" in header
        return Geometry.regular(np.diag(steps), None, slices, placed=False) if known else None
    directions = header["space directions"][spatial, :3]
    width = directions.shape[1]
    units = header.get("space units", ["mm"] * width)[:width]
    space = header.get("space", "").lower().removesuffix("-time").removesuffix("t")
    scale = _TO_LPS.get(space, np.ones(3))[:width] * [millimetres(unit or "mm") for unit in units]
    origin = header.get("space origin", np.zeros(width))[:width] * scale
    return Geometry.regular(directions * scale, origin, slices)


def _segments(header: dict[str, Any]) -> Iterator[Segment]:
    """3D Slicer's segments. Before 4.11, each had a layer of its own and the value 1."""
    for number in itertools.count():
        fields = {name: header.get(f"Segment{number}_{name}") for name in _SEGMENT_FIELDS}
        if not any(fields.values()):
            return
        value = fields["LabelValue"]
        layer = fields["Layer"] or (0 if value else number)
        yield Segment(int(layer), int(value or 1), fields["Name"] or fields["ID"] or "")


_SEGMENT_FIELDS = ("ID", "Name", "Layer", "LabelValue")
