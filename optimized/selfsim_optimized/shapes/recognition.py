"""The steps put together, without unpacking anything between them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from selfsim_optimized.shapes import collage, features, measures
from selfsim_optimized.shapes.alignment import RingBase
from selfsim_optimized.shapes.extraction import without_specks
from selfsim_optimized.shapes.normalisation import oriented_views
from selfsim_optimized.shapes.orientation import limits
from selfsim_optimized.shapes.rings import contour_rings, hull_rings
from selfsim_optimized.shapes.runs import Runs, find_runs, join_runs
from selfsim_optimized.shapes.search import encode_views
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.contour import HULL_SHARE, SILHOUETTE_SHARE
from selfsim_spec.errors import ImageError
from selfsim_spec.pifs import Pifs
from selfsim_spec.shapes import Description, Matcher, ShapeParameters, binary_code, layout

_BATCH = 16
_MEASURES = {
    "fdg": measures.fdg,
    "neil-curtis": collage.neil_curtis,
    "coefficients": features.coefficients,
    "mmva": features.mmva,
    "silhouette": features.silhouette,
    "combined": features.silhouette,
}


def encode_shape(normalised: Bools, parameters: ShapeParameters) -> Pifs:
    partition = parameters.partition
    if normalised.shape != partition.shape:
        raise ImageError(f"The normalised shape must be {partition.shape} for this division.")
    packed = np.ascontiguousarray(np.packbits(normalised[None], axis=2, bitorder="little"))
    return binary_code(encode_views(packed, *partition.sub_shape)[0], partition)


def describe(masks: Iterable[Bools], parameters: ShapeParameters) -> list[Description]:
    """Kernels take many shapes a call: handing the GIL over costs as much as a small shape."""
    shapes = [find_runs(mask) for mask in masks]
    batches = (shapes[start : start + _BATCH] for start in range(0, len(shapes), _BATCH))
    return [described for batch in batches for described in _describe(batch, parameters)]


def _describe(shapes: list[Runs], parameters: ShapeParameters) -> list[Description]:
    checkpoint()
    runs = without_specks(*join_runs(shapes))
    partition, used = parameters.partition, layout(parameters)
    parts: dict[str, Any] = {}
    if "contour" in used:
        parts["contour"] = contour_rings(*runs)[:, None]
    if "hull" in used:
        parts["hull"] = hull_rings(*runs)[:, None]
    if parameters.method != "contour":
        views, starts = oriented_views(*runs, limits(parameters.ties), *partition.shape)
        own = [views[start:stop] for start, stop in pairwise(starts.tolist())]
        if parameters.mirror:
            own, starts = [np.concatenate([some, some[:, ::-1]]) for some in own], 2 * starts
        views = np.concatenate(own)
        if parameters.has_code:
            parts["silhouettes"] = np.split(views, starts[1:-1])
            parts["codes"] = np.split(encode_views(views, *partition.sub_shape), starts[1:-1])
        else:
            counts = np.bitwise_count(views).reshape(-1, 16, 8, 16).sum(axis=2, dtype=np.uint8)
            parts["thumbnails"] = np.split(counts, starts[1:-1])
    return [Description(**{name: parts[name][i] for name in parts}) for i in range(len(shapes))]


def matcher(
    base: Sequence[Description], parameters: ShapeParameters, n_jobs: int | None = None
) -> Matcher:
    used = layout(parameters)

    def joined(shapes: Sequence[Description], views: slice) -> Description:
        parts = {name: [getattr(shape, name)[views] for shape in shapes] for name in used}
        return Description(**{name: np.concatenate(arrays) for name, arrays in parts.items()})

    stored, method, mirror = joined(base, slice(None)), parameters.method, parameters.mirror
    if "contour" in used:
        contours = RingBase(stored.contour, mirror, True, n_jobs)
    if "hull" in used:
        hulls = RingBase(stored.hull, mirror, False, n_jobs)
    if method != "contour":
        measure = _MEASURES[method](stored, parameters.partition)
        starts = np.cumsum([0] + [len(shape.codes) + len(shape.thumbnails) for shape in base])

    def distances(queries: Sequence[Description], k: int | None = None) -> Floats:
        asked = joined(queries, slice(1))
        if method == "contour":
            return contours.distances(asked.contour)
        nearest = measures.nearest_views(measure(asked), starts)
        if method != "combined":
            return nearest
        rest = HULL_SHARE * hulls.distances(asked.hull) + SILHOUETTE_SHARE * nearest
        if k is None or len(base) < 256 + 16 * k:  # too few to gain by limits
            return contours.distances(asked.contour) + rest
        return contours.distances(asked.contour, contours.limits(asked.contour, rest, k)) + rest

    return distances
