"""JPEG 2000 through OpenJPEG. Pillow reads the size, but would drop 16-bit colour to 8 bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from selfsim.files.raster import interleaved
from selfsim.files.stack import Stack


@contextmanager
def open_jpeg2000(path: Path) -> Iterator[Stack]:
    with Jpeg2KImageFile(path) as header:
        shape = header.height, header.width
    yield Stack(lambda *_: interleaved(imagecodecs.jpeg2k_decode(path.read_bytes())), shape=shape)
