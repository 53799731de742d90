"""The steps put together, without unpacking anything between them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from selfsim_optimized.shapes import collage, features, measures
from selfsim_optimized.shapes.alignment import RingBase
from selfsim_optimized.shapes.extraction import without_specks
from selfsim_optimized.shapes.margins import margins
from selfsim_optimized.shapes.normalisation import oriented_views
from selfsim_optimized.shapes.rings import contour_rings, hull_rings
from selfsim_optimized.shapes.runs import Runs, find_runs, join_runs
from selfsim_optimized.shapes.search import encode_views
from selfsim_optimized.shapes.whitening import margin_metric
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.contour import HULL_SHARE, SILHOUETTE_SHARE
from selfsim_spec.errors import ImageError
from selfsim_spec.margins import Training
from selfsim_spec.pifs import Partition, Pifs
from selfsim_spec.shapes import Description, Matcher, Method, ShapeParameters, binary_code, layout

_BATCH = 16


def encode_shape(normalised: Bools, parameters: ShapeParameters) -> Pifs:
    partition = parameters.partition
    if normalised.shape != partition.shape:
        raise ImageError(f"The normalised shape must be {partition.shape} for this division.")
    packed = np.ascontiguousarray(np.packbits(normalised[None], axis=2, bitorder="little"))
    return binary_code(encode_views(packed, *partition.sub_shape)[0], partition)


def describe(
    masks: Iterable[Bools], parameters: ShapeParameters, queries: bool = False
) -> list[Description]:
    """Kernels take many shapes a call: handing the GIL over costs as much as a small shape."""
    shapes = [find_runs(mask) for mask in masks]
    batches = (shapes[start : start + _BATCH] for start in range(0, len(shapes), _BATCH))
    return [each for batch in batches for each in _describe(batch, parameters, queries)]


def _describe(shapes: list[Runs], parameters: ShapeParameters, queries: bool) -> list[Description]:
    checkpoint()
    runs = without_specks(*join_runs(shapes))
    partition, used = parameters.partition, layout(parameters)
    parts: dict[str, Any] = {}
    if "contour" in used:
        parts["contour"] = contour_rings(*runs)[:, None]
    if "hull" in used:
        parts["hull"] = hull_rings(*runs)[:, None]
    if "margins" in used:
        parts["margins"] = margins(*runs, parts["contour"][:, 0], 1 if queries else 2)
    if "codes" in used or "thumbnails" in used:
        ties = parameters.ties._replace(most=1) if queries else parameters.ties
        views, starts = oriented_views(*runs, ties, *partition.shape)
        own = [views[start:stop] for start, stop in pairwise(starts.tolist())]
        if parameters.mirror and not queries:
            own, starts = [np.concatenate([some, some[:, ::-1]]) for some in own], 2 * starts
        views = np.concatenate(own)
        if "codes" in used:
            parts["silhouettes"] = np.split(views, starts[1:-1])
            parts["codes"] = np.split(encode_views(views, *partition.sub_shape), starts[1:-1])
        else:
            counts = np.bitwise_count(views).reshape(-1, 16, 8, 16).sum(axis=2, dtype=np.uint8)
            parts["thumbnails"] = np.split(counts, starts[1:-1])
    return [Description(**{name: parts[name][i] for name in parts}) for i in range(len(shapes))]


class _Base(NamedTuple):
    stored: Description
    """All the shapes' views, end to end."""
    starts: Ints
    """Where each shape's views start."""
    parameters: ShapeParameters
    n_jobs: int | None
    training: Training


_Distances = Callable[[Description, int | None], Floats]
"""A `Matcher` whose queries are joined into one description."""


def _by_views(
    prepare: Callable[[Description, Partition], measures.Measure], base: _Base
) -> _Distances:
    measure = prepare(base.stored, base.parameters.partition)
    return lambda asked, k: measures.nearest_views(measure(asked), base.starts)


def _contour(base: _Base) -> _Distances:
    contours = RingBase(base.stored.contour, base.parameters.mirror, True, base.n_jobs)
    return lambda asked, k: contours.distances(asked.contour)


def _combined(base: _Base) -> Callable[..., Floats]:
    contours = RingBase(base.stored.contour, base.parameters.mirror, True, base.n_jobs)
    hulls = RingBase(base.stored.hull, base.parameters.mirror, False, base.n_jobs)
    silhouettes = _by_views(features.silhouette, base)

    def distances(asked: Description, k: int | None, factors: Floats | None = None) -> Floats:
        """With `factors`, the k that are wanted are those whose products with them are least."""
        rest = HULL_SHARE * hulls.distances(asked.hull) + SILHOUETTE_SHARE * silhouettes(asked, k)
        if k is None or rest.shape[1] < 256 + 16 * k:  # too few to gain by limits
            return contours.distances(asked.contour) + rest
        factors = np.ones_like(rest) if factors is None else factors
        limits = contours.limits(asked.contour, rest, factors, k)
        return contours.distances(asked.contour, limits) + rest

    return distances


def _learned(base: _Base) -> _Distances:
    (classes, weight), combined = base.training, _combined(base)
    metric = margin_metric(base.stored.margins.reshape(len(classes), 2, -1), classes)

    def distances(asked: Description, k: int | None) -> Floats:
        factors = metric(asked.margins) ** (weight / (1 - weight))
        return np.asarray((combined(asked, k, factors) * factors) ** (1 - weight))

    return distances


_METHODS: dict[Method, Callable[[_Base], _Distances]] = {
    "fdg": partial(_by_views, measures.fdg),
    "neil-curtis": partial(_by_views, collage.neil_curtis),
    "coefficients": partial(_by_views, features.coefficients),
    "mmva": partial(_by_views, features.mmva),
    "silhouette": partial(_by_views, features.silhouette),
    "contour": _contour,
    "combined": _combined,
    "learned": _learned,
}


def matcher(
    base: Sequence[Description],
    parameters: ShapeParameters,
    n_jobs: int | None = None,
    training: Training | None = None,
) -> Matcher:
    used = layout(parameters)

    def joined(shapes: Sequence[Description], views: slice) -> Description:
        parts = {name: [getattr(shape, name)[views] for shape in shapes] for name in used}
        return Description(**{name: np.concatenate(arrays) for name, arrays in parts.items()})

    starts = np.cumsum([0] + [len(shape.codes) + len(shape.thumbnails) for shape in base])
    training = training or Training(np.arange(len(base)))
    stored = _Base(joined(base, slice(None)), starts, parameters, n_jobs, training)
    distances = _METHODS[parameters.method](stored)
    return lambda queries, k=None: distances(joined(queries, slice(1)), k)
