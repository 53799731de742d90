"""Regions, cut into windows of bounded size. Only a window's pixels are ever read.

A *part* is what a region has on one page. Small parts that lie near each other share a window. A
large part is cut into *cores*, and each is read with a margin for the tiles that reach into it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim.files import Box, ImageFile, Patches
from selfsim.files.raster import Pixels
from selfsim.textures.options import TextureOptions
from selfsim.textures.tiling import check_fit
from selfsim_spec.arrays import Ints
from selfsim_spec.images import grey_image

CORE = 1024
"""The side of a core, and the longest side of a part that is not cut."""


class Part(NamedTuple):
    page: int
    layer: int
    label: int | None
    name: str | None
    box: Box
    anchor: tuple[int, int] | None
    """For a large part, a corner of the cores, which it shares with the others on its page."""


class Window(NamedTuple):
    channels: Sequence[Pixels]
    labels: NDArray[np.int32] | None
    """0 outside, and n on the nth of `parts`. None if the parts fill their boxes."""
    parts: Ints
    box: Box
    """Where it lies on its page."""
    core: Box
    """The pixels that are its own, within the window."""
    facts: tuple[Any, ...] = ()
    """Its page's pixel type and two spacings."""


class Group(NamedTuple):
    """Regions that are measured together. Each gives one row."""

    regions: Ints
    """The region of each part, ascending from 0."""
    boxes: Ints
    """(parts, 4): where each lies on its page, before invalid pixels are left out."""
    windows: Sequence[Callable[[], Window | None]]
    """Each reads a window, or finds it empty."""
    area: int
    """About how many pixels the windows hold."""
    may_lack_data: bool
    is_page: bool = False
    """Whether it is a whole page, which unlike a region must hold a tile."""


def parts_of(patches: Patches) -> list[Part]:
    """Every part of a mask or label image."""
    found = list(patches)
    large = defaultdict(list)
    for patch in found:
        if max(patch.box.shape) > CORE:
            large[patch.page, patch.layer].append(patch.box)
    anchors = {place: Box.joining(boxes)[:2] for place, boxes in large.items()}
    return [
        Part(
            *(patch.page, patch.layer, patch.label, patch.name, patch.box),
            anchors[patch.page, patch.layer] if large and max(patch.box.shape) > CORE else None,
        )
        for patch in found
    ]


def whole_page(image: ImageFile, page: int, options: TextureOptions) -> Group:
    """A page as one region."""
    box = Box.of_shape(image.shape(page))
    check_fit(box.shape, options.tiles[-1])
    return group_of(image, None, [[Part(page, 0, None, None, box, (0, 0))]], options)


def group_of(
    image: ImageFile,
    patches: Patches | None,
    regions: Sequence[Sequence[Part]],
    options: TextureOptions,
) -> Group:
    """These regions of an image, which must stay open while they are measured."""
    parts = [part for region in regions for part in region]
    read = partial(_read, image, patches, parts, options)
    plans = sorted(_plans(parts, options.tiles[0]), key=lambda plan: parts[plan[0][0]].page)
    return Group(
        np.arange(len(regions)).repeat([len(region) for region in regions]),
        np.array([part.box for part in parts]),
        [partial(read, *plan) for plan in plans],
        sum(box.size for _, box, _ in plans),
        image.may_lack_data,
        is_page=patches is None,
    )


def _plans(parts: Sequence[Part], tile: int) -> Iterator[tuple[list[int], Box, Box]]:
    """Each window's parts, its box and its core."""
    near, large = defaultdict(list), defaultdict(list)
    for number, (page, layer, _, _, box, anchor) in enumerate(parts):
        if anchor is None:
            near[page, layer, box.top // CORE, box.left // CORE].append(number)
        else:
            large[page, layer, anchor].append(number)

    def around(numbers: Iterable[int]) -> Box:
        return Box.joining(parts[number].box for number in numbers)

    for _, numbers in sorted(near.items()):
        yield numbers, (box := around(numbers)), box
    for (_, _, anchor), numbers in large.items():
        for block in Box(*anchor, *around(numbers)[2:]).blocks(max(CORE, tile)):
            if present := [number for number in numbers if parts[number].box.meet(block)]:
                limits, (top, left, bottom, right) = around(present), block
                reach = Box(top - tile + 1, left - tile + 1, bottom + tile - 1, right + tile - 1)
                yield present, reach.meet(limits) or limits, block.meet(limits) or limits


def _read(
    image: ImageFile,
    patches: Patches | None,
    parts: Sequence[Part],
    options: TextureOptions,
    numbers: list[int],
    box: Box,
    core: Box,
) -> Window | None:
    first, labels = parts[numbers[0]], None
    if patches is not None:
        wanted = [1 if parts[n].label is None else parts[n].label for n in numbers]
        stored = patches.read(first.page, first.layer, box)
        if first.anchor is not None and not stored.any():
            return None
        labels = _renumbered(stored, np.array(wanted))
        if len(numbers) == 1 and labels.all():
            labels = None
        elif first.anchor is not None:  # a large part may have little in this window, or nothing
            held = Box.around(labels)
            if held is None or not labels[core.within(box)].any():
                return None
            labels, box = np.ascontiguousarray(labels[held.slices]), held.moved(*box[:2])
            core = core.meet(box) or core
    pages = [image.page(first.page, channel, box) for channel in options.channels]
    for page in pages:
        if page.valid is not None and not page.valid.all():
            labels = (page.valid if labels is None else labels * page.valid).astype(np.int32, "C")
    for page in pages:
        check_values(page.pixels, labels)
    facts = pages[0].pixel_type, *(pages[0].spacing or (None, None))
    own = core.moved(-box.top, -box.left)
    return Window([page.pixels for page in pages], labels, np.array(numbers), box, own, facts)


def check_values(pixels: Pixels, labels: NDArray[np.int32] | None) -> None:
    """Refuse grey values inside that are not finite, or are beyond float64 arithmetic."""
    if pixels.dtype.kind == "f" or pixels.itemsize == 8:
        values = pixels if labels is None else pixels[labels != 0]
        if values.size:
            grey_image([[values.min(), values.max()]])


def _renumbered(stored: Pixels, wanted: Ints) -> NDArray[np.int32]:
    """n where the nth wanted label lies, and 0 elsewhere. Each run of a label is looked up once."""
    if len(wanted) == 1:
        return np.asarray(stored == wanted[0]).astype(np.int32, "C")
    flat, order = stored.ravel(), wanted.argsort()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    nearest = order[wanted[order].searchsorted(flat[starts]).clip(max=len(wanted) - 1)]
    numbers = np.where(wanted[nearest] == flat[starts], nearest + 1, 0).astype(np.int32)
    return numbers.repeat(np.diff(starts, append=len(flat))).reshape(stored.shape)
