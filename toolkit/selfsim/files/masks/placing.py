"""Placing any kind of mask on an image."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from selfsim.files.boxes import Box
from selfsim.files.failures import naming
from selfsim.files.formats import format_of
from selfsim.files.masks.images import image_drawing
from selfsim.files.masks.patches import Drawing, Patches
from selfsim.files.options import ReadOptions
from selfsim.files.raster import Raster
from selfsim.files.reading import ImageFile, ImageLike
from selfsim_spec.errors import ParameterError

_UNNAMED_AXES = (".npy", ".tif", ".tiff")


def place_mask(mask: ImageLike, image: ImageFile) -> AbstractContextManager[Patches]:
    """The one region of a mask, as a patch for each page of the image that it lies on.

    The mask is placed by geometry if both have it, and otherwise by the stored pixels' indices.
    The image's `ReadOptions` choose named regions and settle what the mask cannot say.
    """
    return _placed(mask, image, as_one=True)


def place_labels(labels: ImageLike, image: ImageFile) -> AbstractContextManager[Patches]:
    """As `place_mask`, with a region for each non-zero label, segment or outline."""
    return _placed(labels, image, as_one=False)


@contextmanager
def _placed(source: ImageLike, image: ImageFile, as_one: bool) -> Iterator[Patches]:
    if not isinstance(image, ImageFile):
        raise ParameterError("A mask is placed on an open image. Pass the result of open_image.")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = f"The {'mask' if as_one else 'label image'}{f' {path}' if path else ''}"
    with ExitStack() as files:
        drawing = path and _outlines(path, image, as_one)
        if not drawing:
            mask = files.enter_context(_opened(source, image))
            drawing = image_drawing(mask, image, name, as_one)
        yield Patches(drawing, image, name, as_one)


def _outlines(path: Path, image: ImageFile, as_one: bool) -> Drawing | None:
    """None if the file is an image."""
    with naming(path):
        kind = format_of(path)
        if kind == "dicom":
            from selfsim.files.masks.dicom import dicom_drawing
        elif kind == "geojson":
            from selfsim.files.masks.geojson import geojson_drawing
    if kind == "dicom":
        return dicom_drawing(path, image, as_one)
    return geojson_drawing(path, image, as_one) if kind == "geojson" else None


def _opened(source: ImageLike, image: ImageFile) -> ImageFile:
    """Where a mask cannot say what its axes are, they follow the image's."""
    pages = image.full.stack.count
    axes = (image.options.axes or "ZYX").replace("C", "").replace("S", "")
    is_path = isinstance(source, str | os.PathLike)
    if not axes.endswith("YX") and (not is_path or str(source).lower().endswith(_UNNAMED_AXES)):
        return ImageFile(source, ReadOptions(axes=axes))
    mask = ImageFile(source, channel_chosen=True)
    stack = mask.full.stack
    counts = pages, pages // image.full.stack.times
    if pages > 1 and stack.as_pages and stack.as_pages.count in counts:
        mask.take_pages(stack.as_pages)
    elif pages > 1 and (stack.count, stack.planes) == (1, pages) and not stack.geometry:

        def load(page: int, _: int, box: Box | None) -> Raster:
            return stack.load(0, page, box)  # tifffile calls pages channels, for ImageJ and OME

        mask.take_pages(replace(stack, load=load, count=pages, planes=1))
    return mask
