"""JPEG, GIF, WebP and animated PNG, through Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image, ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from selfsim.files.raster import (
    ORIENTATION_TAG,
    Loaders,
    Raster,
    check_size,
    interleaved,
    spacing_from_dpi,
)


@contextmanager
def _open(opener: Any, path: Path) -> Iterator[Loaders]:
    """`Image.open` would apply Pillow's own, lower limit of size."""
    with path.open("rb") as file, opener(file, str(path)) as image:
        yield [partial(pillow_raster, image, frame) for frame in _frames(image)]


open_jpeg = partial(_open, JpegImagePlugin.jpeg_factory)
open_gif = partial(_open, GifImagePlugin.GifImageFile)
open_webp = partial(_open, WebPImagePlugin.WebPImageFile)
open_animated_png = partial(_open, PngImagePlugin.PngImageFile)


def exif_orientation(data: bytes) -> object:
    exif = Image.Exif()
    exif.load(data)
    return exif.get(ORIENTATION_TAG)


def _frames(image: Any) -> list[int]:
    """Every frame, but not the previews and gain maps that cameras append to a JPEG."""
    if image.format == "MPO":
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[0xB002]]
        return [n for n, kind in enumerate(kinds) if n == 0 or kind.startswith("Multi-Frame")]
    return list(range(getattr(image, "n_frames", 1)))


def pillow_raster(image: ImageFile.ImageFile, frame: int) -> Raster:
    image.seek(frame)
    check_size(image.height, image.width)
    samples = np.asarray(image)
    meaning: dict[str, Any] = {
        "spacing": spacing_from_dpi(*image.info.get("dpi", (0, 0))),
        "lossy": image.format in ("JPEG", "MPO"),
    }
    if image.mode == "P":
        meaning["palette"] = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    if image.mode == "1":
        meaning["bits"] = 1
    if "transparency" in image.info and image.mode in ("P", "L", "RGB"):
        meaning["alpha"] = interleaved(np.asarray(image.convert("RGBA"))).alpha
    if image.mode == "CMYK":
        raster = Raster(samples, "cmyk", **meaning)
    else:
        raster = interleaved(samples, **meaning)
    return raster.upright(image.getexif().get(ORIENTATION_TAG))
