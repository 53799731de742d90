"""The picture of a feature map."""

import math
from collections.abc import Mapping

from matplotlib.figure import Figure

from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Floats

_SHOWN_PIXELS = 1024  # a larger image is thinned for its panel


def map_figure(image: Pixels, maps: Mapping[str, Floats], tile: int, step: int) -> Figure:
    """The image, and a panel a feature. Each value is drawn at its window's centre."""
    height, width = image.shape
    panels = len(maps) + 1
    across = math.ceil(panels / math.isqrt(max(1, panels * 3 // 4)))
    down = math.ceil(panels / across)
    inches = 2.4 if panels > 4 else 4.5
    aspect = min(max(height / width, 0.3), 2)
    size = across * (inches + 0.7), down * (inches * aspect + 0.4) + 0.4
    figure = Figure(size, layout="constrained")
    figure.suptitle(f"Windows of {tile} px, {step} px apart")

    thin = math.ceil(max(height, width) / _SHOWN_PIXELS)
    near, far = (tile - step) / 2, (tile + step) / 2
    centres = near, (width - tile) // step * step + far, (height - tile) // step * step + far, near
    for place, name in enumerate(["image", *maps]):
        axes = figure.add_subplot(down, across, place + 1, title=name, facecolor="0.9")
        if place:
            drawn = axes.imshow(maps[name], extent=centres, interpolation="nearest")
            axes.set(xticks=[], yticks=[], xlim=(0, width), ylim=(height, 0))
        else:
            drawn = axes.imshow(image[::thin, ::thin], "gray", extent=(0, width, height, 0))
        figure.colorbar(drawn, axes.inset_axes((1.03, 0, 0.05, 1)))
    return figure
