"""Masks and label images that are made of pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import naming
from selfsim.files.geometry import AS_STORED, Geometry
from selfsim.files.masks.patches import (
    BLOCK,
    Drawing,
    Names,
    Patch,
    chosen_names,
    fitted,
    gathered,
    label_boxes,
    layer_patches,
    read_labels_of,
    resized,
)
from selfsim.files.masks.rules import check_labels, inside_rule
from selfsim.files.masks.slabs import Slab, check_space
from selfsim.files.pyramids import is_reduced, reduction
from selfsim.files.raster import Pixels, turned
from selfsim.files.reading import ImageFile
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.errors import ImageError, ParameterError


def image_drawing(mask: ImageFile, image: ImageFile, name: str, as_one: bool) -> Drawing:
    return _Placed(mask, image, name, as_one).drawing()


class _Placed:
    """A mask's layers on an image: by geometry if both have it, and otherwise by index."""

    def __init__(self, mask: ImageFile, image: ImageFile, name: str, as_one: bool) -> None:
        self.mask, self.image, self.name = mask, image, name
        self.stack, self.under = mask.full.stack, image.full.stack
        self.depth = self.stack.count // self.stack.times
        self.turn = 1
        with naming(mask.name):
            is_grey, shape = mask.full.sample.samples.shape[2] == 1, mask.full.shape(0)
        self.is_large = mask.full.by_box or (is_grey and math.prod(shape) > BLOCK**2)
        self._occupied: dict[tuple[int, int], list[Box]] = {}
        self.geometry = self._own_geometry()
        if self.geometry is None:
            self._check_pages()
            self.turn = self._exif_turn()
            self._scale(0)
            self.geometry = None if image.slicing == AS_STORED else image.geometry
        elif self.stack.times not in (1, self.under.times):
            raise ImageError(
                f"The image has {self.under.times} time point(s), and its mask {self.stack.times}."
            )
        self.as_one = as_one
        self.layers = self._layers(as_one)
        self._slab = lru_cache(len(self.layers))(self._slab_of)
        self._whole = lru_cache(len(self.layers))(self._whole_page)

    def drawing(self) -> Drawing:
        def is_empty() -> bool:
            return not any(
                (self.rule(part) if self.rule else part).any() for part in self._blocks()
            )

        if self.geometry:
            return Drawing(self._in_space, is_empty)
        is_direct = self.layers == {0: None} and self.is_large
        return Drawing(self._by_index, is_empty, self._read if is_direct else None)

    def _own_geometry(self) -> Geometry | None:
        ours, theirs = self.stack.geometry, self.image.geometry
        if not (ours and theirs and ours.placed and theirs.placed):
            return None
        check_space(self.image, [ours.frame], self.name)
        shape = self.mask.full.shape(0)
        sizes = (self.depth, shape), (len(theirs.origins), self.image.full.shape(0))
        if ours.is_default and sizes[0] == sizes[1]:  # it may have been saved without geometry
            gaps = np.linalg.norm(ours.corners(shape)[:, None] - theirs.corners(shape), axis=2)
            return ours if gaps.min(1).max() < 0.01 else None
        return ours

    def _check_pages(self) -> None:
        stored = self.under.count, *self.image.full.shape(0)
        is_reversed = (self.stack.count, *self.mask.full.shape(0))[::-1] == stored
        is_unsaid = stored[0] != stored[2] or not self.image.options.axes
        if is_reversed and is_unsaid and self.mask.path is None and self.image.geometry:
            raise ImageError(
                "The mask's array may have the axes (x, y, z), as nibabel gives them. Pass the "
                'mask\'s file, or a (slice, row, column) array, such as mask.T, with axes="ZYX".'
            )
        if self.stack.count not in (self.under.count, self.under.count // self.under.times):
            raise ImageError(
                f"The image has {self.under.count} page(s), and its mask has {self.stack.count}."
            )

    def _exif_turn(self) -> int:
        """Annotation tools differ in whether they turn a photograph, and a mask does not tell."""
        if self.mask.path is None or self.under.shape:
            return 1
        turn, drawn = self.image.full.sample.turn, self.image.options.mask_orientation
        if turn == 1 or self.mask.full.sample.turn != 1 or drawn == "shown":
            return 1
        shown = self.image.full.shape(0)
        if not drawn and self.mask.full.shape(0) == (shown[::-1] if turn > 4 else shown):
            raise ParameterError(
                f"The image is turned by its EXIF orientation, and {self.mask.name} is not. Say "
                "which pixels the mask was drawn on, with --mask-orientation stored or shown."
            )
        return turn if drawn else 1

    def _shape(self, page: int) -> tuple[int, int]:
        rows, columns = self.mask.full.shape(page)
        return (columns, rows) if self.turn > 4 else (rows, columns)

    def _scale(self, page: int) -> tuple[float, float]:
        """How many of the mask's rows and columns one of the image's spans."""
        ours, full = self._shape(page % self.stack.count), self.image.full.shape(page)
        if ours != full and not (self.image.is_slide and is_reduced(full, ours)):
            raise ImageError(
                f"The mask has the shape {ours} and the image {full}. They must be equal"
                + (", or in proportion." if self.image.is_slide else ".")
            )
        level, coarse = reduction(full, self.image.stored.shape(page)), reduction(full, ours)
        return level[0] / coarse[0], level[1] / coarse[1]

    def _parts(self, page: int, plane: int) -> Sequence[Box | None]:
        """A small page whole. A large one in boxes: those that hold anything, and one more."""
        if not self.is_large:
            return [None]
        if (page, plane) not in self._occupied:
            whole = Box.of_shape(self._shape(page))
            parts = list(whole.blocks(BLOCK // 2))
            if not self.stack.is_slide:  # it is stored row by row
                step = max(1, parts[0].size // whole.right)
                tops = range(0, whole.bottom, step)
                parts = [whole._replace(top=t, bottom=min(t + step, whole.bottom)) for t in tops]
            is_held = {part: bool(self._stored(page, plane, part).any()) for part in parts}
            blank = [part for part in parts if not is_held[part]]
            held = [part for part in parts if is_held[part]] + blank[:1]
            is_zero_inside = (self.image.options.threshold or 0) < 0
            self._occupied[page, plane] = parts if is_zero_inside else held
        return self._occupied[page, plane]

    def _blocks(self, only: int | None = None) -> Iterator[Pixels]:
        for page in range(self.stack.count):
            for plane in range(self.stack.planes) if only is None else [only]:
                yield from (self._stored(page, plane, box) for box in self._parts(page, plane))

    def _stored(self, page: int, plane: int, box: Box | None) -> Pixels:
        if self.turn != 1:
            values = turned(read_labels_of(self.mask, page, plane, None), self.turn)
            return values[box.slices] if box else values
        return read_labels_of(self.mask, page, plane, box)

    @cached_property
    def rule(self) -> Callable[[Pixels], Bools] | None:
        """Which values are inside. None keeps them as labels."""
        threshold = self.image.options.threshold
        if not self.as_one:
            if threshold is not None:
                raise ParameterError("--threshold is for a mask. Labels are taken as they are.")
            if not self.is_large:
                check_labels(self._blocks, self.name)
            return None
        if self.stack.segments:
            return None
        if threshold is None and not (self.mask.path and self.mask.path == self.image.path):
            return inside_rule(self._blocks, self.name, self.mask.full.sample.colour == "rgb")
        return lambda values: values != 0 if threshold is None else values > threshold

    def _layers(self, as_one: bool) -> dict[int, Names]:
        """Where values repeat from layer to layer, the regions are numbered from 1 instead."""
        planes = range(self.stack.planes)
        regions: list[tuple[int, int, str]] = list(self.stack.segments)
        if not regions:
            chosen_names([], self.image, self.name)
            if as_one or len(planes) == 1:
                return dict.fromkeys(planes)
            for plane in planes:
                values = {int(value) for part in self._blocks(plane) for value in np.unique(part)}
                regions += [(plane, value, "") for value in sorted(values - {0})]
        repeats = len({value for _, value, _ in regions}) < len(regions)
        layers: dict[int, dict[int, tuple[int, str | None]]] = {}
        for at in chosen_names([[name] for *_, name in regions], self.image, self.name):
            plane, value, name = regions[at]
            if plane in planes:
                layers.setdefault(plane, {})[value] = at + 1 if repeats else value, name or None
        return dict(layers)

    def _values(self, page: int, plane: int, box: Box | None) -> Pixels:
        """Labels, or which pixels are inside. A small page is worked out once."""
        if self.is_large:
            values = self._stored(page, plane, box)
            return self.rule(values) if self.rule else values
        values = self._whole(page, plane)
        return values[box.slices] if box else values

    def _whole_page(self, page: int, plane: int) -> Pixels:
        values = self._stored(page, plane, None)
        return self.rule(values) if self.rule else values

    def _in_space(self, page: int) -> Iterator[Patch]:
        assert self.geometry is not None
        time = self.image.position(page)[0] % (self.stack.count // len(self.geometry.origins))
        for plane, names in self.layers.items():
            if slab := self._slab(time, plane):
                yield from slab.patches(self.image, page, plane, names)

    def _slab_of(self, time: int, plane: int) -> Slab | None:
        assert self.geometry is not None
        steps, origins = self.geometry.steps, self.geometry.origins
        pages = range(time * len(origins), (time + 1) * len(origins))
        slices = (self._values(page, plane, None) for page in pages)
        return Slab.of(steps[:2], origins, slices, self._reach)

    @cached_property
    def _reach(self) -> float:
        ours, theirs = self.geometry, self.image.geometry
        assert ours is not None
        assert theirs is not None
        if (ours.flat or theirs.flat) and len(ours.origins) == len(theirs.origins) == 1:
            return np.inf
        normal = np.cross(*ours.steps[:2])
        gaps = np.array([ours.steps[2], *np.diff(ours.origins, axis=0)]) @ normal
        return float(abs(gaps).max() / np.linalg.norm(normal) / 2)

    def _by_index(self, page: int) -> Iterator[Patch]:
        ours, scale = page % self.stack.count, self._scale(page)
        for plane, names in self.layers.items():
            read, boxes = partial(self._values, ours, plane), self._boxes(ours, plane).items()
            patches = layer_patches(page, plane, read, boxes, names)
            yield from patches if scale == (1, 1) else self._scaled(patches, page, scale)

    def _read(self, page: int, plane: int, box: Box) -> Pixels:
        read, scale = partial(self._values, page % self.stack.count, plane), self._scale(page)
        return read(box) if scale == (1, 1) else gathered(read, partial(self._nearest, page), box)

    def _nearest(self, page: int, box: Box) -> tuple[Ints, Ints]:
        """The mask's rows and columns under the centres of the image's."""
        sizes = self._shape(page % self.stack.count)
        rows, columns = (
            ((np.arange(part.start, part.stop) + 0.5) * step).astype(np.int64).clip(max=size - 1)
            for part, step, size in zip(box.slices, self._scale(page), sizes, strict=True)
        )
        return rows, columns

    def _boxes(self, page: int, plane: int) -> dict[int, Box]:
        boxes: dict[int, Box] = {}
        for part in self._parts(page, plane):
            for value, box in label_boxes(self._values(page, plane, part)):
                found = box.moved(part.top, part.left) if part else box
                boxes[value] = Box.joining([boxes[value], found]) if value in boxes else found
        return boxes

    def _scaled(
        self, patches: Iterator[Patch], page: int, scale: tuple[float, float]
    ) -> Iterator[Patch]:
        """Patches on the image's pixels, each of which takes the mask pixel under its centre."""
        rows, columns = self._nearest(page, Box.of_shape(self.image.own_shape(page)))
        for patch in patches:
            top, bottom = np.searchsorted(rows, [patch.box.top, patch.box.bottom]).tolist()
            left, right = np.searchsorted(columns, [patch.box.left, patch.box.right]).tolist()
            new, box = resized(patch, partial(self._nearest, page)), Box(top, left, bottom, right)
            is_tight = max(scale) <= 1 and box.size
            yield replace(new, box=box) if is_tight else fitted(new, box, (len(rows), len(columns)))
