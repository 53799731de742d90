"""From stored samples to grey values, or to labels."""

from typing import Any, TypeAlias

import numpy as np

from selfsim.files.raster import Pixels, Raster
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.errors import FileError, ParameterError

Channel: TypeAlias = str | int | None
"""A name ("red", "green", "blue") or a number from 0. None is a colour image's luma."""

_COLOURS = ("red", "green", "blue")
_LUMA = (299, 587, 114)  # thousandths, from ITU-R BT.601
_STRIP = 1 << 16  # pixels converted at a time, to stay in the cache


def channel_number(channel: object) -> int | None:
    """A channel's position, from its name or its number."""
    if isinstance(channel, str):
        if channel.isdecimal():
            return int(channel)
        return _COLOURS.index(one_of("channel, unless a number,", channel.lower(), _COLOURS))
    return None if channel is None else whole_number("channel", channel, 0)


def grey_pixels(raster: Raster, channel: int | None) -> Pixels:
    """One value a pixel, larger where it is brighter, in the file's own units."""
    if raster.palette is not None:
        greys = grey_pixels(Raster(raster.palette[None], "rgb"), channel)[0]
        return _look_up(greys, raster.samples[..., 0])
    samples = _rgb_of_cmyk(raster.samples) if raster.colour == "cmyk" else raster.samples
    count = samples.shape[2]
    if channel is not None and channel >= (3 if count == 1 else count):
        raise ParameterError(f"it has no channel {channel}, only {count}, counted from 0")
    if count == 1:  # a grey pixel's red, green and blue are all its grey
        pixels = samples[..., 0]
    elif channel is not None:
        pixels = samples[..., channel]
    elif raster.colour == "channels":
        raise ParameterError(
            f"its {count} channels are not colours. Choose a channel from 0 to {count - 1}"
        )
    else:
        pixels = _luma(samples)
    pixels = _native(pixels)
    bits = raster.bits or 8 * pixels.itemsize
    if raster.min_is_white:
        pixels = _inverted(pixels, bits)
    return _rescaled(pixels, bits, *raster.rescale)


def pixel_type(raster: Raster) -> str:
    """The stored type, such as "uint8", "uint12" or "int16 rescaled"."""
    if raster.palette is not None:
        return raster.palette.dtype.name
    dtype = raster.samples.dtype
    name = f"{'int' if dtype.kind == 'i' else 'uint'}{raster.bits}" if raster.bits else dtype.name
    return name if raster.rescale == (1, 0) else f"{name} rescaled"


def stored_labels(raster: Raster) -> Pixels:
    """Palette indices or stored values. A colour that is not grey becomes 0xRRGGBB."""
    if raster.lossy:
        raise FileError("JPEG blurs the values of a mask or label image. Save it as PNG or TIFF")
    samples = raster.samples
    if (samples == samples[..., :1]).all():
        labels = _rescaled(_native(samples[..., 0]), 8 * samples.itemsize, *raster.rescale)
    elif raster.colour == "rgb" and samples.dtype.kind == "u" and samples.itemsize <= 2:
        labels = samples.astype(np.int64) @ (256**samples.itemsize) ** np.arange(2, -1, -1)
    else:
        raise FileError("a mask or label image needs one channel or RGB. Save it as grey")
    if raster.alpha is None or raster.palette is not None:
        return labels
    drawn = raster.alpha > 0
    return labels * drawn if labels.any() or drawn.all() else drawn.astype(np.uint8)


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
