"""What a picture holds besides its object: frames, hot pixels, scale bars (readings 46 to 49)."""

from typing import TypeAlias

import numpy as np
from scipy import ndimage

from selfsim_reference.extensions.objects import parts
from selfsim_reference.geometry import border
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.errors import ImageError
from selfsim_spec.shapes import ShapeTwin
from selfsim_spec.silhouettes import Greys, Polarity

Window: TypeAlias = tuple[slice, slice]

_HOT_PIXELS = 9
"""The largest cluster that is taken for a flaw of the sensor."""
_FAR = 0.35
"""A part that is further than this share of the object's size from it may be something else."""


def inside_frame(greys: Greys, depths: tuple[int, ...], polarity: Polarity) -> Window:
    """The picture less any line along its edges that is thinner than one of `depths`."""
    for depth in depths:
        if min(greys.shape) > 4 * depth and (window := _framed(greys, depth, polarity)):
            return window
    return slice(0, greys.shape[0]), slice(0, greys.shape[1])


def _framed(greys: Greys, depth: int, polarity: Polarity) -> Window | None:
    inner = greys[depth:-depth, depth:-depth]
    ring = inner[border(inner.shape)].astype(np.float64)
    paper = np.median(ring)
    sides = [view[: depth + 1] - paper for view in (greys, greys[::-1], greys.T, greys.T[::-1])]
    lines = [np.sort(side[0])[[len(side[0]) // 3, -1 - len(side[0]) // 3]] for side in sides]
    tone = max(np.ravel(lines), key=abs)  # a third of some side is at least this far from the paper
    limit = abs(tone) / 3
    if np.mean(abs(ring - paper) < limit) < 0.85 or polarity == ("light" if tone < 0 else "dark"):
        return None

    cuts = []
    for side in sides:
        widths = np.cumprod(abs(side) > limit, axis=0).sum(axis=0)
        widths = widths[widths <= depth]  # the others run into the object, or along another edge
        cuts.append(int(widths.max()) + 1 if np.count_nonzero(widths) > side.shape[1] / 4 else 0)
    window = slice(cuts[0], greys.shape[0] - cuts[1]), slice(cuts[2], greys.shape[1] - cuts[3])
    contrast = greys[window] - paper
    rest = abs(contrast) > limit
    if not any(cuts):
        return None
    if rest.sum() <= _HOT_PIXELS:  # a pale object, or none, in which case the "frame" is the margin
        return window if (abs(contrast) > max(limit / 3, 6 * ring.std())).mean() > 0.005 else None
    if abs(np.median(contrast[rest]) / tone - 1) > 0.04:  # so the rest is not part of the line
        return window
    may_be_margin = polarity == "auto" and np.count_nonzero(cuts) > 2
    if rest[border(rest.shape)].any():
        is_slight = 3 * ((abs(greys - paper) > limit).sum() - rest.sum()) < rest.sum()
        return window if is_slight and not may_be_margin else None
    if may_be_margin:
        own, other = ("dark", "light") if tone < 0 else ("light", "dark")
        raise ImageError(
            f"This may be a {own} object inside a frame, or a {other} plate with a hole in it. "
            f"State its polarity, '{own}' or '{other}'."
        )
    return window


def without_outliers(greys: Greys, twin: ShapeTwin) -> Greys:
    """Clip hot pixels, or a bright scale bar, that the threshold would take for the object."""
    for _ in range(8):
        few = twin.binarise(greys, "light")
        few = few if few.mean() < 1 / 2 else ~few
        if few.mean() > 0.03:
            break
        numbers = parts(few)
        areas = np.bincount(numbers[few])
        is_hot = areas.max() <= _HOT_PIXELS
        rest = greys[~(few if is_hot else ndimage.binary_dilation(few, iterations=2))]
        if not rest.size or rest.min() == rest.max():
            break
        if not is_hot and not (
            _bar_length(numbers == areas.argmax()) >= 7 and _has_two_tones(rest, twin)
        ):
            break
        greys = greys.clip(rest.min(), rest.max())
    return greys


def _has_two_tones(values: Greys, twin: ShapeTwin) -> bool:
    """Whether a threshold explains more of their variance than it can of noise or of a slope."""
    light = twin.binarise(values[None], "light")[0]
    within = sum(side.sum() * values[side].var() for side in (light, ~light))
    return bool(within < 0.2 * values.size * values.var())


def check_not_cropped(mask: Bools) -> None:
    """Refuse a picture whose object may be only the gaps of one that fills it to the edges."""
    rim, numbers = border(mask.shape), parts(mask)
    other = ndimage.label(~mask)[0]
    whole = other == np.bincount(other[other > 0], minlength=1).argmax()
    if not all(side.any() for side in (whole[0], whole[-1], whole[:, 0], whole[:, -1])):
        return
    if (~mask & ~whole)[rim].any():
        return
    main, boxes = numbers == np.bincount(numbers[mask]).argmax(), ndimage.find_objects(numbers)
    touching = np.unique(numbers[rim & mask])
    if not main[rim].any() and all(_bar_length(numbers[boxes[n - 1]] == n) for n in touching):
        return  # a scale bar, or a stretch of the scanner's edge
    largest = _cropped(main)
    contact = mask[rim].sum() / sum(2 * (axis.stop - axis.start) for box in boxes for axis in box)
    if largest.mean() >= 0.9 or (contact >= 0.05 and largest.size < 0.8 * mask.size):
        raise ImageError(
            "Both the light and the dark part reach the border, so the object could be either. "
            "State its polarity, 'light' or 'dark', or leave a margin around it."
        )


def largest_part(mask: Bools) -> Bools:
    """The largest part, with whatever lies in its holes."""
    numbers = parts(mask)
    return np.asarray(
        mask & ndimage.binary_fill_holes(numbers == np.bincount(numbers[mask]).argmax())
    )


def without_bystanders(mask: Bools, greys: Greys) -> Bools:
    """Drop a scale bar with its lettering. Refuse other parts that may not belong to the object."""
    from scipy.spatial import KDTree

    main = largest_part(mask)
    numbers = parts(mask & ~main)
    boxes = ndimage.find_objects(numbers)
    if not boxes:
        return mask
    own = ndimage.find_objects(main.view(np.uint8))[0]
    size = max(main[own].shape)
    edge = KDTree(np.argwhere(main & ~ndimage.binary_erosion(main)))
    pieces = [numbers[box] == number for number, box in enumerate(boxes, 1)]
    points = [
        np.argwhere(p) + [axis.start for axis in b] for p, b in zip(pieces, boxes, strict=True)
    ]
    gaps = np.array([np.min(edge.query(p[:: 1 + len(p) // 500])[0]) / size for p in points])

    lengths = np.array(list(map(_bar_length, pieces)))
    is_small = np.array([len(p) < main.sum() / 2 for p in points]) & (_bar_length(main) < 4)
    is_bar = is_small & np.where(gaps > _FAR, lengths >= 4, (lengths >= 7) & (gaps > 0.04))
    keep = ~is_bar
    for bar in np.flatnonzero(is_bar):
        offsets = abs(points[bar].mean(axis=0) - [(axis.start + axis.stop) / 2 for axis in own])
        if gaps[bar] < 0.2 and offsets[np.argmax(pieces[bar].shape)] < 0.1 * size:
            raise _several("a bar just beside the object, which may be a scale bar or a part of it")
        along = KDTree(points[bar])
        keep &= [along.query(p[0])[0] / size >= gap for p, gap in zip(points, gaps, strict=True)]

    is_another = (gaps > _FAR) & (lengths < 4) & [len(p) > main.sum() / 4 for p in points]
    if (keep & is_another).any():
        raise _several("separate things in it")
    if np.count_nonzero((greys != greys.min()) & (greys != greys.max())):  # not a finished mask
        tone, paper = np.median(greys[main]), np.median(greys[~mask])
        tones = ndimage.median(greys, numbers, np.arange(1, len(boxes) + 1))
        is_apart = [
            any(a.stop <= b.start or b.stop <= a.start for a, b in zip(own, box, strict=True))
            for box in boxes
        ]
        is_foreign = is_apart & (abs(tones - tone) > abs(tone - paper) / 4) & (gaps > 0.04)
        is_by_a_ruler = (_bar_length(main) >= 12) & (
            np.array([max(p.shape) for p in pieces]) > size / 5
        )
        if (keep & ((gaps > _FAR) | is_foreign | is_by_a_ruler)).any():
            raise _several("separate things in it")
    return np.asarray(main | np.append(False, keep)[numbers])


def _several(what: str) -> ImageError:
    return ImageError(
        f"The picture has {what}. Say which parts make the shape, with --parts largest or "
        "--parts all, or query each on its own with --objects."
    )


def _cropped(mask: Bools) -> Bools:
    return mask[ndimage.find_objects(mask.view(np.uint8))[0]]


def _bar_length(mask: Bools) -> float:
    """A level or upright bar's length over its thickness, not counting ticks. Otherwise 0."""
    box = _cropped(mask)
    box = box if box.shape[1] >= box.shape[0] else box.T
    lines = np.count_nonzero(box.mean(axis=1) >= 0.95)
    is_bar = lines and box.shape[1] >= 4 * len(box) and lines * box.shape[1] >= box.sum() / 2
    return box.shape[1] / lines if is_bar else 0.0


def label_objects(values: Greys) -> Ints | None:
    """Each object of a label image, numbered from 1, or None if the picture is not one."""
    kinds, numbers, areas = np.unique(values, return_inverse=True, return_counts=True)
    numbers = numbers.reshape(values.shape)
    has_background = kinds[0] == 0 or (numbers[border(values.shape)] == 0).mean() > 1 / 2
    if len(kinds) < 3 or (kinds % 1).any():
        return None
    padded = np.pad(numbers, 1, constant_values=-1)
    across = (padded[1:-1, :-2] == numbers) | (padded[1:-1, 2:] == numbers)
    down = (padded[:-2, 1:-1] == numbers) | (padded[2:, 1:-1] == numbers)
    is_solid = np.bincount(numbers[across & down], minlength=len(kinds)) >= 0.7 * areas
    if is_solid[1:].mean() < 0.75 or areas[int(has_background) :].max() > values.size / 2:
        return None

    numbers = numbers + (not has_background)
    boxes = ndimage.find_objects(numbers)
    pieces = [parts(numbers[box] == number) for number, box in enumerate(boxes, 1)]
    fills = [np.mean(piece > 0) for piece in pieces]
    if len(boxes) > 8 and np.median(fills) < 0.25:  # the bands of a smooth picture
        return None
    if 2 * sum(piece.max() == 1 for piece in pieces) > len(pieces):
        return numbers
    objects, count = np.zeros_like(numbers), 0  # the values are classes, each with many objects
    for box, piece in zip(boxes, pieces, strict=True):
        objects[box] += np.where(piece, piece + count, 0)
        count += piece.max()
    return objects
