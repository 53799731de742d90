"""Ours: a fractal description of the contour, a second one around the hull, and their matching.

Fractal interpolation draws a curve by pushing the middle of each chord aside, and again on both
halves. Those midpoint displacements, at every point and at dyadic scales, describe the curve.
"""

import numpy as np

from selfsim_reference.extensions.outline import Curve, contour_points, resample
from selfsim_reference.geometry import convex_hull
from selfsim_spec import contour as spec
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.contour import Ring


def contour_ring(mask: Bools) -> Ring:
    z = centred(contour_points(mask))
    bearing = z / (abs(z) + spec.LEAST_RADIUS) * direction(z, spec.BEARING_SCALE).conj()
    return whole_numbers(
        [spec.DISPLACEMENT_WEIGHT * standardised(displacement(z, k)) for k in spec.CONTOUR_SCALES]
        + [spec.CHORD_WEIGHT * standardised(np.abs(chord(z, k))) for k in spec.CHORD_SCALES]
        + [spec.BEARING_WEIGHT * part for part in (bearing.real, bearing.imag)]
        + [spec.CLEARANCE_WEIGHT * crowding(z, side) for side in (1, -1)]
    )


def hull_ring(mask: Bools) -> Ring:
    """The hull, and what lies between it and its centre: holes, gaps and separate parts."""
    count = spec.FINE * spec.HULL_POINTS
    hull = convex_hull(mask) @ (1, 1j)
    stretch = spec.HULL_ROUNDING * (centred(resample(hull, count)) ** 2).mean()
    rounder = resample(hull - stretch * hull.conj(), count)
    ends = (rounder + stretch * rounder.conj()) / (1 - abs(stretch) ** 2)  # stretched back

    shares = (np.arange(spec.RAY_SAMPLES) + 1 / 2) / spec.RAY_SAMPLES
    rays = ends.mean() + np.outer(ends - ends.mean(), shares) + spec.ROUNDING_SLACK * (1 + 1j)
    inside = mask[rays.imag.astype(int), rays.real.astype(int)]
    bands = [band.mean(axis=1) for band in np.hsplit(inside, spec.RAY_BANDS)]
    depth = np.cumprod(~inside[:, ::-1], axis=1).mean(axis=1)  # from the hull in to the object

    def around_points(per_ray: Floats) -> Floats:
        return np.asarray(np.roll(per_ray, spec.FINE // 2).reshape(-1, spec.FINE).mean(axis=1))

    z, weight = rounder[:: spec.FINE], spec.HULL_DISPLACEMENT_WEIGHT
    return whole_numbers(
        [weight * standardised(displacement(z, k)) for k in spec.HULL_SCALES]
        + [spec.BAND_WEIGHT * around_points(band) for band in bands]
        + [spec.DEPTH_WEIGHT * around_points(depth)]
    )


def centred(z: Curve) -> Curve:
    """The points about their mean, at a root mean square distance of 1."""
    return np.asarray((z - z.mean()) / z.std())


def arc(z: Curve, k: int) -> float:
    """The length of k steps."""
    return k * float(np.mean(abs(np.roll(z, -1) - z)))


def chord(z: Curve, k: int) -> Curve:
    """From k points before each point to k after it, relative to the arc between them."""
    return np.asarray((np.roll(z, -k) - np.roll(z, k)) / (2 * arc(z, k)))


def direction(z: Curve, k: int) -> Curve:
    return np.asarray(chord(z, k) / (abs(chord(z, k)) + spec.LEAST_CHORD))


def displacement(z: Curve, k: int) -> Floats:
    """How far each point is to the right of its chord's middle, relative to half the arc."""
    middle = (np.roll(z, -k) + np.roll(z, k)) / 2
    return np.asarray(((z - middle) * direction(z, k).conj()).imag / arc(z, k))


def crowding(z: Curve, side: int) -> Floats:
    """1 / (1 + d), for the widest empty disc that touches each point inside (1) or outside (−1)."""
    steps = range(spec.CLEARANCE_GAP, len(z) - spec.CLEARANCE_GAP + 1)
    others = np.array([np.roll(z, -step) - z for step in steps])
    heights = side * (others * direction(z, 1).conj()).imag
    inverse_diameter = np.maximum(heights / (abs(others) ** 2 + spec.LEAST_SQUARE), 0).max(axis=0)
    return np.asarray(inverse_diameter / (inverse_diameter + 1))


def standardised(values: Floats) -> Floats:
    deviations = (values - values.mean()) / (values.std() + spec.LEAST_SPREAD)
    return np.asarray(np.clip(deviations, -spec.MOST_DEVIATIONS, spec.MOST_DEVIATIONS))


def whole_numbers(columns: list[Floats]) -> Ring:
    return np.asarray(np.floor(np.column_stack(columns) + 1 / 2 + spec.ROUNDING_SLACK), np.int8)


def mirrored_contour(ring: Ring) -> Ring:
    """The ring of the mirror image: backwards, with left and right swapped."""
    mirrored = ring[::-1].copy()
    mirrored[:, spec.SIDEWAYS] *= -1
    return mirrored


def ring_distance(query: Ring, stored: Ring) -> float:
    """The mean cost per point of the cheapest walk along `stored` that follows all of `query`.

    The walk may start anywhere. For each point of the query it moves on by one point, or pays to
    move on by none or by two. Matching two points costs the sum of their numbers' differences.
    """
    costs = np.abs(query[:, None].astype(int) - stored[None, :]).sum(axis=2)
    cheapest = np.zeros(len(stored), int)  # of the walks so far, by where they end
    for row in costs:
        warped = np.minimum(cheapest, np.roll(cheapest, 2)) + spec.WARP_COST
        cheapest = row + np.minimum(np.roll(cheapest, 1), warped)
    return int(cheapest.min()) / (spec.UNIT * len(query))
