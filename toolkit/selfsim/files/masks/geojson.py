"""GeoJSON as QuPath writes it: x and y count the full image's pixels from its top left corner."""

import gzip
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import naming
from selfsim.files.geometry import AS_STORED
from selfsim.files.masks.patches import Drawing, Patch, check_one_kind, chosen_names, fitted
from selfsim.files.masks.polygons import bounds, filled
from selfsim.files.pyramids import reduction
from selfsim.files.reading import ImageFile
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import FileError, ImageError

_CELL = 128
Taken: TypeAlias = defaultdict[tuple[int, int], list[tuple[Box, int]]]
"""The boxes that reach into each square of `_CELL` pixels, with their layers."""


class Outline(NamedTuple):
    label: int
    name: str
    kind: str
    """Its class."""
    position: tuple[int, int]
    """Its time point and slice."""
    rings: list[Floats]


def geojson_drawing(path: Path, image: ImageFile, as_one: bool) -> Drawing:
    with naming(path):
        data = path.read_bytes()
        document = json.loads(gzip.decompress(data) if path.suffix.lower() == ".gz" else data)
        found = [o for at, f in enumerate(_features(document), 1) if (o := _outline(at, f)).rings]
        if not found:
            raise FileError("it holds no GeoJSON polygon. Export annotations that have an area")
    if image.slicing != AS_STORED:
        raise ImageError(f"{path} is drawn in pixels, and cannot follow a volume that is turned.")
    outlines = [found[at] for at in chosen_names([(o.name, o.kind) for o in found], image, path)]
    if as_one:
        check_one_kind([outline.kind for outline in outlines], image, path)

    def on_page(page: int) -> Iterator[Patch]:
        shape = image.own_shape(page)
        taken: Taken = defaultdict(list)
        factors = np.array(reduction(image.full.shape(page), shape)[::-1])
        for outline in outlines:
            if outline.position == image.position(page):
                rings = [ring / factors - 0.5 for ring in outline.rings]
                name, draw = outline.name or outline.kind or None, partial(filled, rings)
                if (box := bounds(rings, margin=1)).meet(Box.of_shape(shape)):
                    patch = fitted(
                        Patch(page, outline.label, name, box, draw), bounds(rings), shape
                    )
                    yield patch if as_one else replace(patch, layer=_free_layer(patch.box, taken))

    return Drawing(on_page, lambda: False)


def _free_layer(box: Box, taken: Taken) -> int:
    """Take the first layer in which no earlier outline's box meets this one."""
    rows = range(box.top // _CELL, box.bottom // _CELL + 1)
    columns = range(box.left // _CELL, box.right // _CELL + 1)
    cells = [taken[cell] for cell in itertools.product(rows, columns)]
    used = {layer for cell in cells for other, layer in cell if other.meet(box)}
    free = next(layer for layer in itertools.count() if layer not in used)
    for cell in cells:
        cell.append((box, free))
    return free


def _features(document: Any) -> list[Any]:
    """QuPath writes a collection, a list or one feature. Other programs write a bare geometry."""
    items = document if isinstance(document, list) else document.get("features", [document])
    return [item if "geometry" in item else {"geometry": item} for item in items]


def _outline(label: int, feature: Any) -> Outline:
    geometry, properties = feature["geometry"] or {}, feature.get("properties") or {}
    kind, plane = properties.get("classification") or "", geometry.get("plane") or {}
    if isinstance(kind, dict):
        kind = kind.get("name") or ": ".join(kind.get("names", ()))
    position = int(plane.get("t", 0)), int(plane.get("z", 0))
    return Outline(label, str(properties.get("name") or ""), str(kind), position, _rings(geometry))


def _rings(geometry: Any) -> list[Floats]:
    if geometry.get("type") == "GeometryCollection":
        return [ring for part in geometry["geometries"] for ring in _rings(part)]
    coordinates = geometry.get("coordinates")
    polygons = {"Polygon": [coordinates], "MultiPolygon": coordinates}.get(geometry.get("type"), [])
    rings = [np.array(ring, float)[:, :2] for polygon in polygons for ring in polygon if ring]
    if not all(np.isfinite(ring).all() for ring in rings):
        raise FileError("a polygon's corner is not a finite number")
    return rings
