"""An image, whatever it came from: pages with named axes, a place in space, and valid pixels."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim.files.boxes import Box
from selfsim.files.channels import Channel, checked_channel
from selfsim.files.failures import Watch, naming
from selfsim.files.geometry import AS_STORED, canonical_slicing
from selfsim.files.grey import pixel_type
from selfsim.files.opening import open_file
from selfsim.files.options import ReadOptions
from selfsim.files.pyramids import chosen_level, reduction
from selfsim.files.raster import MAX_PIXELS, Pixels, Spacing, check_size, check_volume
from selfsim.files.readers.arrays import stack_in_memory
from selfsim.files.resampling import Axis, Grid
from selfsim.files.stack import Stack, check_last_axis
from selfsim.files.stored import Page, StoredPages
from selfsim.files.writing import StrPath
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ImageError, LimitError, ParameterError

ImageLike: TypeAlias = StrPath | ArrayLike
"""A file, a folder of DICOM slices, an array, a masked array or a Pillow image."""

_Read: TypeAlias = Callable[[int, Box | None], Page]

_DEFAULTS = ReadOptions()
_COLOURS_OR_PAGES = (
    "its 3 or 4 planes may be colours, channels or pages. Say which with --axes: "
    "SYX for colours, CYX for channels or ZYX for pages"
)


class ImageFile:
    """An open image, whose pixels are decoded on demand. Use it in a `with` block.

    With `canonical`, a volume is turned to one orientation and sliced in its finest plane.
    `channel_chosen` says that a channel will be asked for, so that unnamed planes are channels.
    """

    def __init__(
        self,
        path: ImageLike,
        options: ReadOptions | None = None,
        *,
        canonical: bool = False,
        channel_chosen: bool = False,
    ) -> None:
        if not isinstance(options, ReadOptions | None):
            raise ParameterError(f"options must be ReadOptions, not {type(options).__name__}.")
        self.options = options or _DEFAULTS
        self.path = Path(path) if isinstance(path, str | os.PathLike) else None
        self.name = "the array" if self.path is None else str(self.path)
        self._resources, self._watch = ExitStack(), Watch()
        self._lock = threading.Lock()
        self._volumes: dict[tuple[int, object], Page] = {}
        in_memory = stack_in_memory(path, self.options.axes) if self.path is None else None
        try:
            with naming(self.name):
                self._start(in_memory or self._open(), canonical, channel_chosen)
        except BaseException:
            self._resources.close()
            raise

    def _open(self) -> Stack:
        assert self.path is not None
        self._watch.add([self.path] if self.path.is_file() else [])
        stack = self._resources.enter_context(open_file(self.path, self.options.axes))
        self._watch.add(stack.files)
        return stack

    def _start(self, stack: Stack, canonical: bool, channel_chosen: bool) -> None:
        self._in_doubt = stack.in_doubt and not channel_chosen
        self.full = self.stored = StoredPages(stack, self._watch)
        if stack.as_pages and self._in_doubt and self.full.sample.samples.itemsize > 1:
            self.take_pages(stack.as_pages)
        stack = self.full.stack
        if canonical:  # stored pages are given as they are
            check_last_axis(stack.unnamed)
        self.slicing, self.geometry = AS_STORED, stack.geometry
        self._depth = stack.count // stack.times
        if canonical and self.geometry:
            self.slicing = canonical_slicing(self.geometry, self._stored_sizes)
            self._depth = self._stored_sizes[self.slicing.axes[2]]
        self.level = 0
        if self.options.level or self.options.spacing:
            self.level = chosen_level(self.levels, self._own_spacing(), self.options)
        if self.level:
            self.stored = StoredPages(stack.levels[self.level - 1], self._watch)

    def __enter__(self) -> "ImageFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __len__(self) -> int:
        return self.stored.stack.times * self._depth

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that its pixels are read from."""
        return tuple(self._watch.versions)

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis: "time", "z", "channel", "y" and "x"."""
        lengths = self.stored.stack.times, self._depth, len(self.channels), *self.shape()
        return dict(zip(("time", "z", "channel", "y", "x"), lengths, strict=True))

    @property
    def channels(self) -> tuple[str, ...]:
        """Each channel's name, or else its number."""
        with naming(self.name):
            return self.stored.channels(self.stored.sample)[0]

    @property
    def needs_channel(self) -> bool:
        """Whether it has several channels that are not colours."""
        with naming(self.name):
            return not self.stored.channels(self.stored.sample)[1]

    @property
    def pixel_type(self) -> str:
        with naming(self.name):
            return pixel_type(self.stored.sample)

    @property
    def may_lack_data(self) -> bool:
        """False if every pixel is sure to be valid."""
        with naming(self.name):
            first = self.stored.sample
        is_declared = first.alpha is not None or first.missing is not None
        return is_declared or first.samples.dtype.kind == "f" or len(self) > 1

    @property
    def is_slide(self) -> bool:
        return self.full.stack.is_slide

    @property
    def levels(self) -> list[tuple[int, int]]:
        """The stored rows and columns of each level of its pyramid, from the largest."""
        with naming(self.name):
            return [
                self.full.shape(0),
                *(level.shape or (0, 0) for level in self.full.stack.levels),
            ]

    @property
    def spacing(self) -> Spacing | None:
        """Millimetres between the rows and between the columns of the pages that it gives."""
        if self.options.spacing:
            return self.options.spacing, self.options.spacing
        with naming(self.name):
            return self._own_spacing()

    def position(self, page: int) -> tuple[int, int]:
        """A page's time point and slice."""
        return divmod(page, self._depth)

    def shape(self, page: int = 0) -> tuple[int, int]:
        """A page's rows and columns."""
        grid = self.grid(page)
        return grid.shape if grid else self.own_shape(page)

    def page(self, index: int | None, channel: Channel = None, box: Box | None = None) -> Page:
        """A page, or a box of it, as grey values. `index` may be None if there is only one."""
        channel, index = checked_channel(channel), self._index(index)
        box = self._checked_box(index, box)
        with naming(self.name):
            if self._in_doubt and (channel is None) == self.full.stack.in_doubt:
                raise ParameterError(_COLOURS_OR_PAGES)
            stored = partial(self._stored_grey, channel)
            read = partial(self._sliced, stored, channel, index)
            grid = self.grid(index)
            return self._described(_resampled(read, grid, box) if grid else read(box), index)

    def labels(self, index: int | None) -> Page:
        """A page whose pixels are as they are stored."""
        index = self._index(index)
        with naming(self.name):
            if self.stored.stack.planes > 1:
                raise ImageError(
                    f"it has {self.stored.stack.planes} layers or channels, which may overlap. "
                    "Pass its file as the mask or the labels of an image"
                )
            page = self._sliced(lambda at, box: self.stored.labels(at, 0, box), (), index, None)
            if grid := self.grid(index):
                nearest = np.ix_(*grid.nearest(Box.of_shape(grid.shape)))
                page = replace(page, pixels=page.pixels[nearest], alpha=None)
            return self._described(page, index)

    # What follows serves the placing of masks. "Own" pixels are those before resampling.

    def take_pages(self, stack: Stack) -> None:
        """Settle it, where the file cannot say whether its planes are colours or pages."""
        self.full = self.stored = StoredPages(stack, self._watch)

    def own_shape(self, page: int) -> tuple[int, int]:
        with naming(self.name):
            if self.slicing == AS_STORED:
                return self.stored.shape(page)
            columns, rows, _ = (self._stored_sizes[axis] for axis in self.slicing.axes)
            return rows, columns

    def in_space(self, page: int) -> Floats:
        """The step between a page's own columns, the step between its rows, and its first pixel."""
        assert self.geometry is not None
        return self.slicing.page_in_space(self.geometry, self._stored_sizes, page % self._depth)

    def grid(self, page: int) -> Grid | None:
        """Where a page's pixels lie on its own pixels, if it is resampled."""
        if not self.options.spacing:
            return None
        with naming(self.name):
            own, edges = self._own_spacing(), [0, 0]
            assert own is not None
            if self.geometry and self.geometry.placed:  # so that cropping moves no new pixel
                *steps, origin = self.in_space(0)
                of_zero = -origin @ np.linalg.pinv(np.array(steps[::-1]))
                edges = [math.floor(place + 0.51) for place in of_zero]
            axes = zip(edges, self.own_shape(page), own, strict=True)
            grid = Grid(*(Axis.through(e, n, self.options.spacing / mm) for e, n, mm in axes))
            if min(grid.shape) < 1:
                raise ParameterError(
                    f"it is smaller than one pixel of {self.options.spacing:g} mm. "
                    f"Its own pixels are {own[0]:g} mm. Give --spacing in millimetres"
                )
            if not self.stored.by_box and math.prod(grid.shape) > MAX_PIXELS:
                raise LimitError(
                    f"pixels of {self.options.spacing:g} mm would be over the limit of "
                    f"{MAX_PIXELS:,} a page. Its own are {own[0]:g} mm. Raise --spacing"
                )
        return None if grid.is_unchanged else grid

    @property
    def _stored_sizes(self) -> tuple[int, ...]:
        return *self.stored.shape(0)[::-1], self.stored.stack.count // self.stored.stack.times

    def _own_spacing(self) -> Spacing | None:
        if isinstance(self.options.pixel_size, tuple):
            spacing: Spacing | None = self.options.pixel_size
        else:
            spacing = self.full.sample.spacing
            if spacing and self.geometry and self.slicing.axes != AS_STORED.axes:
                spacing = self.slicing.spacing(self.geometry)
        if spacing and self.level:
            down, across = reduction(self.levels[0], self.levels[self.level])
            return spacing[0] * down, spacing[1] * across
        return spacing

    def _stored_grey(self, channel: Channel, page: int, box: Box | None) -> Page:
        return self.stored.grey(page, channel, box)

    def _sliced(self, read: _Read, key: object, index: int, box: Box | None) -> Page:
        """A page of the canonical volume. Slicing across the stored pages needs all of them."""
        if self.slicing == AS_STORED:
            return read(index, box)
        (time, z), sizes = self.position(index), self._stored_sizes
        if self.slicing.axes[2] == 2:
            at = sizes[2] - 1 - z if self.slicing.reversed[2] else z
            volume, z = _stacked([read(time * sizes[2] + at, None)]), 0
        else:
            with self._lock:
                if (time, key) not in self._volumes:
                    check_volume(sizes)
                    self._volumes = {k: kept for k, kept in self._volumes.items() if k[0] == time}
                    pages = [read(time * sizes[2] + at, None) for at in range(sizes[2])]
                    self._volumes[time, key] = _stacked(pages)
                volume = self._volumes[time, key]
        part = (z, *box.slices) if box else z
        pixels, alpha, valid = (
            None if array is None else self.slicing.of_volume(array)[part].copy()
            for array in (volume.pixels, volume.alpha, volume.valid)
        )
        assert pixels is not None
        valid = None if valid is None or valid.all() else valid
        return replace(volume, pixels=pixels, alpha=alpha, valid=valid)

    def _described(self, page: Page, index: int) -> Page:
        if self.options is _DEFAULTS and self.slicing == AS_STORED:
            return page
        is_own = self.slicing == AS_STORED and not (self.level or self.options.pixel_size)
        spacing = page.spacing if is_own and not self.options.spacing else self.spacing
        return replace(page, spacing=spacing, index=index, count=len(self))

    def _index(self, index: int | None) -> int:
        last = len(self) - 1
        if index is None and last > 0:
            raise ParameterError(
                f"{self.name} has {len(self)} pages. Choose a page from 0 to {last}."
            )
        return whole_number(f"The page of {self.name}", 0 if index is None else index, 0, last)

    def _checked_box(self, index: int, box: Box | None) -> Box | None:
        if box is None:
            return None
        box, whole = Box(*map(int, box)), Box.of_shape(self.shape(index))
        if box.meet(whole) != box:
            raise ParameterError(f"{box} is empty, or not within the {whole} of {self.name}.")
        return box


