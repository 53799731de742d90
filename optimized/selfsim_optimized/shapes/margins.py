"""Margins in whole numbers: sums are exact in any order, and quantiles need no sorting."""

import math

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized import simd
from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.shapes.alignment import Shorts
from selfsim_optimized.shapes.outline import Curve, longest_outline, resample, smoothed, square
from selfsim_optimized.shapes.runs import split_runs
from selfsim_spec import margins as spec
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.contour import LEAST_CHORD, ROUNDING_SLACK, SIDEWAYS, Ring
from selfsim_spec.margins import FLOOR, GRAIN, Margins

Grains = NDArray[np.int32]

_HALF = 0.5 + ROUNDING_SLACK
_MOST = 2**15 - 1
_WEIGHTS = spec.STEPS / np.array(spec.SPREADS)
_AT_A_SCALE, _OF_THE_RING = 20, 17
_TURNS = np.exp(-2j * np.pi * np.arange(spec.FORM_POINTS) / spec.FORM_POINTS)


@inlined
def _grains(value: float) -> np.int32:
    return np.int32(np.floor(min(max(value, -1.0), 1.0) * GRAIN + _HALF))


@inlined
def _quantile(values: Shorts, share: float) -> int:
    """The greatest number that no more than `share` of the values are below, bit by bit."""
    found, rank = 0, int(share * len(values))
    for bit in range(15, -1, -1):
        trial, below = simd.splat(np.uint16(found | 1 << bit), 32), 0
        for i in range(0, len(values), 32):
            below += simd.count_bits(simd.greater(trial, simd.load(values, i, 32)))
        found |= (below <= rank) << bit
    return found


@inlined
def _offsets(z: Curve, k: int, stride: int, arc: float) -> tuple[Grains, float, float, float]:
    """The displacements, the mean offset along the chord, and the mean and least chord."""
    count, reach = len(z) // stride, k // stride
    x, y = np.empty(count + 2 * reach), np.empty(count + 2 * reach)
    for i in range(len(x)):
        point = z[(i * stride - k) & (spec.POINTS - 1)]
        x[i], y[i] = point.real, point.imag
    x1, y1, x2, y2 = x[reach:], y[reach:], x[2 * reach :], y[2 * reach :]
    across, scale = np.empty(count, np.int32), 1 / (2 * arc)
    alongs, chords, least = 0, 0, np.int32(GRAIN)
    for i in range(count):
        cx, cy = (x2[i] - x[i]) * scale, (y2[i] - y[i]) * scale
        ox, oy = (2 * x1[i] - x[i] - x2[i]) * scale, (2 * y1[i] - y[i] - y2[i]) * scale
        length = math.sqrt(cx * cx + cy * cy)
        inverse, chord = 1 / (length + LEAST_CHORD), _grains(length)
        across[i] = _grains((oy * cx - ox * cy) * inverse)
        alongs += abs(int(_grains((ox * cx + oy * cy) * inverse)))
        chords, least = chords + int(chord), min(least, chord)
    return across, alongs / (count * GRAIN), chords / (count * GRAIN), float(least) / GRAIN


@inlined
def _deviation(total: int | np.int64, squares: int | np.int64, count: int) -> float:
    return math.sqrt(count * squares - total * total) / count


@inlined
def _displacements(d: Grains, previous: Grains, reach: int, out: Floats) -> None:
    """All of a scale's statistics but 15 to 17. The details are doubled, to be whole."""
    count, skip = len(d), len(previous) // len(d)
    padded = np.empty(count + 2 * reach, np.int32)
    for i in range(len(padded)):
        padded[i] = previous[((i - reach) & (count - 1)) * skip]
    finer, ahead = padded[reach:], padded[2 * reach :]
    raised, sizes = np.empty(count, np.uint16), np.empty(count, np.uint16)
    d1 = d2 = d_size = e1 = e2 = e3 = f2 = product = slope2 = slope_size = np.int64(0)
    for i in range(count):
        own, fine, slope = np.int64(d[i]), np.int64(finer[i]), np.int64(ahead[i]) - padded[i]
        e = 2 * fine - own
        raised[i], sizes[i] = own + GRAIN, abs(e)
        d1, d2, d_size = d1 + own, d2 + own * own, d_size + abs(own)
        e1, e2, e3 = e1 + e, e2 + e * e, e3 + e * e * e
        f2, product = f2 + fine * fine, product + fine * own
        slope2, slope_size = slope2 + slope * slope, slope_size + abs(slope)
    for i in range(7):
        out[i] = _quantile(raised, spec.QUANTILES[i]) / GRAIN - 1
    for i in range(4):
        out[7 + i] = math.log(_quantile(sizes, spec.DETAIL_QUANTILES[i]) / (2 * GRAIN) + FLOOR)
    out[11] = math.log(d_size / (count * GRAIN) + FLOOR)
    out[12] = math.log(_deviation(d1, d2, count) / GRAIN + FLOOR)
    out[13] = d1 / (count * GRAIN)
    out[14] = np.cbrt(e3 / count) / (_deviation(e1, e2, count) + 2 * GRAIN * FLOOR)
    out[18] = product / (math.sqrt(float(f2) * d2) + count * (GRAIN * FLOOR) ** 2)
    out[19] = slope_size / count / (_deviation(0, slope2, count) + GRAIN * FLOOR)


