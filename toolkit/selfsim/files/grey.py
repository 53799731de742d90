"""From stored samples to grey values, or to labels."""

from typing import Any

import numpy as np

from selfsim.files.channels import STAINS, Channel
from selfsim.files.raster import Pixels, Raster
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import FileError

_LUMA = (299, 587, 114)  # thousandths, from ITU-R BT.601
_STRIP = 1 << 16  # pixels converted at a time, to stay in the cache


def grey_pixels(raster: Raster, channel: Channel) -> Pixels:
    """One value a pixel, in the file's own units. `channel` is a number, a stain or None."""
    if raster.palette is not None and raster.colour == "grey":
        greys = grey_pixels(Raster(raster.palette[None], "rgb"), channel)[0]
        return _look_up(greys, raster.samples[..., 0])
    samples = _rgb_of_cmyk(raster.samples) if raster.colour == "cmyk" else raster.samples
    if isinstance(channel, str):
        return _stain(samples[..., :3], raster.bits, STAINS.index(channel))
    if samples.shape[2] == 1:  # a grey pixel's red, green and blue are all its grey
        pixels = samples[..., 0]
    else:
        pixels = _luma(samples) if channel is None else samples[..., channel]
    pixels = _native(pixels)
    bits = raster.bits or 8 * pixels.itemsize
    if raster.min_is_white:
        pixels = _inverted(pixels, bits)
    return _rescaled(pixels, bits, *raster.rescale)


def valid_pixels(raster: Raster, grey: Pixels) -> Bools | None:
    """False at padding, declared no-data, NaN and full transparency. None if all are data."""
    lacking = raster.missing
    if raster.alpha is not None:
        lacking = (raster.alpha == 0) | (False if lacking is None else lacking)
    if grey.dtype.kind == "f":
        lacking = np.isnan(grey) | (False if lacking is None else lacking)
    return ~lacking if lacking is not None and lacking.any() else None


def pixel_type(raster: Raster) -> str:
    """The stored type, such as "uint8", "uint12" or "int16 rescaled"."""
    if raster.palette is not None:
        return raster.palette.dtype.name
    dtype = raster.samples.dtype
    name = f"{'int' if dtype.kind == 'i' else 'uint'}{raster.bits}" if raster.bits else dtype.name
    return name if raster.rescale == (1, 0) else f"{name} rescaled"


def stored_labels(raster: Raster, is_grey: bool) -> Pixels:
    """Palette indices or stored values. Colours become 0xRRGGBB, unless the file `is_grey`."""
    if raster.lossy:
        raise FileError(
            "its lossy compression blurs the values of a mask or label image. "
            "Save it as PNG or TIFF"
        )
    samples = raster.samples
    is_indexed = raster.palette is not None
    if samples.shape[2] == 1 or (is_grey and not is_indexed):
        labels = _rescaled(_native(samples[..., 0]), 8 * samples.itemsize, *raster.rescale)
    elif raster.colour == "rgb" and samples.dtype.kind == "u" and samples.itemsize <= 2:
        labels = _packed(samples[..., :3])
        if raster.palette is not None:
            colours, indices = np.unique(_packed(raster.palette), return_index=True)
            at = np.searchsorted(colours, labels).clip(max=len(colours) - 1)
            labels = np.where(colours[at] == labels, indices[at], labels)
    else:
        raise FileError("a mask or label image needs one channel or RGB. Save it as grey")
    if raster.missing is not None:
        labels = np.where(raster.missing, 0, labels)
    if raster.alpha is None or is_indexed:
        return labels
    is_soft = len(np.unique(raster.alpha[(raster.alpha > 0) & (raster.alpha < 1)])) > 3
    drawn = raster.alpha > (raster.alpha.max() / 2 if is_soft else 0)  # as a soft brush leaves it
    return labels * drawn if labels.any() or drawn.all() else drawn.astype(np.uint8)


def _packed(rgb: Pixels) -> Pixels:
    packed: Pixels = rgb.astype(np.int64) @ (256**rgb.itemsize) ** np.arange(2, -1, -1)
    return packed


def _stain(rgb: Pixels, bits: int | None, stain: int) -> Pixels:
    """The amount of a stain, by Ruifrok and Johnston's colour deconvolution."""
    from skimage.color import rgb2hed

    if rgb.dtype.kind == "f" and np.nanmax(rgb) > 1.5:
        raise FileError("stains need colours from 0 to 1, or whole numbers. Scale them")
    is_wide = rgb.dtype.kind == "i" and not bits  # as NumPy's default integers hold 8-bit colours
    white = 1 if rgb.dtype.kind == "f" else 2 ** (8 if is_wide else bits or 8 * rgb.itemsize) - 1
    amounts = np.empty(rgb.shape[:2])
    step = max(1, _STRIP // rgb.shape[1])
    for top in range(0, len(rgb), step):
        light = np.multiply(rgb[top : top + step], 1 / white, dtype=np.float64)
        amounts[top : top + step] = rgb2hed(light)[..., stain]
    return amounts


def _native(pixels: Pixels) -> Pixels:
    dtype = np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("=")
    return np.require(pixels, dtype, ["C", "W", "E"])


def _look_up(table: Pixels, indices: Pixels) -> Pixels:
    if indices.max() >= len(table):
        raise FileError("it is damaged: a pixel lies beyond its palette")
    if len(table) == 2 and table.dtype == indices.dtype:  # silhouettes; the product may wrap
        two_tone: Pixels = indices * (table[1:] - table[:1])
        two_tone += table[0]
        return two_tone
    if table.dtype == indices.dtype == np.uint8:  # three times as fast as indexing
        greys = bytearray(indices.tobytes()).translate(table[:256].tobytes().ljust(256))
        return np.frombuffer(greys, np.uint8).reshape(indices.shape)
    return table.take(indices)


def _luma(rgb: Pixels) -> Pixels:
    grey = np.empty(rgb.shape[:2], rgb.dtype)
    is_float = rgb.dtype.kind == "f"
    wide: Any = np.float64 if is_float else np.int32 if rgb.itemsize <= 2 else np.int64
    step = max(1, _STRIP // rgb.shape[1])
    for top in range(0, len(rgb), step):
        red, green, blue = (rgb[top : top + step, :, c].astype(wide) for c in range(3))
        tint = _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)  # zero for a grey pixel
        grey[top : top + step] = green + (tint / 1000 if is_float else (tint + 500) // 1000)
    return grey


def _rgb_of_cmyk(inks: Pixels) -> Pixels:
    white = np.iinfo(inks.dtype).max if inks.dtype.kind == "u" else 1.0
    paper = white - inks.astype(np.float64)
    rgb: Pixels = paper[..., :3] * paper[..., 3:] / white
    return (rgb.round() if inks.dtype.kind == "u" else rgb).astype(inks.dtype)


def _inverted(pixels: Pixels, bits: int) -> Pixels:
    """Swap the ends of an integer type's range. Floats have no ends, and change sign."""
    ends = {"u": 2**bits - 1, "i": -1, "f": 0}[pixels.dtype.kind]
    inverted: Pixels = ends - pixels
    return inverted


def _rescaled(pixels: Pixels, bits: int, slope: float, intercept: float) -> Pixels:
    if (slope, intercept) == (1, 0):
        return pixels
    values: Pixels = pixels.astype(np.float64) * slope + intercept
    whole = pixels.dtype.kind != "f" and slope % 1 == 0 and intercept % 1 == 0
    fits = abs(slope) * 2**bits + abs(intercept) < 2**31
    return values.astype(np.int32) if whole and fits else values
