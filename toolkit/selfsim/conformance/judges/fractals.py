"""Tolerances of attractors and codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.judges.windows import Answers, Quantity, largest
from selfsim.conformance.twins import on_canvas, reference
from selfsim_reference.pifs import block
from selfsim_reference.pifs.search import transformed_domains, trials
from selfsim_spec.arrays import Floats
from selfsim_spec.conformance import requests

CONTRAST_TOLERANCE = 1e-6
_CHOICE = "domain_rows", "domain_columns", "mappings"
FINER = 16
"""An attractor is judged against the reference's at a tolerance this many times smaller."""


def contractivity(request: requests.System, answers: Answers) -> Iterator[Quantity]:
    """The closed form loses half its digits where the two singular values are equal."""
    yield answers.near("values", answers.relative**0.5 / 10)


def hausdorff_by_trees(first: Floats, second: Floats) -> float:
    """Eq. 2 by SciPy, for sets that are too large for the reference."""
    pairs = (first, second), (second, first)
    return float(max(np.max(KDTree(to).query(points)[0]) for points, to in pairs))


def attractor(request: requests.SystemToTolerance, answers: Answers) -> Iterator[Quantity]:
    """Any set that is near enough is right, however it was found."""
    points = answers.got["values"]
    if len(points) % 2 or not len(points):
        yield answers.near("values")
        return
    fine = reference.attractor(request.maps.values, request.tolerance / FINER)
    distance = np.array([hausdorff_by_trees(points.reshape(-1, 2), fine)])
    limit = request.tolerance * (1 + 1 / FINER)
    yield Quantity("Hausdorff distance from the attractor", np.zeros(1), distance, 0, limit)


def fixed_point(request: requests.Decoding, answers: Answers) -> Iterator[Quantity]:
    size = largest(answers.expected["values"], request.code.brightness)
    rounding = answers.relative * size / (1 - largest(request.code.contrast))
    yield answers.near("values", 2 * request.tolerance + rounding)


def _stands(
    request: requests.Encoding, answers: Answers, k: int
) -> tuple[float, float, float] | None:
    """a7, a8 and the tolerance of a7 for the winner that was given, unless it cannot have won."""
    inputs: dict[str, Any] = vars(request) | {"image": request.image.values}
    (image, partition), size = on_canvas(**inputs), request.range_size
    pixels, rounding = (
        image.pixels.astype(image.dtype),
        Rounding.of(answers.precision, request.image),
    )
    right, given = (
        [int(each[name][k]) for name in _CHOICE] for each in (answers.expected, answers.got)
    )
    corner = partition.ranges[k]
    inside = np.array(given[:2]) - corner // partition.sub_shape * partition.sub_shape
    is_outside = (inside < 0) | (inside + 2 * size > partition.sub_shape)
    if (is_outside | (inside % request.domain_step > 0)).any() or not 0 <= given[
        2
    ] < request.isometries:
        return None
    g = transformed_domains(pixels, np.array([right[:2], given[:2]]), size, request.isometries)
    g, R = g[[right[2], request.isometries + given[2]]], block(pixels, corner, size)
    a7, a8, (least, own) = trials(g, R.ravel().astype(float), request.max_contrast)
    spreads = spread(g.reshape(2, size, size))
    if rounding.single:
        repeats = given > right and given[2] == right[2] and (g[0] == g[1]).all()
        stands = own**2 - least**2 <= rounding.grey * rounding.magnitude and not repeats
    else:  # an earlier one may be worse by a tie, and a later one must be better by one
        (narrow, wide), off = (
            rounding.ties(R),
            rounding.doubt(R, spreads, np.abs(g).max(axis=1)).sum(),
        )
        stands = own - least <= wide + off if given <= right else least - own > narrow / 2 - off
    of_a7 = float(rounding.deviation(spreads[1]) / spreads[1]) * rounding.single
    return (a7[1], a8[1], CONTRAST_TOLERANCE + of_a7) if stands else None


def encoding(request: requests.Encoding, answers: Answers) -> Iterator[Quantity]:
    """A near-tied winner stands, and a7 and a8 are then judged as that winner's."""
    rounding = Rounding.of(answers.precision, request.image)
    a7, a8 = (answers.expected[name].copy() for name in ("contrast", "brightness"))
    of_a7, stands = np.full(len(a7), CONTRAST_TOLERANCE), np.zeros(len(a7), bool)

    def quantities() -> Iterator[Quantity]:
        yield from (answers.pardoned(name, stands) for name in _CHOICE)
        of_a8 = rounding.grey + of_a7 * rounding.magnitude
        yield Quantity("contrast", a7, answers.got["contrast"], a7 - of_a7, a7 + of_a7)
        yield Quantity("brightness", a8, answers.got["brightness"], a8 - of_a8, a8 + of_a8)

    for k in sorted({k for quantity in quantities() for k in answers.misses(quantity)}):
        if found := _stands(request, answers, k):
            stands[k], (a7[k], a8[k], of_a7[k]) = True, found
    return quantities()
