"""Arrays with named axes: in memory, in a `.npy`, or behind another format's header."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import TRUNCATED, naming
from selfsim.files.raster import Pixels, Raster, interleaved
from selfsim.files.stack import Stack, fitting_axes, plane_numbers
from selfsim_spec.errors import FileError, ImageError


class ArrayOnDisk:
    """An array in C order in an open file. It is read, not mapped, so truncation cannot crash."""

    def __init__(self, file: IO[bytes], offset: int, dtype: Any, shape: tuple[int, ...]) -> None:
        self._file, self._offset, self.dtype, self.shape = file, offset, np.dtype(dtype), shape
        self._strides = [math.prod(shape[n + 1 :]) * self.dtype.itemsize for n in range(len(shape))]
        if file.seek(0, 2) < offset + shape[0] * self._strides[0]:
            raise FileError(TRUNCATED)

    def __getitem__(self, index: tuple[int | slice, ...]) -> Pixels:
        axis = next(axis for axis, part in enumerate(index) if isinstance(part, slice))
        start = self._offset + sum(map(int.__mul__, index[:axis], self._strides))  # type: ignore[arg-type]
        rows = range(self.shape[axis])[index[axis]]
        assert isinstance(rows, range)
        inner, rest, stride = self.shape[axis + 1 :], index[axis + 1 :], self._strides[axis]
        columns = range(inner[0])[rest[0]] if rest else None
        if isinstance(columns, range) and 2 * len(columns) < inner[0]:  # a narrow box, row by row
            array = np.empty((len(rows), len(columns), *inner[1:]), self.dtype)
            for row, line in zip(rows, array, strict=True):
                self._fill(line, start + row * stride + columns.start * self._strides[axis + 1])
            return array[:, :, *rest[1:]]
        array = np.empty((len(rows), *inner), self.dtype)
        self._fill(array, start + rows.start * stride)
        return array[:, *rest]

    def _fill(self, array: Pixels, start: int) -> None:
        self._file.seek(start)
        if self._file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:  # type: ignore[attr-defined]
            raise FileError(TRUNCATED)


class DecodedArray:
    """An array that is decoded whole when a part of it is first wanted."""

    def __init__(self, shape: Sequence[int], decode: Callable[[], Pixels]) -> None:
        self.shape, self._decode = tuple(shape), cache(decode)

    def __getitem__(self, index: tuple[int | slice, ...]) -> Pixels:
        return self._decode()[index]


def array_stack(array: Any, axes: str, **meaning: Any) -> Stack:
    """The pages of anything that is indexed like an array. `meaning` goes to each raster."""
    outer = [axis for axis, name in enumerate(axes) if name not in "YXS"]
    sizes = [array.shape[axis] for axis in outer]
    numbers = plane_numbers(sizes, "".join(axes[axis] for axis in outer))[..., 0]
    times, depth, planes = numbers.shape
    inner = [name for name in axes if name in "YXS"]
    order = [inner.index(name) for name in "YXS" if name in inner]
    shape = array.shape[axes.index("Y")], array.shape[axes.index("X")]

    def load(page: int, plane: int, box: Box | None) -> Raster:
        places = iter(np.unravel_index(numbers[*divmod(page, depth), plane], sizes or [1]))
        parts = dict(zip("YX", box.slices, strict=True)) if box else {}
        index = tuple(
            parts.get(name, slice(None)) if name in "YXS" else int(next(places)) for name in axes
        )
        part = array[index].transpose(order)
        if part.dtype.names:  # NIfTI's colours
            part = np.stack([part[name] for name in part.dtype.names], -1)
        if not isinstance(part, np.ma.MaskedArray):
            return interleaved(part, **meaning)
        missing = np.asarray(np.atleast_3d(np.ma.getmaskarray(part)).any(2))
        return interleaved(part.data, missing=missing, **meaning)

    return Stack(load, times * depth, times, planes, shape=shape, by_box=True)


def _unnamed_stack(array: Any, axes: str | None, samples: tuple[int, ...]) -> Stack:
    """By default a short last axis holds a pixel's colours, and leading axes count pages."""
    if axes:
        return array_stack(array, fitting_axes(axes, array.shape))
    pages = array_stack(array, "YX".rjust(len(array.shape), "Q"))
    if len(array.shape) == 2 or array.shape[-1] not in samples:
        return replace(pages, unnamed=array.shape)
    return replace(array_stack(array, "YXS".rjust(len(array.shape), "Q")), as_pages=pages)


@contextmanager
def open_npy(path: Path, axes: str | None) -> Iterator[Stack]:
    header = np.load(path, mmap_mode="r", allow_pickle=False)  # its pixels are never touched
    if header.ndim < 2 or header.size == 0:
        raise FileError(f"an array of shape {header.shape} is not an image")
    if not header.flags.c_contiguous or not (axes or "YX").rstrip("SC").endswith("YX"):
        yield _unnamed_stack(np.load(path, allow_pickle=False), axes, (1, 3, 4))
        return
    with path.open("rb") as file:
        array = ArrayOnDisk(file, header.offset, header.dtype, header.shape)
        yield _unnamed_stack(array, axes, (1, 3, 4))


def stack_in_memory(source: Any, axes: str | None) -> Stack:
    """An array, a masked array or a Pillow image."""
    if hasattr(source, "getbands"):  # so that Pillow is imported only for its own images
        from selfsim.files.readers.pillow import pillow_raster

        return Stack.of_pages([lambda: pillow_raster(source, source.tell())])
    array = None
    with suppress(ValueError):  # rows that differ in length
        array = source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
    if array is None or array.dtype.kind not in "biuf":
        raise ImageError("An image must be a path, or a rectangular array of real numbers.")
    if array.ndim < 2 or not array.size:
        raise ImageError(
            f"An image must be a 2-D grey or an RGB array, not one of shape {array.shape}."
        )
    if array.ndim == 2 and not axes and type(array) is np.ndarray:  # the usual case, quickly
        raster = Raster(array[..., None])
        return Stack(lambda *_: raster, shape=(len(array), array.shape[1]))
    with naming("the array"):
        return replace(_unnamed_stack(array, axes, (1, 2, 3, 4)), by_box=False)
