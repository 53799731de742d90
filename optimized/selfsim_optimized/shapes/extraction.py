"""Step 1: thresholds from a histogram, and connected parts from runs."""

import numpy as np

from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.shapes.runs import as_bytes, find_runs, join_runs, split_runs
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.shapes import Bytes
from selfsim_spec.silhouettes import (
    CLEAR_MAJORITY,
    THRESHOLD_SLACK,
    TONE_CONTRAST,
    TONE_SIDE,
    Greys,
    Polarity,
    blank_picture,
    unclear_polarity,
)


def binarise(picture: Greys, polarity: Polarity) -> Bools:
    values, counts = _histogram(picture)
    if len(values) == 1:
        raise blank_picture()
    threshold = values[0 if len(values) == 2 else _otsu(values.astype(np.float64), counts)]
    rim = _rim(picture)
    if polarity == "auto":
        corners = [picture[y, x] > threshold for y in (0, -1) for x in (0, -1)].count(True)
        share = float(np.mean(rim > threshold))
        is_light = share < 1 / 2
        if 1 - CLEAR_MAJORITY < share < CLEAR_MAJORITY or corners == 4 * is_light:
            raise unclear_polarity(share, corners)
    else:
        is_light = polarity == "light"
    mask: Bools = picture > threshold if is_light else picture <= threshold
    if len(values) == 2:
        return mask

    background = float(np.partition(rim, len(rim) // 2)[len(rim) // 2])
    if (background > threshold) != is_light and 2 * np.count_nonzero(rim == background) > len(rim):
        least = TONE_CONTRAST * (float(values[-1]) - float(values[0]))
        could_be_tones = (abs(values - background) > least) & (2 * counts >= TONE_SIDE**2)
        if np.any(could_be_tones & ((values > threshold) != is_light)):
            contrast = np.abs(picture - background)
            mask |= contrast > _faintest_tone(contrast, mask, least) / 2
    return mask


def _histogram(picture: Greys) -> tuple[Greys, Ints]:
    """The distinct values in order, and how often each occurs."""
    if picture.dtype == np.uint8:
        low, high, at_low, at_high = _extremes(as_bytes(picture).ravel())
        if at_low + at_high == picture.size:
            return np.array([low, high], np.uint8), np.array([at_low, at_high])
    if picture.dtype.kind == "f":
        return np.unique(picture, return_counts=True)
    counts = np.bincount(picture.ravel())
    values = np.flatnonzero(counts)
    return values.astype(picture.dtype), counts[values]


@kernel
def _extremes(pixels: Bytes) -> tuple[int, int, int, int]:
    low, high = pixels[0], pixels[0]
    for i in range(len(pixels)):
        low, high = min(low, pixels[i]), max(high, pixels[i])
    at_low, at_high = np.int32(0), np.int32(0)
    for i in range(len(pixels)):
        at_low = np.int32(at_low + (pixels[i] == low))
        at_high = np.int32(at_high + (pixels[i] == high))
    return low, high, int(at_low), int(at_high)


def _otsu(values: Floats, counts: Ints) -> int:
    shares = counts / counts.sum()
    levels = (values - values[0]) / (values[-1] - values[0])
    moments = np.cumsum(shares * (levels - np.sum(shares * levels)))[:-1]
    below = np.cumsum(counts)[:-1]
    merit = moments**2 / (below * (counts.sum() - below))
    return int(np.flatnonzero(merit >= (1 - THRESHOLD_SLACK) * merit.max())[0])


def _rim(picture: Greys) -> Greys:
    if min(picture.shape) <= 2:
        return picture.ravel()
    return np.concatenate([picture[0], picture[-1], picture[1:-1, 0], picture[1:-1, -1]])


@kernel
def _faintest_tone(contrast: Floats, mask: Bools, least: float) -> float:
    """The least contrast above `least` that fills a square outside the mask, or infinity."""
    faintest = np.inf
    depth = np.zeros(contrast.shape[1], np.int64)  # rows of wide runs of one value, ending here
    for y in range(contrast.shape[0]):
        length = 0
        for x in range(contrast.shape[1]):
            value = contrast[y, x]
            if mask[y, x] or value <= least:
                length = 0
            else:
                length = length + 1 if length and value == contrast[y, x - 1] else 1
            if length < TONE_SIDE:
                depth[x] = 0
            else:
                depth[x] = depth[x] + 1 if depth[x] and value == contrast[y - 1, x] else 1
            if depth[x] >= TONE_SIDE:
                faintest = min(faintest, value)
    return faintest


def remove_specks(mask: Bools) -> Bools:
    runs = find_runs(mask)
    xs, first, _ = without_specks(*join_runs([runs]))
    if len(xs) == len(runs.xs):
        return mask
    changes = xs + mask.shape[1] * np.repeat(np.arange(len(mask)), np.diff(first))
    lengths = np.diff(changes, prepend=0, append=mask.size)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(mask.shape)


def count_parts(mask: Bools) -> int:
    return _count_parts(*find_runs(mask))


@inlined
def _root(parent: Ints, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@inlined
def _part_areas(xs: Ints, first: Ints) -> tuple[Ints, Ints, int]:
    """By union and find: the area of each run's part, each run's parent, and the largest speck."""
    count = len(xs) // 2
    parent, areas = np.empty(count, np.int64), np.empty(count, np.int64)
    for run in range(count):
        parent[run], areas[run] = run, xs[2 * run + 1] - xs[2 * run]
    for y in range(1, len(first) - 1):
        above, below = first[y - 1], first[y]
        while above < first[y] and below < first[y + 1]:
            if xs[above] <= xs[below + 1] and xs[below] <= xs[above + 1]:
                old, new = _root(parent, above // 2), _root(parent, below // 2)
                if old != new:
                    parent[new] = old
                    areas[old] += areas[new]
            if xs[above + 1] < xs[below + 1]:
                above += 2
            else:
                below += 2
    largest = 0
    for run in range(count):
        areas[run] = areas[_root(parent, run)]
        largest = max(largest, areas[run])
    return areas, parent, min(largest // 20, 2 + largest // 100)


@kernel
def _count_parts(xs: Ints, first: Ints) -> int:
    areas, parent, limit = _part_areas(xs, first)
    count = 0
    for run in range(len(areas)):
        count += parent[run] == run and areas[run] > limit
    return count


@kernel
def without_specks(xs: Ints, first: Ints, starts: Ints) -> tuple[Ints, Ints, Ints]:
    """Drop the runs of specks from joined runs, in place."""
    kept, kept_starts = 0, starts.copy()
    for shape in range(len(starts) - 1):
        own_xs, own_first = split_runs(xs, first, starts, shape)
        areas, _, limit = _part_areas(own_xs, own_first)
        begin, edge = kept, 0
        for y in range(1, len(own_first)):
            while edge < own_first[y]:
                if areas[edge // 2] > limit:
                    xs[kept] = own_xs[edge]
                    kept += 1
                edge += 1
            own_first[y] = kept - begin
        kept_starts[shape + 1, 0] = kept
    return xs[:kept], first, kept_starts
