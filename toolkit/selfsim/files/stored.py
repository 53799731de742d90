"""The pages of an open file in their stored order, as grey values or as labels."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property

from selfsim.files.boxes import Box
from selfsim.files.channels import COLOURS, Channel, find_channel
from selfsim.files.failures import Watch
from selfsim.files.grey import grey_pixels, pixel_type, stored_labels, valid_pixels
from selfsim.files.raster import Pixels, Raster, Spacing, check_size
from selfsim.files.stack import Stack
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import FileError

SMALL_PAGE = 2048**2
"""A page of up to this many pixels is decoded whole, and kept for the next box."""


@dataclass(frozen=True, eq=False)
class Page:
    """One page, frame or slice of a file, or a box of it."""

    pixels: Pixels
    """(rows, columns) grey values in the file's own units, upright, larger where brighter."""
    alpha: Pixels | None
    """(rows, columns) opacity from 0 to 1, if the file has transparency."""
    spacing: Spacing | None
    """Millimetres between rows and between columns, if they are known."""
    pixel_type: str
    """The stored type, such as "uint8", "uint12" or "int16 rescaled"."""
    index: int
    """The position in the file, from 0."""
    count: int
    """How many pages the file has."""
    valid: Bools | None = None
    """False at padding, no-data, NaN and fully transparent pixels. None if there are none."""


class StoredPages:
    """Decodes the pages of a stack. It keeps the last one, and notices if a file changes."""

    def __init__(self, stack: Stack, watch: Watch) -> None:
        self.stack, self._watch = stack, watch
        self._lock = threading.Lock()
        self._kept: dict[tuple[int, int], Raster] = {}
        self.by_box = bool(
            stack.by_box and stack.shape and stack.shape[0] * stack.shape[1] > SMALL_PAGE
        )

    @cached_property
    def sample(self) -> Raster:
        """The first pixel, which shows what the file's samples mean."""
        return self.raster(0, 0, Box(0, 0, 1, 1))

    def shape(self, page: int) -> tuple[int, int]:
        rows, columns = self.stack.shape or self.raster(page, 0, None).samples.shape[:2]
        return rows, columns

    def channels(self, raster: Raster) -> tuple[tuple[str, ...], bool]:
        """The channels' names, and whether they are colours or one grey."""
        count = self.stack.planes if self.stack.planes > 1 else raster.samples.shape[2]
        is_colour = self.stack.planes == 1 and raster.colour != "channels"
        names = [str(number) for number in range(count)]
        if is_colour and (raster.colour != "grey" or raster.palette is not None):
            return (*COLOURS, *(names[3:] if raster.colour == "rgb" else ())), True
        if len(self.stack.names) == count:
            names = [name or number for name, number in zip(self.stack.names, names, strict=True)]
        return tuple(names), is_colour

    def grey(self, page: int, channel: Channel, box: Box | None) -> Page:
        if self.stack.planes > 1:
            plane = find_channel(channel, *self.channels(self.sample))
            raster, channel = self.raster(page, int(plane or 0), box), None
        else:
            raster = self.raster(page, 0, box)
            channel = channel if _is_plain(raster, channel) else self._found(channel, raster)
            if raster.colour == "rgb" and channel == len(COLOURS):  # a band, and so not alpha
                raster = replace(raster, alpha=None)
        pixels = grey_pixels(raster, channel)
        return self._page(page, raster, pixels, valid_pixels(raster, pixels))

    def labels(self, page: int, plane: int, box: Box | None) -> Page:
        is_part = box and (self.by_box or self.sample.samples.shape[2] == 1)
        raster = self.raster(page, plane, box if is_part else None)
        labels = stored_labels(raster, raster.samples.shape[2] > 1 and self._is_grey)
        if box and not is_part:  # what transparency means depends on the whole page
            raster, labels = raster.cropped(box), labels[box.slices]
        return self._page(page, raster, labels, None)

    @cached_property
    def _is_grey(self) -> bool:
        """Whether all pages' colours are greys. White must be the same label on every page."""
        for page in range(self.stack.count):
            whole = Box.of_shape(self.shape(page))
            for box in whole.blocks(2048) if self.by_box else [whole]:
                raster = self.raster(page, 0, box)
                colours = raster.samples[..., :3] if raster.colour == "rgb" else raster.samples
                if (colours != colours[..., :1]).any():
                    return False
        return True

    def raster(self, page: int, plane: int, box: Box | None) -> Raster:
        with self._lock:
            if self.by_box and box is not None:
                return self._load(page, plane, box)
            if (page, plane) not in self._kept:
                self._kept = {key: kept for key, kept in self._kept.items() if key[0] == page}
                self._kept[page, plane] = self._load(page, plane, None)
            raster = self._kept[page, plane]
        return raster if box is None else raster.cropped(box)

    def _found(self, channel: Channel, raster: Raster) -> Channel:
        return find_channel(channel, *self.channels(raster))

    def _page(self, page: int, raster: Raster, pixels: Pixels, valid: Bools | None) -> Page:
        kind = pixel_type(raster)
        return Page(pixels, raster.alpha, raster.spacing, kind, page, self.stack.count, valid)

    def _load(self, page: int, plane: int, box: Box | None) -> Raster:
        if shape := box.shape if box else self.stack.shape:
            check_size(*shape)
        try:
            raster = self.stack.load(page, plane, box)
        finally:  # a change is also the true cause of whatever the decoder raised
            self._watch.check([self.stack.files[page]] if self.stack.file_a_page else None)
        if raster.samples.dtype.kind not in "biuf" or raster.samples.size == 0:
            raise FileError(
                f"an image needs real numbers, and it holds {raster.samples.size} "
                f"of type {raster.samples.dtype}"
            )
        return raster


def _is_plain(raster: Raster, channel: Channel) -> bool:
    return channel is None and raster.colour != "channels"
