"""One tile, one level and one range of it, with what the search finds for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim import similarity
from selfsim.backends import Backend
from selfsim.textures.tiling import check_fit, checked_tile
from selfsim_reference.similarity.blocks import range_block, range_corner, shrink
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import (
    CLASSIFYING,
    MIN_SIDE,
    NO_DOMAIN,
    SHIFTING,
    Level,
    Matches,
    SimilarityParameters,
    Variant,
)

USUAL_TILE = 64


def cut_tile(
    image: ArrayLike, tile: int | None, corner: tuple[int, int] | None
) -> tuple[NDArray[Any], tuple[int, int]]:
    """A tile in the image's own pixel type, and its top left pixel. By default, the middle one."""
    if not isinstance(image, np.ndarray) or image.ndim != 2:
        image = grey_image(image).pixels
    if tile is None:
        tile = max(MIN_SIDE, min(USUAL_TILE, 2 ** min(image.shape).bit_length() // 2))
    check_fit(image.shape, checked_tile(tile))
    last = [side - tile for side in image.shape]
    if corner is None:
        corner = last[0] // 2, last[1] // 2
    elif np.shape(corner) != (2,):
        raise ParameterError(f"corner must be a pair (row, column), not {corner!r}.")
    top = whole_number("The corner's row", corner[0], 0, last[0])
    left = whole_number("The corner's column", corner[1], 0, last[1])
    return image[top : top + tile, left : left + tile], (top, left)


def chosen_level(level: Level | None, levels: list[Level]) -> Level:
    """By default (3, 2), or the nearest level whose domains are twice its ranges."""
    if level is None:
        return min(levels, key=lambda each: (abs(each[0] - 3), each[0] - each[1] != 1))
    if np.shape(level) != (2,) or tuple(level) not in levels:
        raise ParameterError(f"level must be one of {', '.join(map(str, levels))}, not {level!r}.")
    return int(level[0]), int(level[1])


def shaped_options(variant: Variant, stage: int | None, bounds: Any) -> dict[str, Any]:
    """The variant with whichever of the two options it uses."""
    return {
        "variant": variant,
        "stage": stage if variant in SHIFTING else None,
        "bounds": bounds if variant in CLASSIFYING else None,
    }


@dataclass(frozen=True, eq=False)
class TextureSearch:
    """Each result is computed when a part of the picture first asks for it."""

    tile: NDArray[Any]
    parameters: SimilarityParameters
    level: Level
    chosen: int | None = None
    backend: Backend = "optimized"
    n_jobs: int | None = None

    @cached_property
    def pixels(self) -> Floats:
        return grey_image(self.tile).pixels

    @cached_property
    def k(self) -> int:
        """The chosen range. By default one with much contrast that a separate domain fits well."""
        i, (small, large) = self.level[0], self.sides
        if self.chosen is not None:
            return whole_number("The range number k", self.chosen, 0, 4**i - 1)

        def merit(k: int) -> float:
            block, cell = range_block(self.pixels, i, k), divmod(k, 1 << i)
            gain = (
                np.abs(block - block.mean()).mean() - np.abs(block - self.imitation(cell)[2]).mean()
            )
            gap = np.multiply(cell, small) - (self.winner(cell) or (0, 0))
            return float(gain / 3 if np.all((-small < gap) & (gap < large)) else gain)

        return max(range(4**i), key=merit)

    @property
    def sides(self) -> tuple[int, int]:
        """Of a range and of a domain."""
        return len(self.tile) >> self.level[0], len(self.tile) >> self.level[1]

    @property
    def corner(self) -> tuple[int, int]:
        return range_corner(len(self.tile), self.level[0], self.k)

    @property
    def cell(self) -> tuple[int, int]:
        """The range's place in the arrays of `Matches`."""
        return divmod(self.k, 1 << self.level[0])

    @property
    def unit(self) -> str:
        return "standard deviations" if self.parameters.invariant else "grey levels"

    def _search(self, **levels: int) -> Mapping[Level, Matches]:
        options: dict[str, Any] = vars(self.parameters) | levels
        return similarity.similarity_matches(
            self.tile, **options, backend=self.backend, n_jobs=self.n_jobs
        )

    @cached_property
    def matches(self) -> Mapping[Level, Matches]:
        return self._search()

    @cached_property
    def found(self) -> Matches:
        """Those of the chosen level, for which the others need not be searched."""
        i, j = self.level
        if "matches" in vars(self):
            return self.matches[self.level]
        return self._search(min_level=min(i, j + 1), max_level=i)[self.level]

    def winner(self, cell: tuple[int, int]) -> tuple[int, int] | None:
        """The top left pixel of a range's domain, unless it may see none."""
        row, column = self.found.domain_rows[cell], self.found.domain_columns[cell]
        return None if row == NO_DOMAIN else (int(row), int(column))

    def imitation(self, cell: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
        """A range's domain D, then D′, then a·D′ + b. Without a domain, the first two are NaN."""
        (small, large), winner = self.sides, self.winner(cell)
        domain = np.full((large, large), np.nan)
        if winner is not None:
            domain = self.pixels[winner[0] :, winner[1] :][:large, :large]
        shrunk = shrink(domain, small)
        return domain, shrunk, self.found.a[cell] * np.nan_to_num(shrunk) + self.found.b[cell]

    def error_map(self) -> Floats:
        error, invariant = self.parameters.error, self.parameters.invariant
        return similarity.error_map(
            self.tile, self.level, self.k, error=error, invariant=invariant, backend=self.backend
        )

    def pool(self, variant: Variant, stage: int | None, bounds: Any) -> Bools:
        options = shaped_options(variant, stage, bounds) | {"invariant": self.parameters.invariant}
        return similarity.domain_pool(
            self.tile, self.level, self.k, backend=self.backend, **options
        )

    def usual_bounds(self) -> tuple[float, float, float]:
        """Bounds tight enough to see: half of the level's ranges keep their best domain."""
        return similarity.choose_bounds(
            [self.tile],
            keep=0.5,
            min_level=self.level[0],
            max_level=self.level[0],
            acceptable_error=self.parameters.acceptable_error,
            error=self.parameters.error,
            invariant=self.parameters.invariant,
            samples=64,
            backend=self.backend,
            n_jobs=self.n_jobs,
        ).bounds
