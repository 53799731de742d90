"""The picture of a feature map."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from selfsim.files import Box
from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Bools, Floats

_OUTLINE = "tab:red"


def map_figure(
    title: str,
    box: Box,
    image: Pixels,
    inside: Bools | None,
    maps: Mapping[str, Floats],
    extent: tuple[float, float, float, float],
) -> Figure:
    """The image, and a panel for each feature, all showing `box` with the region's outline.

    `image` and `inside` span `box`. The maps span `extent`: top, left, bottom and right.
    """
    height, width = box.shape
    panels = len(maps) + 1
    across = math.ceil(panels / math.isqrt(max(1, panels * 3 // 4)))
    down = math.ceil(panels / across)
    inches = 2.4 if panels > 4 else 4.5
    aspect = min(max(height / width, 0.3), 2)
    size = across * (inches + 0.7), down * (inches * aspect + 0.4) + 0.4
    figure = Figure(size, layout="constrained")
    figure.suptitle(title)

    outline = None if inside is None else _outline(inside, box)
    for place, name in enumerate(["image", *maps]):
        axes = figure.add_subplot(down, across, place + 1, facecolor="0.9")
        axes.set_title(name, parse_math=False, fontsize=None if len(name) < 24 else "small")
        top, left, bottom, right = extent if place else box
        values, colours = (maps[name], None) if place else (image, "gray")
        drawn = axes.imshow(values, colours, extent=(left, right, bottom, top))
        if place:
            drawn.set_interpolation("nearest")
            axes.set(xticks=[], yticks=[])
        if outline is not None:
            axes.plot(*outline, color=_OUTLINE, linewidth=0.8)
        axes.set(xlim=(box.left, box.right), ylim=(box.bottom, box.top))
        figure.colorbar(drawn, axes.inset_axes((1.03, 0, 0.05, 1)))
    return figure


def _outline(inside: Bools, box: Box) -> tuple[Floats, Floats]:
    """The x and y of the pixel edges between inside and outside, with NaN after each."""
    framed = np.pad(inside, 1)
    level = np.argwhere(framed[1:, 1:-1] != framed[:-1, 1:-1])[:, None] + [
        (0, 0),
        (0, 1),
        (np.nan,) * 2,
    ]
    upright = np.argwhere(framed[1:-1, 1:] != framed[1:-1, :-1])[:, None] + [
        (0, 0),
        (1, 0),
        (np.nan,) * 2,
    ]
    points = np.concatenate([level, upright]).reshape(-1, 2) * np.divide(box.shape, inside.shape)
    return points[:, 1] + box.left, points[:, 0] + box.top
