"""The extended texture features. They are ours: the paper keeps only C_ij.

Three things are known about each range. Its flat fit (reading 8) has the offset b and the error F.
Its winner has the error E. And the domains that overlap it, which the paper's search drops, fit it
more or less well. Each makes a grid with an entry per range, and a feature sums up a grid or two.

Read `flat_fit` and `pool` first, which make the grids. The five functions named `..._features` are
the rows of the tables in `docs/extended.md`, and `describe` collects them.

z is the tile with mean 0 and deviation 1. SOFT is a small number that keeps every ratio finite on
flat blocks. ROOT is the power that evens out the spread of contrasts for a classifier.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from selfsim_reference.rounding import BLOCK, centred, contrast, resolution, root_mean_square
from selfsim_reference.similarity import search
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import (
    CIRCLES,
    DIFFERENT,
    DIRECTIONS,
    ROOT,
    SOFT,
    columns,
    distances,
    radii,
)
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import Level, Matches, SimilarityParameters


def standardised(tile: Floats) -> tuple[Floats, float]:
    """z, and the deviation that it was divided by. A flat tile gives zeros (reading 2)."""
    if contrast(tile) <= resolution(tile):
        return np.zeros(tile.shape), 0.0
    deviation = float(root_mean_square(centred(tile)))
    return centred(tile) / deviation, deviation


def ranges(z: Floats, i: int) -> Floats:
    """The ranges of level i: entry [r, c] is the block in row r and column c."""
    side = len(z) // 2**i
    return z.reshape(2**i, side, 2**i, side).swapaxes(1, 2)


def flat_fit(z: Floats, i: int) -> tuple[Floats, Floats]:
    """Each range's b and Err when a = 0 (eq. 6): its brightness, and its contrast F."""
    R = ranges(z, i)
    b = R.mean(axis=BLOCK)
    return b, np.abs(R - b[..., None, None]).mean(axis=BLOCK)


def correlation(x: Floats, y: Floats, axis: tuple[int, ...] | None = None) -> Floats:
    """Pearson's correlation, which fades to 0 as either side becomes constant."""
    x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    variances = ((x**2).mean(axis) + SOFT**2) * ((y**2).mean(axis) + SOFT**2)
    return np.asarray((x * y).mean(axis) / np.sqrt(variances))


def steps(grid: Floats) -> Floats:
    """The difference from each range to the next one down, and to the next one across.

    >>> steps(np.array([[0.0, 1.0], [3.0, 7.0]])).tolist()
    [3.0, 6.0, 1.0, 4.0]
    """
    return np.concatenate([np.diff(grid, axis=0).ravel(), np.diff(grid, axis=1).ravel()])


def step_correlation(x: Floats, y: Floats) -> float:
    """Whether two grids rise and fall together between neighbouring ranges."""
    dx, dy = steps(x), steps(y)
    variances = (np.mean(dx**2) + SOFT**2) * (np.mean(dy**2) + SOFT**2)
    return float(np.mean(dx * dy) / np.sqrt(variances))


def skew(grid: Floats) -> float:
    """The skewness, with its long tails drawn in."""
    return float(np.arcsinh(np.mean((grid - grid.mean()) ** 3) / (grid.var() + SOFT**2) ** 1.5))


def rho_against(z: Floats, i: int, rows: Ints, columns: Ints) -> Floats:
    """ρ of each range against the domain of its own side at its entry of `rows` and `columns`.

    ρ is the a of the least-squares fit once both blocks have deviation 1, and that fit's root
    mean square Err is √(1 − ρ²). It is NaN where there is no such domain.
    """
    R = ranges(z, i)
    domains = sliding_window_view(z, R.shape[-2:])
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < len(domains))
    rho = np.full(rows.shape, np.nan)
    rho[inside] = correlation(R[inside], domains[rows[inside], columns[inside]], BLOCK)
    return rho


