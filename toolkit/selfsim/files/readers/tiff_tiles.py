"""Decoding only those tiles or strips of a TIFF page that a box touches."""

import math
from typing import Any

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import TRUNCATED
from selfsim.files.raster import Pixels
from selfsim.files.readers.arrays import ArrayOnDisk
from selfsim_spec.errors import FileError

JPEG = (6, 7, 33007, 34892)
APERIO_YCBCR = 33003
_VIPS_2000 = 33004


def read_plane(page: Any, number: int, box: Box) -> Pixels:
    """(rows, columns, samples) of a plane. They count a page's separate samples, then its depth.

    ImageJ and MetaMorph may put a whole stack behind one page, and the count runs on through it.
    """
    key, file = page.keyframe, page.parent.filehandle
    was_closed = file.closed  # tifffile keeps the other files of an OME series closed
    file.open()
    try:
        if key.is_final and key.bitspersample in (8, 16, 32, 64) and page.dataoffsets[0]:
            dtype = key.dtype.newbyteorder(page.parent.byteorder)
            planes = ArrayOnDisk(file, page.dataoffsets[0], dtype, (number + 1, *key.shaped[2:]))
            return planes[number, *box.slices]
        return _decoded(page, number, box)
    finally:
        if was_closed:
            file.close()


def _decoded(page: Any, number: int, box: Box) -> Pixels:
    key, file = page.keyframe, page.parent.filehandle
    _, depth, rows, columns, samples = key.shaped
    steps = key.tiledepth, key.tilelength, key.tilewidth
    steps = steps if key.is_tiled else (1, key.rowsperstrip, columns)
    deep, down, across = (
        math.ceil(n / s) for n, s in zip((depth, rows, columns), steps, strict=True)
    )
    separate, z = divmod(number, depth)
    first = (separate * deep + z // steps[0]) * down * across
    tables = {"jpegtables": page.jpegtables, "jpegheader": key.jpegheader}
    result = np.zeros((*box.shape, samples), key.dtype)
    if key.nodata:
        result.fill(key.nodata)
    blank = None  # most tiles of a mask are the same few bytes, which decode to zeros
    for row in range(box.top // steps[1], math.ceil(box.bottom / steps[1])):
        for column in range(box.left // steps[2], math.ceil(box.right / steps[2])):
            index = first + row * across + column
            offset, size = page.dataoffsets[index], page.databytecounts[index]
            if not (offset and size):  # a sparse file leaves out empty tiles
                continue
            file.seek(offset)
            if len(data := file.read(size)) < size:
                raise FileError(TRUNCATED)
            if data == blank:
                continue
            tile = key.decode(data, index, **(tables if key.compression in JPEG else {}))[0]
            if not (key.nodata or tile.any() or _is_ycbcr(key, data)):
                blank = data
            tile = tile[z % steps[0]]
            if _is_ycbcr(key, data):
                tile = _rgb_of_ycbcr(tile)
            place = Box.of_shape(tile.shape).moved(row * steps[1], column * steps[2])
            if shared := place.meet(box):
                result[shared.within(box)] = tile[shared.within(place)]
    return result


def _is_ycbcr(key: Any, data: bytes) -> bool:
    """Whether a bare JPEG 2000 stream holds luma and chroma that OpenJPEG does not convert.

    Aperio and libvips store them so, and call them RGB. OpenJPEG converts only subsampled ones.
    """
    if key.compression not in (APERIO_YCBCR, _VIPS_2000) or key.dtype != np.uint8:
        return False
    is_full = data[:4] == b"\xff\x4f\xff\x51" and (data[41], *data[46:48]) == (3, 1, 1)
    is_transformed = data[data.find(b"\xff\x52", 51) + 8]  # in the coding style's segment
    return is_full and (key.compression == APERIO_YCBCR or not (is_transformed or key.is_ome))


def _rgb_of_ycbcr(tile: Pixels) -> Pixels:
    """ITU-T T.871."""
    chroma = (tile[..., 1:] - 128.0) @ np.array([[0, -0.344136, 1.772], [1.402, -0.714136, 0]])
    rgb: Pixels = (tile[..., :1] + np.floor(chroma + 0.5)).clip(0, 255).astype(np.uint8)
    return rgb
