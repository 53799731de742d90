"""BMP through Pillow, which drops a palette of plain greys and may then misjudge the depth."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL.BmpImagePlugin import BmpImageFile

from selfsim.files.pillow import pillow_raster
from selfsim.files.raster import Loaders, Raster


@contextmanager
def open_bmp(path: Path) -> Iterator[Loaders]:
    yield [lambda: _raster(bytearray(path.read_bytes()))]


def _raster(data: bytearray) -> Raster:
    if BmpImageFile(io.BytesIO(data)).mode in ("1", "L") and data[28] in (4, 8):  # bits a pixel
        data[14 + int.from_bytes(data[14:18], "little")] = 1  # tint black, so the palette stays
        raster = pillow_raster(BmpImageFile(io.BytesIO(data)), 0)
        assert raster.palette is not None
        raster.palette[0] = 0
        return raster
    return pillow_raster(BmpImageFile(io.BytesIO(data)), 0)