def pool(z: Floats, i: int, shifts: list[tuple[int, int]]) -> Floats:
    """ρ against the domain at each shift (down, across) from a range, by [shift, row, column]."""
    top, left = np.indices((2**i, 2**i)) * (len(z) // 2**i)
    return np.array([rho_against(z, i, top + down, left + across) for down, across in shifts])


def near_pool(z: Floats, i: int, distance: int) -> Floats:
    """ρ against the eight domains this far from each range, by [direction, way, row, column]."""
    ways = distance, -distance
    lines = [[(way * down, way * across) for way in ways] for down, across in DIRECTIONS.values()]
    return np.array([pool(z, i, shifts) for shifts in lines])


def ring(distance: int) -> list[tuple[int, int]]:
    """The shifts whose length rounds to this distance.

    >>> [len(ring(distance)) for distance in (1, 2, 3, 4, 6)]
    [8, 12, 16, 32, 40]
    """
    reach = range(-distance, distance + 1)
    return [(y, x) for y in reach for x in reach if round(np.hypot(y, x)) == distance]


def flat_features(z: Floats, i: int, deviation: float) -> dict[str, float]:
    """How contrast is spread over the ranges, and how it goes with brightness."""
    b, F = flat_fit(z, i)
    log_F = np.log(F + SOFT)
    log_F_of_parent = np.log(flat_fit(z, i - 1)[1] + SOFT).repeat(2, axis=0).repeat(2, axis=1)
    return {
        "contrast": ((F.mean() + SOFT) * deviation) ** ROOT,
        "contrast_spread": np.sqrt(log_F.std() + SOFT),
        "contrast_skew": skew(log_F),
        "contrast_step": np.sqrt(np.abs(steps(log_F)).mean() + SOFT),
        "contrast_split": np.sqrt((log_F - log_F_of_parent).std() + SOFT),
        "brightness_contrast": float(correlation(b, log_F)),
        "brightness_contrast_step": step_correlation(b, log_F),
    }


def winner_features(z: Floats, i: int, relative: Floats, found: Matches) -> dict[str, float]:
    """Of the winners at j = i: how E / F goes with contrast, and how many have a < 0."""
    rho = np.nan_to_num(rho_against(z, i, found.domain_rows, found.domain_columns))
    return {
        "error_contrast_step": step_correlation(relative, np.log(flat_fit(z, i)[1] + SOFT)),
        "inverted": np.clip(-rho / SOFT, 0, 1).mean(),
    }


def near_features(z: Floats, i: int, distance: int) -> dict[str, float]:
    """How well the near pool fits: in each direction, and from range to range."""
    b, F = flat_fit(z, i)
    rho, eight = near_pool(z, i, distance), (0, 1)
    along = {name: float(np.nanmean(each)) for name, each in zip(DIRECTIONS, rho, strict=True)}
    around = np.nanmean(rho, axis=eight)
    return along | {
        "axial": along["horizontal"] + along["vertical"] - along["falling"] - along["rising"],
        "anisotropy": np.mean(np.nanmax(rho, axis=eight) - np.nanmin(rho, axis=eight)),
        "spread": around.std(),
        "contrast": float(correlation(around, np.log(F + SOFT))),
        "brightness": float(correlation(around, b)),
    }


def ring_features(z: Floats, i: int, distance: int) -> dict[str, float]:
    """How well the domains on a ring fit. A ring has no axes, so turning hardly changes these."""
    rho = pool(z, i, ring(distance))
    by_shift = np.nanmean(rho, axis=BLOCK)
    return {
        "mean": by_shift.mean(),
        "variation": np.sqrt(by_shift.std() + SOFT),
        "best": np.sqrt(1 - np.nanmax(rho, axis=0) + SOFT).mean(),
        "worst": np.nanmin(rho, axis=0).mean(),
    }


def arc_features(z: Floats, radius: int) -> dict[str, float]:
    """How often the brighter, or the darker, of eight pixels around a pixel form a single arc.

    An arc of 4 is a straight edge, a shorter one is a corner, and one of 8 is a spot. These are
    the uniform patterns of Ojala, Pietikäinen & Mäenpää (2002), taken for both signs.
    """
    r, d = radius, CIRCLES[radius]
    circle = (0, r), (d, d), (r, 0), (d, -d), (0, -r), (-d, -d), (-r, 0), (-d, d)
    patches = sliding_window_view(z, (2 * r + 1, 2 * r + 1))
    rises = np.array([patches[..., r + y, r + x] - patches[..., r, r] for y, x in circle])
    marked = np.array([rises > DIFFERENT, rises < -DIFFERENT])  # [sign, place, row, column]
    broken = (marked != np.roll(marked, 1, axis=1)).sum(axis=1) > 2
    values = {"broken": broken.mean()}
    for length in 1, 2, 3, 4, 8:
        brighter, darker = (~broken & (marked.sum(axis=1) == length)).mean(axis=BLOCK)
        values |= {f"{length}": (brighter + darker) / 2, f"balance_{length}": brighter - darker}
    return values


def describe(tile: Floats, matches: Mapping[Level, Matches]) -> dict[str, float]:
    """Every feature of a tile by name, from what the search found in it."""
    (z, deviation), brightness = standardised(tile), float(tile.mean(dtype=float))
    values = {"brightness": brightness, "brightness_skew": skew(flat_fit(z, max(matches)[0])[0])}

    def keep(pattern: str, features: dict[str, float]) -> None:
        values.update({pattern.replace("*", name): value for name, value in features.items()})

    for (i, j), found in matches.items():
        relative = found.errors / (deviation or 1) / (flat_fit(z, i)[1] + SOFT)
        values[f"error_{i}_{j}"] = relative.mean()
        if i == j:
            keep(f"*_{i}", flat_features(z, i, deviation) | winner_features(z, i, relative, found))
            for distance in distances(len(z) // 2**i):
                keep(f"near_*_{i}_d{distance}", near_features(z, i, distance))
                keep(f"ring_*_{i}_d{distance}", ring_features(z, i, distance))
    for radius in radii(len(z)):
        keep(f"arc_*_d{radius}", arc_features(z, radius))
    return values


# The spec's protocol, which takes many tiles of one image.


def shrink_tiles(pixels: NDArray[Any], corners: Ints, side: int, scale: int) -> Floats:
    tiles = sliding_window_view(pixels, (side, side))[corners[:, 0], corners[:, 1]].astype(float)
    small = side // scale
    boxes = tiles.reshape(-1, small, scale, small, scale).swapaxes(2, 3).reshape(-1, scale**2)
    return np.reshape([math.fsum(box) / scale**2 for box in boxes], (-1, small, small))


def describe_tiles(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    circular: bool,
    n_jobs: int | None = None,
) -> Floats:
    names = [column.name for column in columns(parameters, side, circular)]
    rows = np.empty((len(corners), len(names)))
    for row, (top, left) in zip(rows, corners, strict=True):
        tile = pixels[top : top + side, left : left + side]
        values = describe(tile, search(grey_image(tile), parameters))
        row[:] = [values[name] for name in names]
    return rows
