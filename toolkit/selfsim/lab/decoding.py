"""The screen of a PIFS: the steps from any start to its fixed point, under any division."""

from functools import lru_cache
from typing import Any

import numpy as np
from bokeh.events import Tap
from bokeh.layouts import column, row
from bokeh.models import Button, Select
from numpy.typing import NDArray
from skimage.transform import resize_local_mean

from selfsim import pifs
from selfsim.lab.views import ImageView, Point, Screen, paragraph, table
from selfsim.pictures.canvas import DOMAIN, GREEN, RANGE, number
from selfsim_spec.arrays import Floats

_SIDE, _MOST_STEPS = 128, 30


class DecodingScreen(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.original = ImageView("The image: click a range", 384)
        self.iterate = ImageView("The start", 384)
        self.sub_images = self.original.squares(GREEN, 1)
        self.mark_domain, self.mark_range = map(self.original.squares, (DOMAIN, RANGE))
        self.numbers = paragraph()
        self.clicked: Point = _SIDE / 3, _SIDE / 3

        self.division = [
            self.slider(f"{lines} of sub-images", 1, 8, 2, 1) for lines in ("Rows", "Columns")
        ]
        self.range_size = Select(title="Side of a range", options=["4", "8", "16"], value="4")
        self.watch(self.range_size)
        self.start = self.watch(Select(title="Start from", options=list(_STARTS), value="Stripes"))
        self.step = self.slider("Step", 0, _MOST_STEPS, 1, 1)
        forward = Button(label="Apply W once more")
        forward.on_click(lambda: self.step.update(value=min(self.step.value + 1, _MOST_STEPS)))
        self.point(self.original, Tap, self.choose_range)
        self.layout = column(
            paragraph(
                "The image is stored as a <i>code</i>, in which each range (orange) is a copy of a "
                "domain (blue) from its own sub-image (green). The operator <i>W</i> makes all of "
                "those copies at once. Repeating it leads from any start to one fixed point."
            ),
            self.message,
            row(
                column(*self.division, self.range_size, self.start, self.step, forward),
                column(row(self.original.plot, self.iterate.plot), self.numbers),
            ),
        )

    def open(self, image: NDArray[Any]) -> None:
        """Take the middle square, at a size that encodes in a moment."""
        top, left = np.subtract(image.shape, min(image.shape)) // 2
        square = image[top:, left:][: min(image.shape), : min(image.shape)]
        self.image: Floats = resize_local_mean(square, (_SIDE, _SIDE), preserve_range=True)
        self.coded = lru_cache(1)(self._encode)
        self.update()

    def _encode(self, size: int, division: tuple[int, int]) -> tuple[pifs.Pifs, Floats]:
        code = pifs.encode(self.image, range_size=size, division=division)
        return code, pifs.decode(code)

    def choose_range(self, point: Point) -> None:
        self.clicked = point

    def draw(self) -> None:
        division = self.division[0].value, self.division[1].value
        code, attractor = self.coded(int(self.range_size.value), division)
        partition = code.partition
        low, high = self.image.min(), self.image.max()
        start = low + (high - low) * _STARTS[self.start.value]
        iterate = pifs.decode(code, start=start, iterations=self.step.value)
        self.original.show(self.image, low, high)
        self.iterate.show(iterate, low, high, f"The start after step {self.step.value}")

        size = code.parameters.range_size
        k = np.abs(partition.ranges + size / 2 - self.clicked).sum(axis=1).argmin()
        self.sub_images(partition.ranges[partition.members[:, 0]], partition.sub_shape)
        self.mark_range(partition.ranges[k], size)
        self.mark_domain(code.domains[k], 2 * size)
        self.numbers.text = table(
            ["", "This step", "The fixed point"],
            [
                "Largest difference from the fixed point",
                number(np.abs(iterate - attractor).max()),
                0,
            ],
            [
                "Likeness to the image (PSNR), in dB",
                *(number(pifs.psnr(self.image, each)) for each in (iterate, attractor)),
            ],
        )


_STARTS = {
    "Black": np.zeros((_SIDE, _SIDE)),
    "Stripes": np.indices((_SIDE, _SIDE)).sum(axis=0) // 12 % 2,
    "Noise": np.random.default_rng(0).random((_SIDE, _SIDE)),
}
