"""PBM, PGM and PPM through netpbmfile. Pillow would stretch samples and drop 16-bit colour."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from netpbmfile import NetpbmFile

from selfsim.files.failures import TRUNCATED
from selfsim.files.raster import Raster, check_size, interleaved
from selfsim.files.stack import Stack
from selfsim_spec.errors import FileError

_LONGEST_HEADER = 4096


@contextmanager
def open_pnm(path: Path) -> Iterator[Stack]:
    rest, loaders = memoryview(path.read_bytes()), []
    while start := bytes(rest[:_LONGEST_HEADER]).lstrip():  # images may follow one another
        rest = rest[len(rest[:_LONGEST_HEADER]) - len(start) :]
        header = NetpbmFile(io.BytesIO(start))
        check_size(header.height, header.width)
        row = -(-header.width // 8) if header.magicnumber == "P4" else header.width
        end = header.dataoffset + header.height * row * header.depth * header.dtype.itemsize
        if header.magicnumber in ("P1", "P2", "P3"):  # text holds one image
            end = len(rest)
        if end > len(rest):
            raise FileError(TRUNCATED)
        loaders.append(partial(_raster, rest[:end]))
        rest = rest[end:]
    yield Stack.of_pages(loaders)


def _raster(data: memoryview) -> Raster:
    file = NetpbmFile(io.BytesIO(data))
    samples = file.asarray().reshape(file.height, file.width, file.depth)
    if samples.max() > file.maxval:
        raise FileError(f"it is damaged: a pixel exceeds its stated maximum of {file.maxval}")
    if samples.dtype == bool:
        samples = ~samples  # a set bit is black
    return interleaved(samples, bits=file.maxval.bit_length())
