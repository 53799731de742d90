"""The extended texture features. They are ours: the paper keeps only C_ij.

Three things are known about each range. Its flat fit (reading 8) has the offset b and the error F.
Its winner has the error E. And the domains that overlap it, which the paper's search drops, fit it
more or less well. Each makes a grid with an entry per range, and a feature sums up a grid or two.

Read `flat_fit` and `near_pool` first, which make the grids. `flat_features`, `winner_features` and
`near_features` are the rows of the table in `docs/extended.md`, and `describe` collects them.

z is the tile with mean 0 and deviation 1. SOFT is a small number that keeps every ratio finite on
flat blocks. ROOT is the power that evens out the spread of contrasts for a classifier.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import DIRECTIONS, ROOT, SOFT, columns, distances
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import Level, Matches, SimilarityParameters

BLOCK = (-2, -1)
"""The axes of a block's rows and columns."""


def standardised(tile: Floats) -> tuple[Floats, float, float]:
    """z, and the mean and the deviation that were taken out of a tile that is not flat."""
    low, span = tile.min(), np.ptp(tile)
    shares = (tile - low) / span  # their squares cannot overflow
    return (shares - shares.mean()) / shares.std(), low + shares.mean() * span, shares.std() * span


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


def near_pool(z: Floats, i: int, distance: int) -> Floats:
    """ρ against the eight domains this far from each range, by [direction, way, row, column]."""
    top, left = np.indices((2**i, 2**i)) * (len(z) // 2**i)
    return np.array(
        [
            [
                rho_against(z, i, top + way * down, left + way * across)
                for way in (distance, -distance)
            ]
            for down, across in DIRECTIONS.values()
        ]
    )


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
    rho, pool = near_pool(z, i, distance), (0, 1)
    along = {name: float(np.nanmean(each)) for name, each in zip(DIRECTIONS, rho, strict=True)}
    around = np.nanmean(rho, axis=pool)
    return along | {
        "axial": along["horizontal"] + along["vertical"] - along["falling"] - along["rising"],
        "anisotropy": np.mean(np.nanmax(rho, axis=pool) - np.nanmin(rho, axis=pool)),
        "spread": around.std(),
        "contrast": float(correlation(around, np.log(F + SOFT))),
        "brightness": float(correlation(around, b)),
    }


def describe(image: GreyImage, matches: Mapping[Level, Matches]) -> Floats:
    """Every feature, in the order of the spec's `columns`."""
    z, brightness, deviation = np.zeros_like(image.pixels), float(image.pixels.mean()), 0.0
    if image.span > image.noise:
        z, brightness, deviation = standardised(image.pixels)
    first, last = min(matches)[0], max(matches)[0]
    values = {"brightness": brightness, "brightness_skew": skew(flat_fit(z, last)[0])}
    for (i, j), found in matches.items():
        E = found.errors / (deviation or 1)
        relative = E / (flat_fit(z, i)[1] + SOFT)
        values[f"error_{i}_{j}"] = relative.mean()
        if i == j:
            own = flat_features(z, i, deviation) | winner_features(z, i, relative, found)
            values |= {f"{name}_{i}": value for name, value in own.items()}
            for distance in distances(len(z) // 2**i):
                near = near_features(z, i, distance)
                values |= {f"near_{name}_{i}_d{distance}": value for name, value in near.items()}
    wanted = columns(SimilarityParameters(first, last), len(z))
    return np.array([values[column.name] for column in wanted])
