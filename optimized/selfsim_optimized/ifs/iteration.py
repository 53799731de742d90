"""The Hutchinson operator, and its iteration on a bitmap that merges points as they land."""

import math

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare_kernel, inlined
from selfsim_optimized.simd import count_bits, lowest_bit
from selfsim_runtime.progress import task
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.ifs import Ifs, check_count, check_reach

_CALL_POINTS = 1 << 22


def contractivity_factors(ifs: Ifs) -> Floats:
    """A 2×2 matrix is a scaled rotation plus a scaled reflection. Their scales add."""
    a, b, c, d = ifs.coefficients.T[:4]
    return np.asarray((np.hypot(a + d, b - c) + np.hypot(a - d, b + c)) / 2)


def first_fixed_point(maps: Floats) -> tuple[float, float]:
    a, b, c, d, e, f = maps[0].tolist()
    det = (1 - a) * (1 - d) - b * c
    return ((1 - d) * e + b * f) / det, (c * e + (1 - a) * f) / det


@inlined
def move(maps: Floats, which: int, x: float, y: float) -> tuple[float, float]:
    k = np.uint64(which)
    return (
        maps[k, 0] * x + maps[k, 1] * y + maps[k, 4],
        maps[k, 2] * x + maps[k, 3] * y + maps[k, 5],
    )


@bare_kernel
def _images(maps: Floats, which: int, points: Floats, images: Floats) -> None:
    for i in range(len(points)):
        images[i, 0], images[i, 1] = move(maps, which, points[i, 0], points[i, 1])


def hutchinson(ifs: Ifs, points: Floats) -> Floats:
    maps, images = ifs.coefficients, np.empty((len(ifs.maps), *points.shape))
    for which, image in enumerate(images):
        for first in range(0, len(points), _CALL_POINTS):
            checkpoint()
            some = slice(first, first + _CALL_POINTS)
            _images(maps, which, points[some], image[some])
    return images.reshape(-1, 2)


@bare_kernel
def _mark(
    maps: Floats, points: Floats, cell: float, left: float, bottom: float, bits: NDArray[np.int64]
) -> int:
    """Set the bit of the nearest grid point to each image. Returns how many bits were new."""
    new = 0
    for which in range(len(maps)):
        for i in range(len(points)):
            x, y = move(maps, which, points[i, 0], points[i, 1])
            column, row = np.uint64(np.rint(x / cell) - left), int(np.rint(y / cell) - bottom)
            word, bit = np.uint64(row >> 6), 1 << (row & 63)
            new += count_bits(bit & ~bits[column, word])
            bits[column, word] |= bit
    return new


@bare_kernel
def _marked(
    bits: NDArray[np.int64], cell: float, left: float, bottom: float, points: Floats
) -> None:
    i = 0
    for column in range(bits.shape[0]):
        for word in range(bits.shape[1]):
            waiting = bits[column, word]
            while waiting:
                points[i, 0] = (left + column) * cell
                points[i, 1] = (bottom + (64 * word + lowest_bit(waiting))) * cell
                waiting &= waiting - 1
                i += 1


@bare_kernel
def _keys(
    maps: Floats, points: Floats, cell: float, left: float, bottom: float, keys: Ints
) -> None:
    """Column and row of the grid point nearest each image. `FINEST_CELL` keeps both below 2³¹."""
    for i in range(len(points)):
        for which in range(len(maps)):
            x, y = move(maps, which, points[i, 0], points[i, 1])
            keys[i, which] = int(np.rint(x / cell) - left) << 32 | int(np.rint(y / cell) - bottom)


@bare_kernel
def _distinct(keys: Ints, cell: float, left: float, bottom: float, points: Floats) -> None:
    i = 0
    for n in range(len(keys)):
        if n == 0 or keys[n] != keys[n - 1]:
            points[i, 0] = (left + (keys[n] >> 32)) * cell
            points[i, 1] = (bottom + (keys[n] & 0xFFFFFFFF)) * cell
            i += 1


def _cells(ifs: Ifs, start: Floats, tolerance: float) -> list[float]:
    """The grids of reading 32, coarsest first."""
    moved = np.hypot(*(hutchinson(ifs, start) - start).T)
    radius, s = np.max(moved / (1 - contractivity_factors(ifs))), ifs.contractivity
    q, errors = (1 + s) / 2, [tolerance]
    while errors[-1] < radius:
        errors.append(errors[-1] / q)
    return [math.sqrt(2) * (q - s) * error for error in errors[:0:-1]]


def attractor(ifs: Ifs, tolerance: float) -> Floats:
    check_reach(ifs, tolerance)
    maps = ifs.coefficients
    points, piece = np.array([first_fixed_point(maps)]), _CALL_POINTS // len(maps)
    cells = _cells(ifs, points, tolerance)
    with task("Iterating", sum((cells[-1] / cell) ** 2 for cell in cells)) as work:
        for cell in cells:
            check_count(len(points) * len(maps), "Raise the tolerance.")
            # Rounded or not, each coordinate of an image is monotonic in x and y: corners bound it.
            xs, ys = points[[0, -1], 0], (points[:, 1].min(), points[:, 1].max())
            box = np.rint(hutchinson(ifs, np.array([(x, y) for x in xs for y in ys])) / cell)
            (left, bottom), (columns, rows) = box.min(axis=0), np.ptp(box, axis=0).astype(int) + 1
            shape, grid, count = (int(columns), int(rows + 63) // 64), (cell, left, bottom), 0
            dense = math.prod(shape) <= min(8 * len(points) * len(maps), 1 << 25)
            found: Ints = np.zeros(shape if dense else (len(points), len(maps)), np.int64)
            for first in range(0, len(points), piece):
                checkpoint()
                if dense:
                    count += _mark(maps, points[first : first + piece], *grid, found)
                else:  # too sparse for a bitmap, so the points are merged by sorting
                    _keys(maps, points[first : first + piece], *grid, found[first:])
            del points
            if not dense:
                found = found.ravel()
                found.sort()
                count = 1 + int(np.count_nonzero(found[1:] != found[:-1]))
            points = np.empty((count, 2))
            (_marked if dense else _distinct)(found, *grid, points)
            work.advance((cells[-1] / cell) ** 2)
    return points
