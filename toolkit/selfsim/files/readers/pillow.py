"""JPEG, GIF, WebP and animated PNG, through Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from selfsim.files.raster import ORIENTATION_TAG, Raster, check_size, interleaved
from selfsim.files.stack import Stack
from selfsim.files.units import spacing_from_dpi


@contextmanager
def _open(opener: Any, path: Path) -> Iterator[Stack]:
    """`Image.open` would apply Pillow's own, lower limit of size."""
    with path.open("rb") as file, opener(file, str(path)) as image:
        meaning: dict[str, Any] = {"lossy": image.format in ("JPEG", "MPO")}
        if image.format == "WEBP":
            meaning["lossy"] = _is_lossy_webp(path.read_bytes())
        if image.format == "GIF" and image.mode == "P":  # Pillow gives later frames in colour
            check_size(image.height, image.width)
            meaning["palette"] = _palette(image)
        yield Stack.of_pages([partial(pillow_raster, image, n, **meaning) for n in _frames(image)])


open_jpeg = partial(_open, JpegImagePlugin.jpeg_factory)
open_gif = partial(_open, GifImagePlugin.GifImageFile)
open_webp = partial(_open, WebPImagePlugin.WebPImageFile)
open_animated_png = partial(_open, PngImagePlugin.PngImageFile)


def _is_lossy_webp(data: bytes) -> bool:
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        at += 24 if data[at : at + 4] == b"ANMF" else 8 + size + size % 2  # a frame holds chunks
    return data[at : at + 4] == b"VP8 "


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


def _palette(image: Image.Image) -> Any:
    return np.array(image.getpalette() or np.arange(256).repeat(3), np.uint8).reshape(-1, 3)


def pillow_raster(image: Image.Image, frame: int, **meaning: Any) -> Raster:
    image.seek(frame)
    check_size(image.height, image.width)
    meaning["spacing"] = spacing_from_dpi(*image.info.get("dpi", (0, 0)))
    if image.mode in ("YCbCr", "HSV", "LAB", "RGBX", "RGBa", "La", "PA"):
        image = image.convert({"RGBa": "RGBA", "PA": "RGBA", "La": "LA"}.get(image.mode, "RGB"))
    samples = np.asarray(image)
    if image.mode == "P":
        meaning["palette"] = _palette(image)
    if image.mode == "1":
        meaning["bits"] = 1
    if "transparency" in image.info and image.mode in ("P", "L", "RGB"):
        meaning["alpha"] = interleaved(np.asarray(image.convert("RGBA"))).alpha
    if image.mode == "CMYK":
        raster = Raster(samples, "cmyk", **meaning)
    else:
        raster = interleaved(samples, **meaning)
    return raster.upright(image.getexif().get(ORIENTATION_TAG))
