"""The screen of the similarity test: a range, a domain, their fit, and each variant's pool."""

from typing import Any

import numpy as np
from bokeh.events import Pan, Tap
from bokeh.layouts import column, row
from bokeh.models import Button, Select
from bokeh.palettes import Viridis256, interp_palette
from numpy.typing import NDArray

from selfsim import similarity
from selfsim.lab.views import ImageView, Point, Screen, paragraph, table
from selfsim.pictures.canvas import DOMAIN, GREEN, RANGE, number
from selfsim.pictures.texture_search import cut_tile, shaped_options
from selfsim_reference.similarity.blocks import range_block, range_corner, shrink
from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import VARIANTS, Level, SimilarityParameters

_OVERVIEW = 256  # the most pixels across the small picture of the whole image


class SimilarityScreen(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.whole = ImageView("Click to move the tile", 150)
        self.tile_view = ImageView("Click a range, and drag the domain", 340)
        self.errors = ImageView("Err of every domain, dark is low", 340, Viridis256)
        self.blocks = [ImageView(t, 110) for t in ("Range R", "Domain D", "Shrunk D′", "a·D′ + b")]
        self.residual = ImageView("Residual", 110, interp_palette((DOMAIN, "#FFFFFF", RANGE), 255))
        self.pools = {name: ImageView(name, 130, ("#F2F2F2", DOMAIN)) for name in VARIANTS}
        self.mark_tile, self.mark_range = self.whole.squares(GREEN), self.tile_view.squares(RANGE)
        self.mark_domain = self.tile_view.squares(DOMAIN)
        self.mark_place = [v.squares(RANGE) for v in (self.errors, *self.pools.values())]
        self.numbers = paragraph()

        self.level = self.watch(Select(title="Sides of the range and the domain"), self.take_best)
        self.contrast = self.slider("Contrast of the tile", -2, 2, 1, 0.05)
        self.brightness = self.slider("Brightness, as a share of the span", -1, 1, 0, 0.05)
        self.stage = self.slider("Stage of shifting", 1, 5, 3, 1)
        self.bounds = [
            self.slider("mMax, in deviations of the tile", 0, 2, 0.6, 0.05),
            self.slider("dMax, in deviations of the tile", 0, 2, 0.4, 0.05),
            self.slider("bMax, the bound on skewness", 0, 3, 1, 0.05),
        ]
        best = self.watch(Button(label="Take the best domain"), self.take_best)
        self.point(self.whole, Tap, self.move_tile)
        self.point(self.tile_view, Tap, self.choose_range)
        self.point(self.tile_view, Pan, self.drag_domain)
        for event in Tap, Pan:
            self.point(self.errors, event, self.place_domain)

        self.layout = column(
            paragraph(
                "The orange square is a <i>range</i>, and the blue one is a <i>domain</i> that "
                "imitates it. The panels at the bottom show the top left pixel of each domain that "
                "a variant lets this range try. Change the contrast and the brightness, and see "
                "which numbers stay."
            ),
            self.message,
            row(
                column(
                    self.whole.plot,
                    self.level,
                    best,
                    self.contrast,
                    self.brightness,
                    self.stage,
                    *self.bounds,
                ),
                column(
                    row(self.tile_view.plot, self.errors.plot),
                    row(*(view.plot for view in (*self.blocks, self.residual))),
                    self.numbers,
                    row(*(view.plot for view in self.pools.values())),
                ),
            ),
        )

    def open(self, image: NDArray[Any]) -> None:
        self.image, self.thin = image, -(-max(image.shape) // _OVERVIEW)
        self.whole.show(image[:: self.thin, :: self.thin], float(image.min()), float(image.max()))
        self.tile, self.corner = cut_tile(image, None, None)
        side = len(self.tile)
        self.clicked: Point = side / 2, side / 2
        self.levels: dict[str, Level] = {
            f"{side >> i} and {side >> j} px (i = {i}, j = {j})": (i, j)
            for i, j in SimilarityParameters().levels(side)
        }
        usual = min(
            self.levels, key=lambda name: np.abs(np.subtract(self.levels[name], (3, 2))).sum()
        )
        self.level.update(options=list(self.levels), value=usual)
        self.update(self.take_best)

    @property
    def chosen(self) -> tuple[Level, int]:
        """The levels (i, j), and the number k of the range that was clicked."""
        i, j = self.levels[self.level.value]
        side = len(self.tile)
        down, across = np.clip(self.clicked, 0, side - 1).astype(int) // (side >> i)
        return (i, j), int(down * 2**i + across)

    def move_tile(self, centre: Point) -> None:
        side = len(self.tile)
        last = np.subtract(self.image.shape, side)
        top, left = np.clip(np.multiply(centre, self.thin) - side / 2, 0, last).astype(int)
        self.tile, self.corner = cut_tile(self.image, side, (top, left))
        self.take_best()

    def choose_range(self, point: Point) -> None:
        self.clicked = point
        self.take_best()

    def take_best(self) -> None:
        errors = similarity.error_map(self.tile, *self.chosen)
        errors[~similarity.domain_pool(self.tile, *self.chosen)] = np.inf
        self.domain = divmod(int(errors.argmin()), len(errors))

    def drag_domain(self, centre: Point) -> None:
        half = (len(self.tile) >> self.chosen[0][1]) / 2
        self.place_domain((centre[0] - half, centre[1] - half))

    def place_domain(self, corner: Point) -> None:
        last = len(self.tile) - (len(self.tile) >> self.chosen[0][1])
        top, left = np.clip(corner, 0, last).astype(int).tolist()
        self.domain = top, left

    def draw(self) -> None:
        original, (level, k) = self.tile.astype(float), self.chosen
        low, high = original.min(), original.max()
        middle, span = (low + high) / 2, high - low
        lit = middle + self.contrast.value * (original - middle) + self.brightness.value * span
        side, small = len(lit), len(lit) >> level[0]

        self.tile_view.show(lit, low, high)
        self.mark_tile(np.divide(self.corner, self.thin), side / self.thin)
        self.mark_range(range_corner(side, level[0], k), small)
        self.mark_domain(self.domain, side >> level[1])
        errors = similarity.error_map(lit, level, k)
        self.errors.show(errors, errors.min(), errors.max())
        for mark in self.mark_place:
            mark(self.domain, 1)

        R, D = self._pair(lit)
        a, b, _ = similarity.similarity_test(R, D)
        fitted = a * shrink(D, small) + b
        for view, block in zip(self.blocks, (R, D, shrink(D, small), fitted), strict=True):
            view.show(block, low, high)
        self.residual.show(R - fitted, -span / 4, span / 4)
        self.numbers.text = table(
            ["", "a", "b", "Err", "Err in deviations of the tile"],
            ["As photographed", *self._numbers(original)],
            ["With your contrast and brightness", *self._numbers(lit)],
        )

        bounds = tuple(slider.value for slider in self.bounds)
        for variant, view in self.pools.items():
            options = shaped_options(variant, self.stage.value, bounds)
            seen = similarity.domain_pool(lit, level, k, invariant=True, **options)
            view.show(seen, title=f"{variant.upper()}: {seen.sum()}")

    def _pair(self, pixels: Floats) -> tuple[Floats, Floats]:
        ((i, j), k), (top, left) = self.chosen, self.domain
        large = len(pixels) >> j
        return range_block(pixels, i, k), pixels[top : top + large, left : left + large]

    def _numbers(self, pixels: Floats) -> list[str]:
        fit = similarity.similarity_test(*self._pair(pixels))
        relative = similarity.error_map(pixels, *self.chosen, invariant=True)[self.domain]
        return [number(value) for value in (*fit, relative)]
