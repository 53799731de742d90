"""The numbers at each point of the contour and of the hull, for a batch of shapes."""

import math

import numpy as np

from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.shapes.orientation import convex_hull
from selfsim_optimized.shapes.outline import Curve, contour_points, resample, square
from selfsim_optimized.shapes.runs import split_runs
from selfsim_spec import contour as spec
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.contour import Ring


@inlined
def _whole(value: float) -> int:
    return math.floor(value + (0.5 + spec.ROUNDING_SLACK))


@inlined
def _centre(z: Curve) -> None:
    """Move the points about 0, and scale them to unit size."""
    mean, variance = z.sum() * (1 / len(z)), 0.0
    for point in z:
        variance += square(point - mean) / len(z)
    for i in range(len(z)):
        z[i] = (z[i] - mean) * (1 / math.sqrt(variance))


@inlined
def _chords(z: Curve, k: int) -> tuple[Floats, Floats, Curve]:
    """At scale k: each point's displacement, its chord's length, and the conjugate direction."""
    count, arc = len(z), 0.0
    for i in range(count):
        arc += math.sqrt(square(z[i] - z[i - 1])) * k / count
    displacements, lengths = np.empty(count), np.empty(count)
    backwards = np.empty(count, np.complex128)
    for i in range(count):
        before, after = z[i - k], z[i + k - count]
        lengths[i] = math.sqrt(square(after - before)) / (2 * arc)
        backwards[i] = (after - before).conjugate() * (0.5 / arc / (lengths[i] + spec.LEAST_CHORD))
        displacements[i] = ((z[i] - (before + after) * 0.5) * backwards[i]).imag / arc
    return displacements, lengths, backwards


@inlined
def _standardise(values: Floats, weight: int, ring: Ring, column: int) -> None:
    mean, spread, limit = values.mean(), values.std() + spec.LEAST_SPREAD, spec.MOST_DEVIATIONS
    for i in range(len(values)):
        ring[i, column] = _whole(weight * min(max((values[i] - mean) / spread, -limit), limit))


@kernel
def contour_rings(xs: Ints, first: Ints, starts: Ints) -> Ring:
    count = spec.CONTOUR_POINTS
    rings = np.empty((len(starts) - 1, count, spec.CONTOUR_NUMBERS), np.int8)
    for shape in range(len(rings)):
        z, ring = contour_points(*split_runs(xs, first, starts, shape)), rings[shape]
        _centre(z)
        chord_column = len(spec.CONTOUR_SCALES)
        for column in range(len(spec.CONTOUR_SCALES)):
            k = spec.CONTOUR_SCALES[column]
            displacements, lengths, backwards = _chords(z, k)
            _standardise(displacements, spec.DISPLACEMENT_WEIGHT, ring, column)
            if k >= spec.CHORD_SCALES[0]:
                _standardise(lengths, spec.CHORD_WEIGHT, ring, chord_column)
                chord_column += 1
            if k == spec.BEARING_SCALE:
                _bearings(z, backwards, ring)
            if k == 1:
                _crowding(z, backwards, ring)
    return rings


@inlined
def _bearings(z: Curve, backwards: Curve, ring: Ring) -> None:
    for i in range(len(z)):
        scale = spec.BEARING_WEIGHT / (math.sqrt(square(z[i])) + spec.LEAST_RADIUS)
        bearing = z[i] * backwards[i] * scale
        ring[i, spec.SIDEWAYS] = _whole(bearing.real)
        ring[i, spec.SIDEWAYS + 1] = _whole(bearing.imag)


@inlined
def _crowding(z: Curve, backwards: Curve, ring: Ring) -> None:
    for i in range(len(z)):
        inner, outer = 0.0, 0.0
        for step in range(spec.CLEARANCE_GAP, len(z) - spec.CLEARANCE_GAP + 1):
            other = z[i - step] - z[i]
            curvature = (other * backwards[i]).imag / (square(other) + spec.LEAST_SQUARE)
            inner, outer = max(inner, curvature), max(outer, -curvature)
        ring[i, spec.SIDEWAYS + 2] = _whole(spec.CLEARANCE_WEIGHT * inner / (1 + inner))
        ring[i, spec.SIDEWAYS + 3] = _whole(spec.CLEARANCE_WEIGHT * outer / (1 + outer))


@inlined
def _hull_polygon(xs: Ints, first: Ints) -> Curve:
    """The hull from its leftmost corner, the upper one if there are two."""
    hull, start = convex_hull(xs, first), 0
    for i in range(len(hull)):
        if (hull[i, 0] << 32) + hull[i, 1] < (hull[start, 0] << 32) + hull[start, 1]:
            start = i
    polygon = np.empty(len(hull), np.complex128)
    for i in range(len(hull)):
        polygon[i - start] = complex(hull[i, 0], hull[i, 1])
    return polygon


@inlined
def _count_along_rays(xs: Ints, first: Ints, centre: complex, rays: Curve) -> Ints:
    """For each point's rays: the samples on the object by band, then those outside its last."""
    counts = np.zeros((spec.HULL_POINTS, spec.RAY_BANDS + 1), np.int64)
    centre += complex(spec.ROUNDING_SLACK, spec.ROUNDING_SLACK)
    for ray in range(len(rays)):
        point, reach = (ray + spec.FINE // 2) // spec.FINE % spec.HULL_POINTS, 0
        for sample in range(spec.RAY_SAMPLES):
            at = centre + rays[ray] * ((sample + 0.5) / spec.RAY_SAMPLES)
            x, y, inside = int(at.real), int(at.imag), 0
            for edge in range(first[y], first[y + 1]):
                inside ^= xs[edge] <= x
            counts[point, sample * spec.RAY_BANDS // spec.RAY_SAMPLES] += inside
            reach = sample + 1 if inside else reach
        counts[point, spec.RAY_BANDS] += spec.RAY_SAMPLES - reach
    return counts


@kernel
def hull_rings(xs: Ints, first: Ints, starts: Ints) -> Ring:
    count, scales = spec.FINE * spec.HULL_POINTS, len(spec.HULL_SCALES)
    rings = np.empty((len(starts) - 1, spec.HULL_POINTS, spec.HULL_NUMBERS), np.int8)
    for shape in range(len(rings)):
        own_xs, own_first = split_runs(xs, first, starts, shape)
        polygon, ring = _hull_polygon(own_xs, own_first), rings[shape]
        even, stretch = resample(polygon, count), 0j
        _centre(even)
        for point in even:
            stretch += point * point * (spec.HULL_ROUNDING / count)
        for i in range(len(polygon)):
            polygon[i] -= stretch * polygon[i].conjugate()

        rays = resample(polygon, count)
        z = rays[:: spec.FINE].copy()
        for column in range(scales):
            displacements = _chords(z, spec.HULL_SCALES[column])[0]
            _standardise(displacements, spec.HULL_DISPLACEMENT_WEIGHT, ring, column)

        centre = 0j
        for i in range(count):
            rays[i] = (rays[i] + stretch * rays[i].conjugate()) * (1 / (1 - square(stretch)))
            centre += rays[i] * (1 / count)
        for i in range(count):
            rays[i] -= centre
        counts = _count_along_rays(own_xs, own_first, centre, rays)
        samples = spec.FINE * spec.RAY_SAMPLES
        for i in range(len(z)):
            for band in range(spec.RAY_BANDS):
                share = counts[i, band] * spec.RAY_BANDS / samples
                ring[i, scales + band] = _whole(spec.BAND_WEIGHT * share)
            ring[i, -1] = _whole(spec.DEPTH_WEIGHT * counts[i, -1] / samples)
    return rings
