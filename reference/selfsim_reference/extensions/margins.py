"""Ours: statistics of the fine outline, compared in a metric that is learned from the base.

A ring of 64 points cannot see a leaf's teeth. At 2,048 points the midpoint displacements can, and
their distribution at each scale needs no alignment. Some of these statistics vary much within a
class and some little, so they are whitened by the base's own within-class scatter.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from selfsim_reference.extensions.outline import Curve, outer_loops, resample, smooth
from selfsim_reference.extensions.rings import arc, centred, chord, direction
from selfsim_spec import margins as spec
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.contour import ROUNDING_SLACK, SIDEWAYS, Ring
from selfsim_spec.margins import FLOOR, Margins


def margins(mask: Bools, ring: Ring) -> list[Margins]:
    """The margin of the longest outline, and that of the same outline in coarser pixels."""
    outline = smooth(smooth(max(outer_loops(mask), key=len)))
    turned = outline * spec.COARSE_GRID
    coarse = rounded(turned.real) + 1j * rounded(turned.imag)
    coarse = coarse[coarse != np.roll(coarse, 1)]
    redrawn = smooth(smooth(coarse)) if len(coarse) >= 4 else outline
    return [margin(outline, ring), margin(redrawn, ring)]


def margin(outline: Curve, ring: Ring) -> Margins:
    z = resample(outline, spec.POINTS)
    statistics = [value for k in spec.SCALES for value in at_scale(z, k)] + of_the_form(z)
    return in_steps(np.divide(statistics + of_the_ring(ring), spec.SPREADS))


def offset(z: Curve, k: int) -> Curve:
    """From the middle of each chord to its point: along the chord, and (imaginary) across it."""
    middle = (np.roll(z, -k) + np.roll(z, k)) / 2
    return np.asarray((z - middle) * direction(z, k).conj() / arc(z, k))


def at_scale(z: Curve, k: int) -> list[float]:
    some = slice(None, None, min(max(k // 4, 1), spec.WIDEST_STRIDE))
    finer = grained(offset(z, k // 2).imag)
    slope = (np.roll(finer, -k // 2) - np.roll(finer, k // 2))[some]
    finer, d = finer[some], grained(offset(z, k).imag)[some]
    detail = finer - d / 2  # what a circular arc, which doubles its displacement, does not explain
    along, straightness = grained(offset(z, k).real)[some], grained(abs(chord(z, k)))[some]
    return [
        *quantiles(d, spec.QUANTILES),
        *np.log(quantiles(abs(detail), spec.DETAIL_QUANTILES) + FLOOR),
        np.log(abs(d).mean() + FLOOR),
        np.log(d.std() + FLOOR),
        d.mean(),
        np.cbrt(np.mean(detail**3)) / (detail.std() + FLOOR),
        np.log(abs(along).mean() + FLOOR / 10),
        np.log(1 - straightness.mean() + FLOOR),
        straightness.min(),
        np.mean(finer * d) / (np.sqrt(np.mean(finer**2) * np.mean(d**2)) + FLOOR**2),
        abs(slope).mean() / (slope.std() + FLOOR),
    ]


def of_the_form(z: Curve) -> list[float]:
    """The low Fourier magnitudes of the outline and of its radius, and how compact it is."""
    few = z[:: spec.POINTS // spec.FORM_POINTS]
    w, n = centred(few), spec.HARMONICS
    waves, radial_waves = (abs(np.fft.fft(curve)) / len(w) for curve in (w, abs(w)))
    area = np.sum((w.conj() * np.roll(w, -1)).imag) / 2
    return [
        *np.sqrt([*waves[2 : n + 2], *waves[-n:], *radial_waves[1 : n + 1]]),
        *4 * quantiles(grained(abs(w) / 4), spec.QUANTILES),
        np.log(arc(z, spec.POINTS) / few.std()),
        np.log(abs(area) + FLOOR),
    ]


def of_the_ring(ring: Ring) -> list[float]:
    """How the contour faces its centre, and how wide the object and its gaps are."""
    sideways, outwards, inside, outside = ring[:, SIDEWAYS:].T.astype(np.float64)
    return [
        *(numbers.mean() for numbers in (outwards, inside, outside)),
        *(numbers.std() for numbers in (sideways, outwards, inside, outside)),
        *quantiles(inside, spec.RING_QUANTILES),
        *quantiles(outside, spec.RING_QUANTILES),
    ]


def quantiles(values: Floats, shares: tuple[float, ...]) -> Floats:
    return np.sort(values)[[int(share * len(values)) for share in shares]]


def rounded(values: NDArray[Any]) -> Floats:
    return np.asarray(np.floor(values + 1 / 2 + ROUNDING_SLACK))


def grained(values: NDArray[Any]) -> Floats:
    return rounded(np.clip(values, -1, 1) * spec.GRAIN) / spec.GRAIN


def in_steps(values: Floats) -> Margins:
    return np.clip(rounded(values * spec.STEPS), -(2**15 - 1), 2**15 - 1).astype(np.int16)


def margin_metric(stored: Margins, classes: Ints) -> Callable[[Margins], Floats]:
    """Learn from both views of a base's margins how far queries' first views are from each."""
    x, coarse = stored[:, 0] / spec.STEPS, stored[:, 1] / spec.STEPS
    means = np.array([x[classes == own].mean(axis=0) for own in range(classes.max() + 1)])
    within, redrawn, identity = x - means[classes], coarse - x, np.eye(spec.NUMBERS)
    freedom = len(x) - len(means) + spec.PRIOR_SHAPES
    scatter = (within.T @ within + spec.PRIOR_SHAPES * identity) / freedom
    scatter += spec.COARSE_SHARE * redrawn.T @ redrawn / len(x) + spec.RIDGE * identity
    root = cholesky(scatter, lower=True)

    def whitened(rows: Floats) -> Floats:
        return (
            in_steps(solve_triangular(root, (rows - x.mean(axis=0)).T, lower=True).T) / spec.STEPS
        )

    anchors = whitened(x - spec.PULL * within)

    def distances(queries: Margins) -> Floats:
        squares = cdist(whitened(queries / spec.STEPS), anchors, "sqeuclidean")
        return np.asarray(np.sqrt(squares / spec.NUMBERS + spec.LEAST_SQUARE))

    return distances
