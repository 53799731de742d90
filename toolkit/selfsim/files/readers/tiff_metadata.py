"""What a TIFF's tags, and ImageJ's, OME's and scanners' descriptions, say about its samples."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from selfsim.files.raster import ORIENTATION_TAG, Pixels, Raster, Spacing, opacity
from selfsim.files.readers.tiff_tiles import APERIO_YCBCR, JPEG
from selfsim.files.units import millimetres, spacing_from_dpi, spacing_of
from selfsim_spec.errors import FileError

_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_NO_DATA_TAG = 42113


def tiff_raster(page: Any, samples: Pixels, spacing: Spacing | None, are: str | None) -> Raster:
    """The raster of a page's samples. `are` overrules the tags with "colours" or "channels"."""
    tiff, kind, count = page.parent, page.photometric, samples.shape[2]
    lossy = page.compression in JPEG
    extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    colour: Any
    if are == "channels" or (count == 1 and kind == PHOTOMETRIC.RGB):
        colour, colours, extra = "grey", 1, EXTRASAMPLE.UNSPECIFIED
    elif kind == PHOTOMETRIC.RGB or (are == "colours" and count > 2):
        colour, colours = "rgb", 3
    elif kind == PHOTOMETRIC.YCBCR and (lossy or page.compression == APERIO_YCBCR):
        colour, colours = "rgb", 3  # as the codec gives it
    elif kind == PHOTOMETRIC.SEPARATED and count >= 4:
        colour, colours = "cmyk", 4
    elif kind in _GREYS:
        colour, colours = "grey", 1
    else:
        raise FileError(f"its colours are {getattr(kind, 'name', kind)}. Save it as grey or RGB")
    bits = page.bitspersample if samples.dtype.kind != "f" else None
    bits = bits if isinstance(bits, int) else None  # RGB565 is unpacked to 8 bits a sample

    has_alpha = count > colours and extra != EXTRASAMPLE.UNSPECIFIED
    alpha = opacity(samples[..., colours], bits and 2**bits - 1) if has_alpha else None
    # What follows RGB stays a channel, because programs call any fourth band alpha.
    if colour == "rgb" or (colour == "grey" and count > 1 + has_alpha):
        colour, colours = "channels" if colour == "grey" else colour, count
    samples = samples[..., :colours]
    is_display = tiff.is_imagej or tiff.is_ome or tiff.is_lsm  # their colour tables are not data
    is_indexed = kind == PHOTOMETRIC.PALETTE and not is_display
    return Raster(
        samples,
        colour,
        palette=_palette(page.colormap.T) if is_indexed else None,
        alpha=alpha,
        bits=bits,
        min_is_white=kind == PHOTOMETRIC.MINISWHITE and not tiff.is_imagej,
        rescale=_calibration(tiff.imagej_metadata or {}),
        spacing=spacing,
        lossy=lossy,
        missing=_no_data(page, samples),
    ).upright(page.tags.valueof(ORIENTATION_TAG))


def _palette(colours: Pixels) -> Pixels:
    """TIFF has 16-bit palettes only. Programs put 8-bit colours in them in three ways."""
    for factor in 257, 256, 1:
        if not (colours % factor).any() and colours.max() // factor < 256:
            return (colours // factor).astype(np.uint8)
    return colours


def _calibration(imagej: dict[str, Any]) -> tuple[float, float]:
    """ImageJ's straight line, with which it also stores signed 16-bit values."""
    if imagej.get("cf") != 0:
        return 1, 0
    return float(imagej.get("c1", 1)), float(imagej.get("c0", 0))


def _no_data(page: Any, samples: Pixels) -> Pixels | None:
    """GDAL's value for pixels that have none."""
    stated = page.tags.valueof(_NO_DATA_TAG)
    if stated is None:
        return None
    missing: Pixels = (samples == float(stated.replace(",", "."))).all(2)
    return missing


def ome_images(tiff: Any) -> list[Any]:
    """The `Pixels` element of each image that OME metadata describes."""
    return ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels") if tiff.is_ome else []


def page_spacing(page: Any, ome: Any) -> Spacing | None:
    if ome is not None:
        down, across = (
            float(ome.get(size, 0)) * millimetres(ome.get(f"{size}Unit", "µm"))
            for size in ("PhysicalSizeY", "PhysicalSizeX")
        )
        if spacing := spacing_of(down, across):
            return spacing
    if page.is_svs and (stated := re.search(r"\|\s*MPP = ([\d.]+)", page.description)):
        return spacing_of(float(stated[1]) / 1000, float(stated[1]) / 1000)
    if "XResolution" not in page.tags or "YResolution" not in page.tags:
        return None
    across, down = page.resolution
    if (imagej := page.parent.imagej_metadata) and across > 0 and down > 0:
        unit = imagej.get("unit", "")
        rows, columns = millimetres(imagej.get("yunit", unit)) / down, millimetres(unit) / across
        if unit != "inch" and (spacing := spacing_of(rows, columns)):
            return spacing
    units = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54, RESUNIT.MILLIMETER: 25.4}
    per_inch = (units | {RESUNIT.MICROMETER: 25400}).get(page.resolutionunit, 0)
    per_inch = 1 if imagej and imagej.get("unit") == "inch" else per_inch
    return None if across == down == 1 else spacing_from_dpi(across * per_inch, down * per_inch)


def channel_names(tiff: Any, ome: Any, pages: Any, first_planes: list[int]) -> tuple[str, ...]:
    """`first_planes` are the numbers of each channel's first plane."""
    if ome is not None:
        return tuple(c.get("Name") or c.get("Fluor") or "" for c in ome.iterfind("{*}Channel"))
    if tiff.is_qpi:
        found = (
            re.search("<Name>(.*?)</Name>", pages[n].aspage().description) for n in first_planes
        )
        return tuple(name[1] if name else "" for name in found)
    labels = (tiff.imagej_metadata or {}).get("Labels")
    if isinstance(labels, list) and len(labels) > max(first_planes) > 0:
        return tuple(str(labels[number] or "").partition("\n")[0] for number in first_planes)
    return ()
