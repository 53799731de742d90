"""PNG through libpng. Pillow would drop 16-bit colour to 8 bits and pass some damaged files."""

import logging
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import TRUNCATED
from selfsim.files.raster import Pixels, Raster, check_size, interleaved, opacity
from selfsim.files.stack import Stack
from selfsim.files.units import MM_PER_INCH, spacing_from_dpi
from selfsim_spec.errors import FileError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = ">IIBB2xB"
_GREY, _PALETTE = 0, 3

LARGE = 8192**2
"""A grey or palette image of more pixels, such as a slide's mask, is never held whole."""

Chunks = defaultdict[bytes, bytes]

# libpng says this of every interlaced file, and then reads it right.
logging.getLogger("imagecodecs").addFilter(lambda log: "Interlace handling" not in log.getMessage())


@contextmanager
def open_png(path: Path) -> Iterator[Stack]:
    chunks = _chunks(path.read_bytes())
    if chunks[b"acTL"]:  # animated
        from selfsim.files.readers.pillow import open_animated_png

        with open_animated_png(path) as frames:
            yield frames
        return
    columns, rows, bits, colour, interlaced = struct.unpack(_HEADER, chunks[b"IHDR"])
    check_size(rows, columns)
    is_plain = bits <= 8 and colour in (_GREY, _PALETTE) and not (interlaced or chunks[b"eXIf"])
    if is_plain and rows * columns > LARGE:
        read = _Bands(chunks).read
        yield Stack(lambda *at: _raster(chunks, read(at[2])), shape=(rows, columns), by_box=True)
    else:
        yield Stack(lambda *_: _raster(chunks, _samples(chunks[b"IHDR"], chunks[b"IDAT"])))


def _chunks(data: bytes) -> Chunks:
    """The bodies of each kind of chunk, joined, with their checksums checked."""
    bodies = defaultdict(list)
    at, kind = len(_SIGNATURE), b""
    while kind != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise FileError(TRUNCATED)
        kind, body = data[at + 4 : at + 8], data[at + 8 : end]
        if zlib.crc32(body, zlib.crc32(kind)) != int.from_bytes(data[end : end + 4]):
            raise FileError("it is damaged: a checksum is wrong. Copy or export it again")
        bodies[kind].append(body)
        at = end + 4
    return defaultdict(bytes, {kind: b"".join(parts) for kind, parts in bodies.items()})


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)


def _samples(header: bytes, compressed: bytes) -> Pixels:
    columns, rows, bits, colour, interlaced = struct.unpack(_HEADER, header)
    if colour == _PALETTE:
        if bits == 8 and not interlaced:  # such rows are seldom filtered, and libdeflate is quick
            inflated = imagecodecs.deflate_decode(compressed, out=rows * (columns + 1))
            lines = np.frombuffer(inflated, np.uint8).reshape(rows, columns + 1)
            if not lines[:, 0].any():
                return lines[:, 1:].copy()
        header = header[:9] + bytes([_GREY]) + header[10:]  # so the indices come out as stored
    parts = _chunk(b"IHDR", header), _chunk(b"IDAT", compressed), _chunk(b"IEND", b"")
    samples: Pixels = imagecodecs.png_decode(b"".join([_SIGNATURE, *parts]))
    return samples >> (8 - bits) if bits < 8 else samples  # libpng stretches them to 8 bits


class _Bands:
    """A PNG is one stream. It is decoded once, and kept as bands that are compressed apart."""

    def __init__(self, chunks: Chunks) -> None:
        columns, rows, self._bits, *_ = struct.unpack(_HEADER, chunks[b"IHDR"])
        self._whole, self._bands = Box(0, 0, rows, columns), dict[Box, bytes]()
        width, stream = -(-columns * self._bits // 8), zlib.decompressobj()
        rest, above, step = chunks[b"IDAT"], bytes(width), max(1, LARGE // 64 // columns)
        pieces = (rest[at : at + 65536] for at in range(0, len(rest), 65536))
        for top in range(0, rows, step):
            band, lines = Box(top, 0, min(top + step, rows), columns), bytearray(b"\0" + above)
            while lacking := (band.shape[0] + 1) * (width + 1) - len(lines):
                piece = stream.unconsumed_tail or next(pieces, b"")
                if not (inflated := stream.decompress(piece, lacking)) and not piece:
                    raise FileError(TRUNCATED)
                lines += inflated
            if np.frombuffer(lines, np.uint8).reshape(-1, width + 1)[:, 1:].any():
                header = struct.pack(_HEADER, width, band.shape[0] + 1, 8, _GREY, 0)
                unfiltered = _samples(header, zlib.compress(lines, 0))[1:]
                self._bands[band] = bytes(imagecodecs.zstd_encode(unfiltered.tobytes(), level=1))
                above = unfiltered[-1].tobytes()

    def read(self, box: Box | None) -> Pixels:
        box, in_byte = box or self._whole, 8 // self._bits
        samples = np.zeros(box.shape, np.uint8)
        for band, compressed in self._bands.items():
            if shared := band.meet(box):
                lines = np.frombuffer(imagecodecs.zstd_decode(compressed), np.uint8)
                rows, columns = shared.within(band)
                byte, place = np.divmod(np.arange(columns.start, columns.stop), in_byte)
                shifts = ((in_byte - 1 - place) * self._bits).astype(np.uint8)
                stored = lines.reshape(band.shape[0], -1)[rows].take(byte, 1)
                samples[shared.within(box)] = (stored >> shifts) & (2**self._bits - 1)
        return samples


def _raster(chunks: Chunks, samples: Pixels) -> Raster:
    (bits, colour), clear = chunks[b"IHDR"][8:10], chunks[b"tRNS"]
    palette = alpha = spacing = None
    if colour == _PALETTE:
        palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        if clear:
            alpha = opacity(np.frombuffer(clear.ljust(256, b"\xff"), np.uint8))[samples]
    elif clear:
        alpha = (np.atleast_3d(samples) != np.frombuffer(clear, ">u2")).any(2).astype("f4")
    if chunks[b"pHYs"].endswith(b"\1"):  # in pixels a metre
        across, down = struct.unpack_from(">II", chunks[b"pHYs"])
        spacing = spacing_from_dpi(across * MM_PER_INCH / 1000, down * MM_PER_INCH / 1000)
    raster = interleaved(
        samples, palette=palette, alpha=alpha, bits=bits if bits < 8 else None, spacing=spacing
    )
    if chunks[b"eXIf"]:
        from selfsim.files.readers.pillow import exif_orientation

        return raster.upright(exif_orientation(chunks[b"eXIf"]))
    return raster
