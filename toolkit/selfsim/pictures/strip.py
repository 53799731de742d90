"""A few images side by side."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from selfsim.pictures import canvas
from selfsim.pictures.canvas import Picture, Slide
from selfsim_spec.errors import ParameterError
from selfsim_spec.images import grey_image

_SIDE, _GAP = 2.6, 0.2  # inches


def image_strip(images: Mapping[str, ArrayLike]) -> Picture:
    """Grey images in a row, each under its title. All share one scale from black to white."""
    if not isinstance(images, Mapping) or not 1 <= len(images) <= 16:
        raise ParameterError("Give a dictionary of 1 to 16 titles, each with its image.")
    panels = {title: grey_image(image).pixels for title, image in images.items()}
    low, high = min(map(np.min, panels.values())), max(map(np.max, panels.values()))
    slide = Slide(canvas.blank(len(panels) * (_SIDE + _GAP) + _GAP, _SIDE + 0.6))
    for place, (title, pixels) in enumerate(panels.items()):
        spot = _GAP + place * (_SIDE + _GAP), 0.4, _SIDE
        slide.image(pixels, spot, canvas.plain(str(title), 32), vmin=low, vmax=high)
    return slide.picture
