"""TIFF through tifffile: plain pages, the named axes of ImageJ and OME, and slides."""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from selfsim.files.boxes import Box
from selfsim.files.pyramids import is_reduced
from selfsim.files.raster import ORIENTATION_TAG, Raster, Spacing, check_size, check_volume
from selfsim.files.readers.arrays import array_stack
from selfsim.files.readers.tiff_metadata import channel_names, ome_images, page_spacing, tiff_raster
from selfsim.files.readers.tiff_tiles import read_plane
from selfsim.files.stack import Stack, fitting_axes, plane_numbers
from selfsim_spec.arrays import Ints
from selfsim_spec.errors import FileError

_ONE_IMAGE = {
    "svs",
    "ndpi",
    "scn",
    "bif",
    "philips",
    "qpi",
    "lsm",
}  # the rest is labels and previews
_DESCRIBED = {"ome", "imagej", "stk", "fluoview", "mmstack", "scanimage", *_ONE_IMAGE}


class Block(NamedTuple):
    """TIFF pages of one size and type, and where their planes belong."""

    pages: Sequence[Any]
    key: Any
    """The page whose tags hold for all of them."""
    numbers: Ints
    """(time, z, channel, separate sample): planes, counted through the pages."""
    spacing: Spacing | None
    samples_are: str | None = None

    def raster(self, time: int, z: int, channel: int, box: Box | None) -> Raster:
        box = box or Box(0, 0, self.key.imagelength, self.key.imagewidth)
        check_size(*box.shape)
        planes, per_page = [], math.prod(self.key.shaped[:2])
        for number in self.numbers[time, z, channel].tolist():
            at, number = divmod(number, per_page) if len(self.pages) > 1 else (0, number)
            if self.pages[at] is None:
                raise FileError("a plane is missing. Put all the files of the series in one folder")
            planes.append(read_plane(self.pages[at], number, box))
        samples = planes[0] if len(planes) == 1 else np.concatenate(planes, 2)
        return tiff_raster(self.key, samples, self.spacing, self.samples_are)


@contextmanager
def open_tiff(path: Path, axes: str | None) -> Iterator[Stack]:
    with tifffile.TiffFile(path) as tiff:
        _check_last_page(tiff)
        first = tiff.pages.first
        is_described = (
            axes or tiff.flags & _DESCRIBED or (first.is_shaped and len(tiff.series) == 1)
        )
        yield (is_described and _by_series(tiff, axes)) or _by_page(tiff)


