"""The part of an image that is measured, from the arrays, files and masks that users pass."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim.files import Channel, ImageFile, Page, read_image, read_labels
from selfsim.files.grey import channel_number, grey_pixels
from selfsim.files.raster import Pixels, interleaved
from selfsim.files.writing import StrPath
from selfsim.similarity import grey_unit
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import ImageError
from selfsim_spec.images import grey_image

Image: TypeAlias = ArrayLike | StrPath


class MismatchError(ImageError):
    """A mask file that suits none of an image's pages."""


@dataclass(frozen=True, eq=False)
class Region:
    """An image with a mask, whose non-zero pixels are inside. Each is an array or a file."""

    image: "Image | Region"
    mask: Image


def label_regions(image: Image, labels: Image, *, channel: Channel = None) -> dict[int, Region]:
    """The region of each non-zero label, in ascending order, cropped to its bounding box."""
    pixels, inside = pixels_and_mask(image, channel)
    stored = stored_mask(labels, pixels.shape)
    return dict(split_labels(pixels, stored if inside is None else stored * inside))


def split_labels(pixels: Pixels, labels: Pixels) -> Iterator[tuple[int, Region]]:
    from scipy.ndimage import find_objects

    values = np.unique(labels)
    if values.dtype.kind == "f" and (values % 1).any():
        raise ImageError("Labels must be whole numbers. Threshold the image, and use it as a mask.")
    boxes = find_objects(np.searchsorted(values, labels) + 1)
    for value, box in zip(values, boxes, strict=True):
        if value:
            yield int(value), Region(pixels[box], labels[box] == value)


def pixels_and_mask(image: Image | Region, channel: Channel) -> tuple[Pixels, Bools | None]:
    """Grey pixels and, unless the whole image counts, which of them are inside."""
    if isinstance(image, Region):
        pixels, unmasked = pixels_and_mask(image.image, channel)
        inside = stored_mask(image.mask, pixels.shape) != 0
        return pixels, inside if unmasked is None else inside & unmasked
    if isinstance(image, str | os.PathLike):
        return read_image(image, channel=channel), None
    if getattr(image, "mode", None) == "P":  # NumPy would give a Pillow image's palette indices
        raise ImageError("The Pillow image has a palette. Pass its file, or convert it to RGB.")
    pixels = _array(image)
    if pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4 and pixels.size:
        pixels = grey_pixels(interleaved(pixels), channel_number(channel))
    if pixels.ndim != 2 or not pixels.size:
        raise ImageError(
            f"An image must be a 2-D grey or an RGB array, not one of shape {pixels.shape}."
        )
    if isinstance(image, np.ma.MaskedArray):
        return pixels, np.asarray(~np.atleast_3d(np.ma.getmaskarray(image)).any(2))
    return pixels, None


def mask_of_page(page: Page, masks: ImageFile) -> Pixels:
    """The page of a mask or label file that lies on this page of an image."""
    if len(masks) != page.count:
        raise MismatchError(f"The image has {page.count} page(s), and its mask has {len(masks)}.")
    mask = masks.labels(page.index)
    if page.axes and mask.axes and page.axes != mask.axes:
        raise MismatchError(
            f"The image's axes run to {page.axes}, and its mask's to {mask.axes}. "
            "Reorient the mask to the image."
        )
    return stored_mask(mask.pixels, page.pixels.shape)


def stored_mask(mask: Image, shape: tuple[int, ...]) -> Pixels:
    """The values of a mask or label image, which must fit its image."""
    values = read_labels(mask) if isinstance(mask, str | os.PathLike) else _array(mask)
    if values.shape != shape:
        raise ImageError(
            f"The mask has the shape {values.shape} and the image {shape}. They must be equal."
        )
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ImageError("The mask holds NaN or infinite values. Make it 0 outside the region.")
    return values


def _array(values: object) -> Pixels:
    with suppress(ValueError):  # rows that differ in length
        if (array := np.asarray(values)).dtype.kind in "biuf":
            return array
    raise ImageError("An image must be a path, or a rectangular array of real numbers.")


def region_unit(pixels: Pixels, inside: Bools | None, invariant: bool) -> float:
    """Check a region's pixels, and give their `grey_unit`."""
    values = pixels if inside is None else pixels[inside]
    grey_image([[values.min(), values.max()]])
    return grey_unit(values, invariant)
