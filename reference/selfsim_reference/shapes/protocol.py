"""Serves the spec's `ShapeTwin`: packs what a base stores, and unpacks it to compare."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from selfsim_reference.extensions import margins, rings
from selfsim_reference.extensions.objects import remove_specks
from selfsim_reference.pifs import dependence_matrix, euclidean
from selfsim_reference.shapes import comparison
from selfsim_reference.shapes.comparison import divided_distance, mapping_vector_histograms
from selfsim_reference.shapes.method import encode_shape, graph_distance, normalise
from selfsim_reference.shapes.orientation import correct_orientations
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.contour import HULL_SHARE, SILHOUETTE_SHARE
from selfsim_spec.margins import Training
from selfsim_spec.pifs import Partition, Pifs
from selfsim_spec.shapes import (
    RANGE_SIZE,
    TIE_BREAK,
    Description,
    Matcher,
    Method,
    ShapeParameters,
    binary_code,
    layout,
)


def describe(
    masks: Iterable[Bools], parameters: ShapeParameters, queries: bool = False
) -> list[Description]:
    return [_describe(remove_specks(mask), parameters, 1 if queries else None) for mask in masks]


def _describe(mask: Bools, parameters: ShapeParameters, most: int | None) -> Description:
    @cache
    def views() -> list[Bools]:
        turns = correct_orientations(mask, parameters.ties)[:most]
        upright = [normalise(mask, turn, parameters.partition.shape) for turn in turns]
        return upright + [np.flipud(view) for view in upright if parameters.mirror]

    def entries(code: Pifs) -> Any:
        return np.column_stack([code.domains, code.mappings])

    makers: dict[str, Callable[[], Any]] = {
        "silhouettes": lambda: np.packbits(views(), axis=2, bitorder="little"),
        "codes": lambda: [entries(encode_shape(view, parameters)) for view in views()],
        "thumbnails": lambda: np.reshape(views(), (-1, 16, RANGE_SIZE, 16, RANGE_SIZE)).sum((2, 4)),
        "contour": lambda: [rings.contour_ring(mask)],
        "hull": lambda: [rings.hull_ring(mask)],
        "margins": lambda: margins.margins(mask, rings.contour_ring(mask)),
    }
    used = layout(parameters).items()
    return Description(**{part: np.array(makers[part]()[:most], kind) for part, (kind, _) in used})


class _Method(NamedTuple):
    distance: Callable[[Any, Any, bool], float]
    """From a query to a stored shape, both unpacked, with or without mirror images."""
    unpack: Callable[[Description, Partition], Any] = lambda shape, _: shape


def _by_views(distance: Callable[[Any, Any], float], take: Callable[[Bools, Pifs], Any]) -> _Method:
    """A query takes its first view, and a stored shape is as near as its nearest."""

    def unpack(shape: Description, partition: Partition) -> list[Any]:
        silhouettes = np.unpackbits(shape.silhouettes, axis=2, bitorder="little").astype(bool)
        return list(map(take, silhouettes, (binary_code(code, partition) for code in shape.codes)))

    return _Method(lambda query, stored, _: min(distance(query[0], s) for s in stored), unpack)


def _neil_curtis(query: tuple[Bools, Pifs], stored: tuple[Bools, Pifs]) -> float:
    (q, _), (silhouette, code) = query, stored
    return comparison.neil_curtis(q, code) + TIE_BREAK * int(np.count_nonzero(q != silhouette))


def _silhouette(query: Description, stored: Description, mirror: bool) -> float:
    first = query.thumbnails[0] / RANGE_SIZE**2
    return min(euclidean(first, view / RANGE_SIZE**2) for view in stored.thumbnails)


def _contour(query: Description, stored: Description, mirror: bool) -> float:
    ways = [query.contour[0], rings.mirrored_contour(query.contour[0])][: 1 + mirror]
    return min(rings.ring_distance(ring, stored.contour[0]) for ring in ways)


def _combined(query: Description, stored: Description, mirror: bool) -> float:
    ways = [query.hull[0], query.hull[0][::-1]][: 1 + mirror]
    hull = min(rings.ring_distance(ring, stored.hull[0]) for ring in ways)
    inside = HULL_SHARE * hull + SILHOUETTE_SHARE * _silhouette(query, stored, mirror)
    return _contour(query, stored, mirror) + inside


_METHODS: dict[Method, _Method] = {
    "fdg": _by_views(graph_distance, lambda _, code: dependence_matrix(code)),
    "neil-curtis": _by_views(_neil_curtis, lambda silhouette, code: (silhouette, code)),
    "coefficients": _by_views(divided_distance, lambda _, code: comparison.coefficients(code)),
    "mmva": _by_views(divided_distance, lambda _, code: mapping_vector_histograms(code)),
    "silhouette": _Method(_silhouette),
    "contour": _Method(_contour),
    "combined": _Method(_combined),
    "learned": _Method(_combined),  # and `matcher` weighs in the margins
}


def matcher(
    base: Sequence[Description],
    parameters: ShapeParameters,
    n_jobs: int | None = None,
    training: Training | None = None,
) -> Matcher:
    """The distances from queries to the base. Step 7 is the least of each row."""
    distance, unpack = _METHODS[parameters.method]
    stored = [unpack(shape, parameters.partition) for shape in base]

    def distances(queries: Sequence[Description], k: int | None = None) -> Floats:
        asked = (unpack(query, parameters.partition) for query in queries)
        return np.array(
            [[distance(q, shape, parameters.mirror) for shape in stored] for q in asked]
        )

    if not parameters.learns:
        return distances
    classes, weight = training or Training(np.arange(len(base)))
    metric = margins.margin_metric(np.array([shape.margins for shape in base]), classes)
    return lambda queries, k=None: (
        distances(queries) ** (1 - weight)
        * metric(np.array([q.margins[0] for q in queries])) ** weight
    )