def _check_last_page(tiff: Any) -> None:
    """tifffile stops at a broken link between pages, and returns those before it."""
    count = len(tiff.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (link,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if link or not count:
        raise FileError(f"it is truncated after {count} page(s). Copy or export it again")


def _by_series(tiff: Any, axes: str | None) -> Stack | None:
    """The images that the file describes. None if its description does not fit its pages."""
    first = tiff.series[0]
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    if stated > first.size // (first.keyframe.imagelength * first.keyframe.imagewidth):
        raise FileError(f"it is truncated before the last of {stated} pages. Copy it again")
    if axes and fitting_axes(axes, first.shape) and not _block(first, axes, None):
        check_volume(first.shape)
        return array_stack(
            first.asarray(maxworkers=1), axes, spacing=page_spacing(first.keyframe, None)
        )
    if first.kind in ("generic", "uniform") and not axes:
        return None
    chosen = tiff.series if first.kind == "ome" and not axes else [first]
    if first.kind == "scn":  # an overview comes first
        chosen = [max(tiff.series, key=lambda series: series.size)]
    omes = [*ome_images(tiff), *[None] * len(chosen)]
    named = [(s, ome) for s, ome in zip(chosen, omes, strict=False) if not _is_extra(s)]
    named = named or [(first, omes[0])]
    found = [_block(s, axes, page_spacing(s.keyframe, ome)) for s, ome in named]
    blocks = [block for block in found if block]
    if len(blocks) < len(found):
        return None
    series, ome = named[0]
    smaller = [_block(level, axes, None) for level in series.levels[1:]] if len(blocks) == 1 else []
    stack = _stack(blocks, [level for level in smaller if level], as_times=True)
    names = channel_names(tiff, ome, series, blocks[0].numbers[0, 0, :, 0].tolist())
    homes = {p.parent for s, _ in named if s.is_multifile for p in s if p} - {tiff}
    stack = replace(
        stack,
        names=names,
        levels=[replace(level, names=names) for level in stack.levels],
        files=sorted(Path(home.filehandle.path) for home in homes),
    )
    if not axes and series.kind == "shaped" and series.axes.endswith("QYX"):
        return replace(stack, unnamed=series.shape)
    if not axes and _may_be_pages(series):
        pages = _block(series, series.axes.replace("S", "Q"), blocks[0].spacing)
        return replace(stack, in_doubt=True, as_pages=pages and _stack([pages], [], as_times=True))
    return stack


def _is_extra(series: Any) -> bool:
    """The picture of a slide's label, or of the whole glass, which converters carry over."""
    name = series.name.lower().removesuffix(" image")
    return (
        name in ("label", "macro", "thumbnail", "overview") and series.keyframe.samplesperpixel > 2
    )


def _may_be_pages(series: Any) -> bool:
    """Unless told the axes, tifffile writes a stack of 3 or 4 pages as the planes of RGB."""
    key = series.keyframe
    is_unnamed = series.kind == "shaped" and "axes" not in series.parent.shaped_metadata[0]
    return is_unnamed and key.photometric == PHOTOMETRIC.RGB and key.shaped[0] > 1


def _block(series: Any, axes: str | None, spacing: Spacing | None) -> Block | None:
    """None unless the last axes are the rows, columns and samples of a page."""
    key, names = series.keyframe, axes or series.axes
    outer, _, inner = names.partition("YX")
    plane = series.shape[len(outer) :]
    if plane[:2] != key.shaped[2:4] or math.prod(plane[2:]) != key.shaped[4]:
        return None
    if key.shaped[4] > 1 and inner not in ("S", "C"):
        return None
    numbers = plane_numbers(series.shape[: len(outer)], outer)
    are = "channels" if inner == "C" else "colours" if axes and "S" in axes else None
    return Block(series, key, numbers, spacing, are)


def _by_page(tiff: Any) -> Stack:
    """The pages at full resolution: no thumbnails, pyramid levels or transparency masks."""
    pages = [page.aspage() for page in tiff.pages]
    if all(page.is_reduced for page in pages) and pages[0].subifds:  # a preview comes first
        pages = [page.aspage() for page in pages[0].pages]
    full = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
    if _is_pyramid(full):
        full = full[:1]
    levels = []
    if len(full) == 1:
        others = [page.aspage() for page in (*pages, *(full[0].pages or ()))]
        levels = [page for page in others if _is_level(full[0], page)]
        levels.sort(key=lambda page: -page.size)

    def block(page: Any) -> Block:
        numbers = plane_numbers(page.shaped[:2], "SZ")
        return Block([page], page, numbers, page_spacing(page, None))

    return _stack(list(map(block, full)), list(map(block, levels)), as_times=False)


def _is_level(full: Any, page: Any) -> bool:
    is_alike = (full.dtype, full.samplesperpixel) == (page.dtype, page.samplesperpixel)
    return is_alike and not page.is_mask and is_reduced(full.shaped[2:4], page.shaped[2:4])


def _is_pyramid(pages: Sequence[Any]) -> bool:
    """Pages that keep shrinking by half or more, if they are tiled or there are three."""
    return (pages[0].is_tiled or len(pages) > 2) and all(
        _is_level(page, below) and below.imagewidth <= page.imagewidth / 2 + 1
        for page, below in itertools.pairwise(pages)
    )


def _stack(blocks: Sequence[Block], levels: Sequence[Block], *, as_times: bool) -> Stack:
    """Blocks one after another. With `as_times` they are separate images, like time points."""
    if len({block.numbers.shape[2] for block in blocks}) > 1:
        raise FileError("its images differ in their channels. Save each in a file of its own")
    places = [(block, t, z) for block in blocks for t, z in np.ndindex(block.numbers.shape[:2])]
    depths = {block.numbers.shape[1] for block in blocks}
    times = len(places) // (min(depths) if len(depths) == 1 else 1) if as_times else 1
    shapes = {block.key.shaped[2:4] for block in blocks}
    is_upright = all(block.key.tags.valueof(ORIENTATION_TAG, 1) == 1 for block in blocks)
    shape = shapes.pop() if len(shapes) == 1 and is_upright else None
    key = blocks[0].key

    def load(page: int, plane: int, box: Box | None) -> Raster:
        block, time, z = places[page]
        return block.raster(time, z, plane, box)

    return Stack(
        load,
        len(places),
        times,
        blocks[0].numbers.shape[2],
        shape=shape,
        by_box=bool(shape) and (key.is_final or len(key.dataoffsets) > key.shaped[0]),
        is_slide=key.is_tiled or bool(levels),
        levels=[_stack([level], [], as_times=as_times) for level in levels if shape],
    )
