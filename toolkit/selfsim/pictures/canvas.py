"""What every picture is drawn with: its colours, slides measured in inches, and saving."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from selfsim.files.image_writing import write_figure
from selfsim.files.outputs import ANIMATION, MARK, PICTURE
from selfsim.files.writing import StrPath, replacing
from selfsim.pictures.parts import file_format

# From the palette of Okabe and Ito, which stays distinct under colour blindness.
RANGE, DOMAIN, GREEN, AMBER = "#D55E00", "#0072B2", "#009E73", "#E69F00"
INK, MUTED, FAINT = "#1A1A1A", "#555555", "#C8C8C8"
HALO = [withStroke(linewidth=4, foreground="white")]

WIDTH, HEIGHT = 8.0, 4.5
"""A slide, in inches."""

_MOST_PIXELS = 2048  # a larger image is thinned for its panel


class Picture(Figure):
    """A Matplotlib figure that needs no pyplot, and shows itself in a notebook."""

    def save(self, path: StrPath) -> Self:
        """Write a .png, .pdf or .svg file, whole or not at all. Returns the picture."""
        kind = file_format(path, PICTURE)
        with replacing(path, PICTURE) as file:
            write_figure(file, self, kind)
        return self

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        write_figure(file, self, "png")
        return file.getvalue()


@dataclass(frozen=True, repr=False)
class Animation:
    """A picture for each step. Plays in a notebook."""

    frames: Sequence[Picture]

    def save(self, path: StrPath) -> Self:
        """Write a .gif file, whole or not at all. Returns the animation."""
        file_format(path, ANIMATION)
        with replacing(path, ANIMATION) as file:
            file.write(self._gif())
        return self

    def _gif(self) -> bytes:
        first, *rest = (Image.open(io.BytesIO(f._repr_png_())).convert("RGB") for f in self.frames)
        pauses = [1400] + [max(250, 6000 // len(self.frames))] * (len(rest) - 1) + [2500]
        file = io.BytesIO()
        first.save(
            file, "GIF", save_all=True, append_images=rest, duration=pauses, loop=0, comment=MARK
        )
        return file.getvalue()

    def _repr_html_(self) -> str:
        return f'<img src="data:image/gif;base64,{base64.b64encode(self._gif()).decode()}">'


def blank(width: float, height: float, dpi: int = 120) -> Picture:
    return Picture(figsize=(width, height), dpi=dpi, facecolor="white")


@dataclass(frozen=True)
class Slide:
    """A part of a picture. Places are in inches, rightwards and downwards from its corner."""

    picture: Picture
    left: float = 0.0
    top: float = 0.0

    def _share(self, x: float, y: float) -> tuple[float, float]:
        width, height = self.picture.get_size_inches()
        return (self.left + x) / width, 1 - (self.top + y) / height

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        defaults: dict[str, Any] = {"va": "top", "size": 11, "color": INK, "linespacing": 1.4}
        self.picture.text(*self._share(x, y), text, **defaults | style)

    def heading(self, title: str, caption: str) -> None:
        self.text(0.3, 0.38, title, size=15, weight="bold", va="baseline")
        for place, line in enumerate(caption.splitlines()):
            self.text(0.3, 0.67 + 0.22 * place, line, color=MUTED, va="baseline")

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        (left, bottom), (right, top) = self._share(x, y + height), self._share(x + width, y)
        return self.picture.add_axes((left, bottom, right - left, top - bottom))

    def chart(self, x: float, y: float, width: float, height: float, **labels: Any) -> Axes:
        axes = self.axes(x, y, width, height)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set(**labels)
        return axes

    def panel(self, x: float, y: float, side: float, title: str = "", note: str = "") -> Axes:
        """A square without ticks, with a title above it and a note below."""
        self.text(x + side / 2, y - 0.08, title, ha="center", va="baseline")
        self.text(x + side / 2, y + side + 0.07, note, ha="center", size=10, color=MUTED)
        axes = self.axes(x, y, side, side)
        axes.set(xticks=[], yticks=[], aspect="equal")
        axes.spines[:].set_color(FAINT)
        return axes

    def image(
        self,
        pixels: NDArray[Any],
        place: tuple[float, float, float],
        title: str = "",
        note: str = "",
        **style: Any,
    ) -> Axes:
        """A `panel` in which pixel (row, column) is the unit square from x = column, y = row."""
        axes, (height, width) = self.panel(*place, title, note), pixels.shape
        thin = math.ceil(max(height, width) / _MOST_PIXELS)
        defaults: dict[str, Any] = {"cmap": "gray", "extent": (0, width, height, 0)}
        axes.imshow(pixels[::thin, ::thin], **defaults | style)
        return axes

    def colour_bar(self, axes: Axes) -> None:
        self.picture.colorbar(axes.images[0], axes.inset_axes((1.04, 0, 0.05, 1)))


def sheet(parts: Sequence[Callable[[Slide], None]], title: str) -> Picture:
    """Slides, two abreast. The title is the user's text, and is left out if it is empty."""
    across, down, margin = min(len(parts), 2), math.ceil(len(parts) / 2), 0.5 * bool(title)
    picture = blank(across * WIDTH, down * HEIGHT + margin)
    Slide(picture).text(0.3, 0.15, plain(title, 75 * across), size=12, color=MUTED)
    for number, draw in enumerate(parts):
        draw(Slide(picture, number % 2 * WIDTH, number // 2 * HEIGHT + margin))
    return picture


def plain(text: str, most: int) -> str:
    """A user's text, cut to its last letters, which Matplotlib will not take for mathematics."""
    tail = text if len(text) <= most else "…" + text[1 - most :]
    return "".join(c if c.isprintable() else "?" for c in tail).replace("$", r"\$")


def number(value: float) -> str:
    """Three digits, or all those of a whole part that is not huge."""
    digits = f"{value:.0f}" if 100 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"
    return digits.replace("-", "−").replace("inf", "∞")


def box(axes: Axes, corner: ArrayLike, side: float, colour: str) -> None:
    """Outline the square whose top left pixel is (row, column)."""
    row, column = np.asarray(corner)
    outline = Rectangle((column, row), side, side, fill=False, color=colour, linewidth=2.2)
    outline.set(path_effects=HALO, clip_on=False, zorder=4)
    axes.add_patch(outline)


def frame(axes: Axes, colour: str) -> None:
    axes.spines[:].set(color=colour, linewidth=2.5)


def grid(axes: Axes, step: ArrayLike, colour: str, width: float) -> None:
    """Rule an image into cells of `step` pixels, or of (rows, columns)."""
    _, right, bottom, _ = axes.images[0].get_extent()
    down, across = np.broadcast_to(step, 2)
    axes.hlines(np.arange(down, bottom, down), 0, right, colors=colour, linewidths=width)
    axes.vlines(np.arange(across, right, across), 0, bottom, colors=colour, linewidths=width)


def arrows(axes: Axes, starts: ArrayLike, ends: ArrayLike, colour: str, inches: float) -> None:
    """An arrow of this thickness from each (row, column) to its end."""
    (y, x), (v, u) = np.reshape(starts, (-1, 2)).T, np.reshape(ends, (-1, 2)).T
    if len(x):
        exact: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
        heads: dict[str, Any] = {"headwidth": 5, "headlength": 6, "headaxislength": 5.5}
        axes.quiver(x, y, u - x, v - y, color=colour, width=inches, zorder=3, **exact, **heads)


def write_cells(axes: Axes, values: NDArray[Any], size: float) -> None:
    """Write each value of the axes' image on its cell, in a tone that stands out from it."""
    colours = axes.images[0].to_rgba(values)
    for row, column in np.argwhere(~np.isnan(values)):
        ink = INK if colours[row, column, :3] @ (0.3, 0.59, 0.11) > 0.5 else "white"
        text = number(values[row, column])
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=ink)