@inlined
def _form(z: Curve, length: float, out: Floats) -> None:
    count, n = spec.FORM_POINTS, spec.HARMONICS
    w, radii, raised = np.empty(count, np.complex128), np.empty(count), np.empty(count, np.uint16)
    mean, variance, area = 0j, 0.0, 0.0
    for i in range(count):
        w[i] = z[i * (spec.POINTS // count)]
        mean += w[i] * (1 / count)
    for i in range(count):
        variance += square(w[i] - mean) / count
    for i in range(count):
        w[i] = (w[i] - mean) * (1 / math.sqrt(variance))
        radii[i] = math.sqrt(square(w[i]))
        raised[i] = _grains(radii[i] / 4)
    for wave in range(n):
        forwards = backwards = radial = 0j
        for i in range(count):
            forwards += w[i] * _TURNS[(wave + 2) * i & (count - 1)]
            backwards += w[i] * _TURNS[(wave - n) * i & (count - 1)]
            radial += radii[i] * _TURNS[(wave + 1) * i & (count - 1)]
        for group, total in enumerate((forwards, backwards, radial)):
            out[group * n + wave] = math.sqrt(math.sqrt(square(total)) / count)
    for i in range(7):
        out[3 * n + i] = 4 * _quantile(raised, spec.QUANTILES[i]) / GRAIN
    for i in range(count):
        area += (w[i - 1].conjugate() * w[i]).imag / 2
    out[-2], out[-1] = math.log(length / math.sqrt(variance)), math.log(abs(area) + FLOOR)


@inlined
def _ring(ring: Ring, out: Floats) -> None:
    raised = np.empty(len(ring), np.uint16)
    for column in range(4):
        total = squares = 0
        for i in range(len(ring)):
            number = int(ring[i, SIDEWAYS + column])
            total, squares, raised[i] = total + number, squares + number * number, number + 128
        out[3 + column] = _deviation(total, squares, len(ring))
        if column > 0:
            out[column - 1] = total / len(ring)
        for i in range(5 if column > 1 else 0):
            out[5 * column - 3 + i] = _quantile(raised, spec.RING_QUANTILES[i]) - 128


@inlined
def _margin(outline: Curve, ring: Ring, margin: Margins) -> None:
    z, length = resample(outline, spec.POINTS), 0.0
    for i in range(len(z)):
        length += math.sqrt(square(z[i] - z[i - 1]))
    values, previous = np.empty(spec.NUMBERS), np.empty(0, np.int32)
    for level in range(len(spec.SCALES) + 1):
        k = 1 << level
        stride = min(max(k // 4, 1), spec.WIDEST_STRIDE)
        d, along, chord, least = _offsets(z, k, stride, k * length / len(z))
        if level:
            out = values[(level - 1) * _AT_A_SCALE :]
            _displacements(d, previous, k // 2 // stride, out)
            out[15], out[16] = math.log(along + FLOOR / 10), math.log(1 - chord + FLOOR)
            out[17] = least
        previous = d
    _form(z, length, values[len(spec.SCALES) * _AT_A_SCALE : -_OF_THE_RING])
    _ring(ring, values[-_OF_THE_RING:])
    for i in range(len(values)):
        margin[i] = min(max(math.floor(values[i] * _WEIGHTS[i] + _HALF), -_MOST), _MOST)


@inlined
def _redrawn(outline: Curve) -> Curve:
    coarse, count = np.empty(len(outline), np.complex128), 0
    for i in range(len(outline)):
        turned = outline[i] * spec.COARSE_GRID
        coarse[i] = complex(math.floor(turned.real + _HALF), math.floor(turned.imag + _HALF))
    before = coarse[-1]
    for i in range(len(coarse)):
        if coarse[i] != before:
            coarse[count] = before = coarse[i]
            count += 1
    return smoothed(smoothed(coarse[:count])) if count >= 4 else outline


@kernel
def margins(xs: Ints, first: Ints, starts: Ints, rings: Ring, views: int) -> Margins:
    found = np.empty((len(starts) - 1, views, spec.NUMBERS), np.int16)
    for shape in range(len(found)):
        outline = smoothed(longest_outline(*split_runs(xs, first, starts, shape)))
        for view in range(views):
            _margin(_redrawn(outline) if view else outline, rings[shape], found[shape, view])
    return found
