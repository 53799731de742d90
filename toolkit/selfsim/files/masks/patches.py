"""The parts of regions that lie on an image's pages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import naming
from selfsim.files.raster import Pixels
from selfsim.files.reading import ImageFile
from selfsim.files.resampling import Grid
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.errors import ImageError, ParameterError

BLOCK = 4096
"""Masks are read and drawn in squares of at most this side."""

Names: TypeAlias = dict[int, tuple[int, str | None]] | None
"""The label and name of each wanted value of a layer. With None, every value is its own label."""


@dataclass(frozen=True, eq=False, slots=True)
class Patch:
    """The part of one region that lies on one page."""

    page: int
    label: int | None
    """None for a mask, which has one region."""
    name: str | None
    box: Box
    """The least box around it. It may be a little wider if it has over 4,096² pixels."""
    draw: Callable[[Box], Bools]
    """Which pixels are inside, for a box within `box`."""
    layer: int = 0
    """Patches of one layer on one page never overlap."""
    labels: Callable[[Box], Pixels] | None = None
    """The labels of its whole layer in any box of the page, if they are stored that way."""

    def inside(self, box: Box | None = None) -> Bools:
        """Which pixels of any box are inside. By default the box is the patch's own."""
        box = self.box if box is None else Box(*box)
        shared = box.meet(self.box)
        if shared == box:
            return self.draw(box)
        inside = np.zeros(box.shape, bool)
        if shared:
            inside[shared.within(box)] = self.draw(shared)
        return inside


class Drawing(NamedTuple):
    """A mask on an image's own pixels, before any resampling."""

    on_page: Callable[[int], Iterable[Patch]]
    is_empty: Callable[[], bool]
    """Whether it has no region anywhere, on the image or off it."""
    read: Callable[[int, int, Box], Pixels] | None = None
    """A page's layer in a box, if it can be had without finding the patches."""


class Patches:
    """The patches of a mask or label image, in the order of their pages and then their labels."""

    def __init__(self, drawing: Drawing, image: ImageFile, name: str, as_one: bool) -> None:
        self._drawing, self._image, self._name, self._as_one = drawing, image, name, as_one
        self._layers = lru_cache(1)(self._layers_of)

    def __iter__(self) -> Iterator[Patch]:
        found = False
        for page in range(len(self._image)):
            for patch in self.on_page(page):
                found = True
                yield patch
        if found:
            return
        if self._drawing.is_empty():
            raise ImageError(f"{self._name} is empty. Mark the region with non-zero pixels.")
        raise ImageError(
            f"{self._name} misses the image: none of its pixels lies on one of the image's. "
            "Check that it was drawn on this image."
        )

    def on_page(self, page: int) -> list[Patch]:
        patches = (patch for layer in self._layers(page).values() for patch in layer.patches)
        return sorted(patches, key=lambda patch: patch.label or 0)

    def read(self, page: int, layer: int, box: Box) -> Pixels:
        """A layer's labels in a box of a page. A mask's are 1 or True. Outside they are 0."""
        box = Box(*box)
        if self._drawing.read:
            read, grid = partial(self._drawing.read, page, layer), self._image.grid(page)
            return whole_labels(gathered(read, grid.nearest, box) if grid else read(box))
        found = self._layers(page).get(layer)
        return found.read(box) if found else np.zeros(box.shape, bool)

    def _layers_of(self, page: int) -> dict[int, "_Layer"]:
        patches = list(self._drawing.on_page(page))
        if grid := self._image.grid(page):
            patches = [_on_grid(patch, grid) for patch in patches]
        if self._as_one:
            held = [patch for patch in patches if patch.box.size > 1 or patch.inside().any()]
            patches = [_joined(held)] if held else []
        layers = defaultdict(list)
        for patch in patches:
            layers[patch.layer].append(patch)
        return {number: _Layer(some) for number, some in layers.items()}


class _Layer:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches = patches
        self._boxes = np.array([patch.box for patch in patches]).T

    def read(self, box: Box) -> Pixels:
        first = self.patches[0]
        if first.label is None:
            return first.inside(box)
        if first.labels:
            return whole_labels(first.labels(box))
        labels = np.zeros(box.shape, np.int32)
        for patch, shared in self.meeting(box):
            labels[shared.within(box)][patch.draw(shared)] = patch.label or 1
        return labels

    def meeting(self, box: Box) -> Iterator[tuple[Patch, Box]]:
        """The patches whose boxes meet a box, with what they share of it."""
        tops, lefts, bottoms, rights = self._boxes
        meets = (
            (tops < box.bottom) & (bottoms > box.top) & (lefts < box.right) & (rights > box.left)
        )
        for patch in (self.patches[at] for at in np.flatnonzero(meets).tolist()):
            if shared := patch.box.meet(box):
                yield patch, shared


def whole_labels(labels: Pixels) -> Pixels:
    return labels.astype(np.int64) if labels.dtype.kind == "f" else labels


def fitted(patch: Patch, box: Box, page: tuple[int, int]) -> Patch:
    """The patch in its least box within `box`, which may be empty or overhang the page.

    A region that is too small to hold any pixel's centre keeps a box of one pixel, and so its row.
    """
    top, left = (min(max(at, 0), size - 1) for at, size in zip(box[:2], page, strict=True))
    shared = box.meet(Box.of_shape(page))
    if shared and shared.size > BLOCK**2:
        return replace(patch, box=shared)
    held = shared and Box.around(patch.draw(shared))
    return replace(patch, box=(held or Box(0, 0, 1, 1)).moved(top, left))


