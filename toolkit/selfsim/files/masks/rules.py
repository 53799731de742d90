"""Which pixels of a mask are inside, judged from all of its values."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from selfsim.files.masks.patches import listing
from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import ImageError

Blocks: TypeAlias = Callable[[], Iterator[Pixels]]
"""Goes through all of a mask's values, in 2-D parts."""

_WHITES = (255, 65535)
_MANY_VALUES = 16


class Survey(NamedTuple):
    values: Pixels
    """The distinct values. It stops collecting them at a few dozen."""
    low: float
    high: float
    has_zero: bool
    has_fractions: bool


def inside_rule(blocks: Blocks, name: str, is_colour: bool) -> Callable[[Pixels], Bools]:
    """Non-zero for an ordinary mask, the upper half for a soft one, and otherwise a refusal."""
    found = _survey(blocks, name)
    if len(found.values) - found.has_zero <= 1 and (found.has_zero or not found.has_fractions):
        return lambda values: values != 0
    if found.has_fractions and found.low >= 0 and found.high <= 1:
        return lambda values: values >= 0.5
    if white := _blurred_white(blocks, found):
        return lambda values: values > white / 2
    if found.has_fractions or (len(found.values) > _MANY_VALUES and _flat_share(blocks) < 0.25):
        raise ImageError(
            f"{name} has soft values from {found.low:g} to {found.high:g}. "
            "Say above which value a pixel is inside, with --threshold."
        )
    if not found.has_zero:
        shown = (f"{v} (#{v:06X})" if is_colour else v for v in map(int, found.values))
        raise ImageError(
            f"{name} has no 0 to mark its background, only {listing(shown)}. "
            "Pass it with --labels, and choose the region with --label."
        )
    return lambda values: values != 0


def check_labels(blocks: Blocks, name: str) -> None:
    found = _survey(blocks, name)
    if found.has_fractions:
        raise ImageError("Labels must be whole numbers. Threshold the image, and use it as a mask.")
    if len(found.values) > 3 and _blurred_white(blocks, found):
        raise ImageError(f"{name} is a blurred mask, and has no labels. Pass it with --mask.")


def _survey(blocks: Blocks, name: str) -> Survey:
    seen: set[float] = set()
    has_fractions = False
    for values in blocks():
        low, high = values.min().item(), values.max().item()
        if not np.isfinite([low, high]).all():
            raise ImageError(f"{name} holds NaN or infinite values. Make it 0 outside the region.")
        seen |= {low, high}
        if low != high and ((values != low) & (values != high)).any():
            is_enough = len(seen) > 4 * _MANY_VALUES
            seen |= set() if is_enough else set(np.unique(values)[: 4 * _MANY_VALUES].tolist())
            seen |= {0} if low < 0 and not values.all() else set()
        has_fractions |= values.dtype.kind == "f" and bool((values % 1).any())
    return Survey(np.array(sorted(seen)), min(seen), max(seen), 0 in seen, has_fractions)


def _blurred_white(blocks: Blocks, found: Survey) -> float | None:
    """The bright value of a two-valued mask that compression or smoothing has frayed.

    Most of its bright pixels are nearly that value, and its dim ones form no flat patches as labels
    do. Strong compression leaves flat patches too, but also many values just below white.
    """
    white = next((white for white in _WHITES if 0.94 * white <= found.high <= white), found.high)
    if white < 4 * _MANY_VALUES or not 0 <= found.low < 0.06 * white or len(found.values) < 4:
        return None
    bright, nearly_white, levels = 0, 0, set[float]()
    for values in blocks():
        upper = values[values > white / 2]
        bright, nearly_white = bright + len(upper), nearly_white + int((upper > 0.9 * white).sum())
        levels.update(np.unique(upper)[: 2 * _MANY_VALUES].tolist())
    if 2 * nearly_white <= bright:
        return None
    is_compressed = white in _WHITES and len(levels) > _MANY_VALUES
    return white if is_compressed or _flat_share(blocks, white / 2) < 0.5 else None


def _flat_share(blocks: Blocks, below: float = np.inf) -> float:
    """The share of the non-zero pixels that equal their neighbours to the right and below."""
    marked = flat = 0
    for values in blocks():
        here = values[:-1, :-1]
        counted = (here != 0) & (here < below)
        marked += int(counted.sum())
        flat += int((counted & (here == values[1:, :-1]) & (here == values[:-1, 1:])).sum())
    return flat / marked if marked else 1