def _stacked(pages: list[Page]) -> Page:
    """Pages as one whose arrays have a leading axis."""

    def joined(arrays: list[Pixels | None], dtype: type) -> Pixels | None:
        if all(array is None for array in arrays):
            return None
        return np.stack([np.ones(pages[0].pixels.shape, dtype) if a is None else a for a in arrays])

    return replace(
        pages[0],
        pixels=np.stack([page.pixels for page in pages]),
        alpha=joined([page.alpha for page in pages], np.float32),
        valid=joined([page.valid for page in pages], bool),
    )


def _resampled(read: Callable[[Box], Page], grid: Grid, box: Box | None) -> Page:
    box = box or Box.of_shape(grid.shape)
    check_size(*box.shape)
    pixels, valid = np.empty(box.shape), np.ones(box.shape, bool)
    for block in grid.blocks(box):
        old = read(grid.source(block))
        known = old.pixels if old.valid is None else np.where(old.valid, old.pixels, 0)
        pixels[block.within(box)] = grid.means(known, block)
        if old.valid is not None:
            valid[block.within(box)] = grid.all_of(old.valid, block)
    return replace(old, pixels=pixels, alpha=None, valid=None if valid.all() else valid)


def open_image(
    source: ImageLike, options: ReadOptions | None = None, *, channel_chosen: bool = False
) -> ImageFile:
    """An image as texture features see it, with a volume in its canonical orientation."""
    return ImageFile(source, options, canonical=True, channel_chosen=channel_chosen)


def read_pages(
    path: StrPath, *, channel: Channel = None, canonical: bool = False
) -> Iterator[Page]:
    """Every page, frame or slice of a file, one at a time."""
    with ImageFile(path, canonical=canonical, channel_chosen=channel is not None) as file:
        for index in range(len(file)):
            yield file.page(index, channel)


def read_image(
    path: StrPath, *, channel: Channel = None, page: int | None = None, canonical: bool = False
) -> Pixels:
    """A file's image as a 2-D grey array, at the file's own depth.

    Colour becomes 0.299 R + 0.587 G + 0.114 B, unless `channel` is a colour, a stain, a number or
    a name in the file. A file with several pages needs `page`, counted from 0. A volume's slices
    are as stored, unless `canonical` asks for those that texture features are measured on.
    """
    with ImageFile(path, canonical=canonical, channel_chosen=channel is not None) as file:
        return file.page(page, channel).pixels


def read_labels(path: StrPath, *, page: int | None = None, canonical: bool = False) -> Pixels:
    """A mask or label image as it is stored: by palette index, and never through grey."""
    with ImageFile(path, canonical=canonical) as file:
        return file.labels(page).pixels
