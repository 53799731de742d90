"""The regions that Python programs pass: arrays, files, and either with a mask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from selfsim.files import (
    Box,
    Channel,
    ImageFile,
    ImageLike,
    Page,
    Patches,
    ReadOptions,
    checked_channel,
    open_image,
    place_labels,
    place_mask,
)
from selfsim.files.raster import Pixels
from selfsim.textures.options import TextureOptions
from selfsim.textures.windows import Group, Part, group_of, parts_of, whole_page
from selfsim_spec.arrays import Bools
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ImageError, ParameterError

_PAGE_PIXELS = 4096**2  # a larger page is not read whole for its regions' sake
_COLOURS = 4  # an array's last axis holds colours if it is no longer than this


@dataclass(frozen=True, eq=False)
class Region:
    """An image with a mask, whose non-zero pixels are inside. Each is an array or a file.

    A volume's slices are pooled. Arrays that hold a volume have the axes (slice, row, column).

    Args:
        label: Take only the pixels of the mask that have this value.
        roi: Take only the region of this name from an RTSTRUCT, SEG, `.seg.nrrd` or GeoJSON.
    """

    image: ImageLike
    mask: ImageLike
    label: int | None = None
    roi: str | None = None
    uncropped: "Region | None" = field(default=None, repr=False, kw_only=True)
    """Where `label_regions` took it from. Only that has the channels and the pixel size."""


@contextmanager
def opened(
    image: ImageLike,
    mask: ImageLike | None,
    by_label: bool,
    reading: ReadOptions,
    channels: Sequence[Channel],
) -> Iterator[tuple[ImageFile, Patches | None]]:
    """An image with its mask or its labels placed on it."""
    if reading.axes is None and _is_3d(image) and _is_3d(mask):
        if not _is_volume(mask):
            raise ImageError(
                "The image and its mask are 3-D arrays whose last axis may hold colours. "
                "Say which it is: axes='YXS' for colours, or such as 'ZYX' or 'XYZ' for a volume."
            )
        reading = replace(reading, axes="ZYX")
    with ExitStack() as files:
        chosen = tuple(channels) != (None,)
        file = files.enter_context(open_image(image, reading, channel_chosen=chosen))
        place = place_labels if by_label else place_mask
        yield file, None if mask is None else files.enter_context(place(mask, file))


def _is_3d(source: object) -> bool:
    return isinstance(source, np.ndarray) and source.ndim == 3


def _is_volume(source: Any) -> bool:
    return _is_3d(source) and source.shape[2] > _COLOURS


def with_labels(parts: list[Part], labels: Sequence[int]) -> list[Part]:
    """The parts of these labels, or of all if none is named."""
    present = {part.label or 0 for part in parts}
    if missing := [label for label in labels if label not in present]:
        shown = ", ".join(map(str, sorted(present)[:10])) + (", …" if len(present) > 10 else "")
        raise ImageError(f"There is no label {missing[0]}. The labels are {shown}.")
    return [part for part in parts if part.label in labels] if labels else parts


def checked_label(label: object) -> int:
    if whole_number("label", label, -(2**63)) == 0:
        raise ParameterError("The label 0 is the background. Choose another.")
    return whole_number("label", label, -(2**63))


@contextmanager
def opened_item(
    item: ImageLike | Region, reading: ReadOptions, channels: Sequence[Channel]
) -> Iterator[tuple[ImageFile, Patches | None, list[Part]]]:
    """An image, and if it is a `Region` its mask and the parts of that region."""
    if not isinstance(item, Region):
        with opened(item, None, False, reading, channels) as (image, _):
            yield image, None, []
        return
    if item.uncropped and (reading != ReadOptions() or tuple(channels) != (None,)):
        item = item.uncropped
    if item.mask is None:
        raise ImageError("A Region needs a mask. To measure a whole image, pass it alone.")
    reading = reading if item.roi is None else replace(reading, roi=item.roi)
    labels = [] if item.label is None else [checked_label(item.label)]
    with opened(item.image, item.mask, bool(labels), reading, channels) as (image, patches):
        assert patches is not None
        yield image, patches, with_labels(parts_of(patches), labels)


@contextmanager
def item_group(item: ImageLike | Region, options: TextureOptions) -> Iterator[Group]:
    """An image or a `Region` as a group of one."""
    if isinstance(item, np.ma.MaskedArray):  # it may be small, like any region
        inside = ~np.ma.getmaskarray(item)
        is_coloured = item.ndim == 3 and not _is_volume(item)
        item = Region(item.data, inside.all(2) if is_coloured else inside)
    with opened_item(item, options.reading, options.channels) as (image, patches, parts):
        if patches is None and len(image) > 1:
            raise ImageError(
                f"{image.name} has {len(image)} pages, and an image must be 2-D grey or RGB. "
                "Pass one page, or a Region with a mask, whose slices are pooled."
            )
        if len({image.position(part.page)[0] for part in parts}) > 1:
            raise ImageError(
                f"{image.name} has several time points. region_features gives a row for each."
            )
        yield group_of(image, patches, [parts], options) if parts else whole_page(image, 0, options)


def planes(
    item: ImageLike | Region, channel: Channel = None
) -> Iterator[tuple[Pixels, Bools | None]]:
    """The grey pixels of each slice of a region, cropped to it, and which of them are inside."""
    with opened_item(item, ReadOptions(), [channel]) as (image, patches, parts):
        if patches is None:
            page = image.page(None, channel)
            yield page.pixels, page.valid
        else:
            crop = _cropper(image, patches, channel)
            yield from (crop(part, part.box) for part in parts)


def _cropper(
    image: ImageFile, patches: Patches, channel: Channel
) -> Callable[[Part, Box], tuple[Pixels, Bools]]:
    """A function from a part and a box to the pixels there, and which of them are inside."""

    @lru_cache(1)
    def read(page: int, layer: int, box: Box) -> tuple[Page, Pixels]:
        return image.page(page, channel, box), patches.read(page, layer, box)

    @lru_cache(1)
    def whole(page: int) -> Box | None:
        box = Box.of_shape(image.shape(page))
        return None if image.is_slide or box.size > _PAGE_PIXELS else box

    def crop(part: Part, box: Box) -> tuple[Pixels, Bools]:
        held = box if part.layer else whole(part.page) or box
        (page, labels), within = read(part.page, part.layer, held), box.within(held)
        inside = labels[within] == (part.label or 1)
        return page.pixels[within], inside if page.valid is None else inside & page.valid[within]

    return crop


def label_regions(
    image: ImageLike, labels: ImageLike, *, channel: Channel = None
) -> dict[int, Region]:
    """The region of each non-zero label, in ascending order, cropped to its bounding box."""
    if labels is None:
        raise ImageError("labels must be a label image, as an array or a file, not None.")
    regions, channel = {}, checked_channel(channel)
    with opened(image, labels, True, ReadOptions(), [channel]) as (file, patches):
        assert patches is not None
        parts, crop = parts_of(patches), _cropper(file, patches, channel)
        boxes: dict[Any, list[Box]] = {}
        for part in parts:
            boxes.setdefault(part.label, []).append(part.box)
        around = {label: Box.joining(some) for label, some in boxes.items()}
        slices: dict[Any, list[tuple[Pixels, Bools]]] = {label: [] for label in sorted(boxes)}
        for part in parts:
            slices[part.label].append(crop(part, around[part.label]))
    for label, crops in slices.items():
        pixels, inside = crops[0] if len(crops) == 1 else map(_stacked, zip(*crops, strict=True))
        whole = Region(image, labels, label)
        cropped = Region(pixels, inside, uncropped=whole if channel is None else None)
        regions[label] = cropped if inside.any() else whole  # an empty mask would be refused
    return regions


def _stacked(slices: Sequence[Pixels]) -> Pixels:
    """A volume, widened if its columns could be taken for colours."""
    return np.pad(slices, ((0, 0), (0, 0), (0, max(0, _COLOURS + 1 - slices[0].shape[1]))))
