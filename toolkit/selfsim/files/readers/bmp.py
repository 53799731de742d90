"""BMP through Pillow, which drops a palette of plain greys and may then misjudge the depth."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL.BmpImagePlugin import BmpImageFile

from selfsim.files.raster import Raster
from selfsim.files.readers.pillow import pillow_raster
from selfsim.files.stack import Stack


@contextmanager
def open_bmp(path: Path) -> Iterator[Stack]:
    yield Stack.of_pages([lambda: _raster(bytearray(path.read_bytes()))])


def _raster(data: bytearray) -> Raster:
    header_size = int.from_bytes(data[14:18], "little")
    bits = data[24 if header_size == 12 else 28]  # OS/2's header is shorter
    if BmpImageFile(io.BytesIO(data)).mode in ("1", "L") and bits in (4, 8):
        data[14 + header_size] = 1  # tint black, so the palette stays
        raster = pillow_raster(BmpImageFile(io.BytesIO(data)), 0)
        assert raster.palette is not None
        raster.palette[0] = 0
        return raster
    return pillow_raster(BmpImageFile(io.BytesIO(data)), 0)
