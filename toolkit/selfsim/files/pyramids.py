"""The levels of a slide, and other smaller copies of an image."""

from collections.abc import Sequence

from selfsim.files.options import ReadOptions
from selfsim.files.raster import Spacing
from selfsim_spec.errors import ParameterError


def reduction(full: Sequence[int], small: Sequence[int]) -> tuple[float, float]:
    """How many rows and columns of an image one pixel of its smaller copy spans.

    A whole factor is taken as exact if rounding the sizes explains the difference.
    """
    factor = max(1, round(max(full[:2]) / max(small[:2])))
    if all(abs(full[axis] / factor - small[axis]) < 1 for axis in (0, 1)):
        return factor, factor
    return full[0] / small[0], full[1] / small[1]


def is_reduced(full: Sequence[int], small: Sequence[int]) -> bool:
    """Whether one size is the other scaled down, to within the rounding of each side."""
    gap = abs(full[0] * small[1] - full[1] * small[0])
    return small[0] < full[0] and small[1] < full[1] and gap < full[0] + full[1]


def chosen_level(
    levels: Sequence[tuple[int, int]], spacing: Spacing | None, options: ReadOptions
) -> int:
    """The level that was asked for, or else the smallest that is as fine as `options.spacing`."""
    if options.spacing and not spacing:
        raise ParameterError(
            "it does not state its pixel size, which --spacing needs. Give --pixel-size"
        )
    if options.level is not None and options.level >= len(levels):
        sizes = ", ".join(f"{at} ({size[1]} × {size[0]})" for at, size in enumerate(levels))
        raise ParameterError(f"it has no level {options.level}. Choose a --level from {sizes}")
    if options.level is not None or not (options.spacing and spacing):
        return options.level or 0
    largest = 1.001 * options.spacing / max(spacing)
    fine = [at for at, size in enumerate(levels) if max(reduction(levels[0], size)) <= largest]
    return max(fine, default=0)