def resized(patch: Patch, nearest: Callable[[Box], tuple[Ints, Ints]]) -> Patch:
    """A patch drawn on other pixels. `nearest` gives the old rows and columns of a new box."""
    labels = patch.labels and partial(gathered, patch.labels, nearest)
    return replace(patch, draw=partial(gathered, patch.inside, nearest), labels=labels)


def gathered(
    read: Callable[[Box], Pixels], nearest: Callable[[Box], tuple[Ints, Ints]], box: Box
) -> Pixels:
    """The old pixels are read in bounded boxes, however many lie between those that are kept."""
    rows, columns = nearest(box)
    span = max((at[-1] - at[0] + 1) / len(at) for at in (rows, columns))
    result = None
    for block in Box.of_shape(box.shape).blocks(max(1, int(BLOCK / max(span, 1)))):
        down, across = rows[block.slices[0]], columns[block.slices[1]]
        old = Box(int(down[0]), int(across[0]), int(down[-1]) + 1, int(across[-1]) + 1)
        values = read(old)
        if values.any():
            values = values[down - old.top].take(across - old.left, 1)
        else:
            values = np.zeros(block.shape, values.dtype)
        if block.shape == box.shape:
            return values
        result = np.empty(box.shape, values.dtype) if result is None else result
        result[block.slices] = values
    assert result is not None
    return result


def layer_patches(
    page: int,
    layer: int,
    read: Callable[[Box], Pixels],
    boxes: Iterable[tuple[int, Box]],
    names: Names,
) -> Iterator[Patch]:
    """The patches of a layer of stored values, given the box around each value."""
    for value, box in boxes:
        draw = partial(_equal, read, value)
        if names is None:
            yield Patch(page, value, None, box, draw, layer, read)
        elif value in names:
            yield Patch(page, *names[value], box, draw, layer)


def _equal(read: Callable[[Box], Pixels], value: int, box: Box) -> Bools:
    equal: Bools = read(box) == value
    return equal


def label_boxes(values: Pixels) -> Iterator[tuple[int, Box]]:
    """Each non-zero value with the least box around it."""
    whole = Box.around(values)
    if whole is None:
        return
    values = values[whole.slices]
    top = values.max()
    boxes: Sequence[tuple[slice, ...]]
    if values.dtype == bool or np.count_nonzero(values == top) == np.count_nonzero(values):
        present, boxes = [top], [Box.of_shape(values.shape).slices]
    else:
        from scipy.ndimage import find_objects

        if values.dtype.kind != "f" and values.min() >= 0 and top < 1 << 16:
            present, boxes = list(range(1, int(top) + 1)), find_objects(values)
        else:
            present = list(np.unique(values))
            boxes = find_objects(np.searchsorted(present, values) + 1)
    for value, box in zip(present, boxes, strict=True):
        if value % 1:
            raise ImageError("Labels must be whole numbers. Use a soft image as a mask instead.")
        if value and box:
            found = Box(box[0].start, box[1].start, box[0].stop, box[1].stop)
            yield int(value), found.moved(whole.top, whole.left)


def chosen_names(names: Sequence[Iterable[str]], image: ImageFile, file: object) -> list[int]:
    """The positions of the regions that `roi` asks for. A region may have several names."""
    known = [[name for name in some if name] for some in names]
    chosen: set[int] = set()
    for wanted in image.options.roi or ():
        found = [at for at, some in enumerate(known) if wanted in some] or [
            at for at, some in enumerate(known) if _loosely(wanted) in map(_loosely, some)
        ]
        if not found:
            listed = listing(name for some in known for name in some)
            remedy = f"Give --roi one of {listed}" if listed else "It names none: leave out --roi"
            raise ParameterError(f"{file} has no region called {wanted}. {remedy}.")
        chosen.update(found)
    return sorted(chosen) if image.options.roi else list(range(len(known)))


def check_one_kind(names: Sequence[str], image: ImageFile, file: object) -> None:
    """The union of a tumour and the whole body is nobody's mask, unless they ask for it."""
    if len(set(names)) > 1 and not image.options.roi:
        raise ParameterError(
            f"{file} has several regions: {listing(names)}. "
            "Choose with --roi, or pass it with --labels to measure each."
        )


def listing(values: Iterable[object]) -> str:
    distinct = [str(value) or "(unnamed)" for value in dict.fromkeys(values)]
    return ", ".join(distinct[:40]) + (", …" if len(distinct) > 40 else "")


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _on_grid(patch: Patch, grid: Grid) -> Patch:
    return fitted(resized(patch, grid.nearest), grid.covering(patch.box), grid.shape)


def _joined(patches: Sequence[Patch]) -> Patch:
    if len(patches) == 1:
        return replace(patches[0], label=None, layer=0, labels=None)
    layer, names = _Layer(patches), {patch.name for patch in patches}

    def draw(box: Box) -> Bools:
        inside = np.zeros(box.shape, bool)
        for patch, shared in layer.meeting(box):
            inside[shared.within(box)] |= patch.draw(shared)
        return inside

    name = names.pop() if len(names) == 1 else None
    return Patch(patches[0].page, None, name, Box.joining(p.box for p in patches), draw)


def read_labels_of(mask: ImageFile, page: int, plane: int, box: Box | None) -> Pixels:
    """A mask file's stored values."""
    with naming(mask.name):
        return mask.full.labels(page, plane, box).pixels
