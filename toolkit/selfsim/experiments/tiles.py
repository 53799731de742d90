"""The first paper's samples: a few squares from each image, none overlapping."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from selfsim.files import Channel, labelled_images, read_pages
from selfsim.files.raster import Pixels
from selfsim.files.writing import StrPath
from selfsim.textures.tiling import grid_corners
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.checks import one_of
from selfsim_spec.errors import FileError, ImageError
from selfsim_spec.images import grey_image

T = TypeVar("T")

Cut = Callable[[Pixels], list[Pixels]]

SIDES = (8, 16, 32, 64, 128, 256, 512)


def labelled_classes(folder: StrPath) -> tuple[list[Path], list[str]]:
    """The images of a folder and their labels, if there are enough to validate."""
    paths, labels = labelled_images(folder)
    sizes = Counter(labels)
    rarest, size = sizes.most_common()[-1]
    if len(sizes) < 2 or size < 2:
        raise FileError(
            f"Validation needs two classes or more with two images or more each, but {folder} has "
            f"{len(sizes)} class(es), and {rarest!r} has {size} image(s). Put each class in a "
            "sub-folder, or name the files like apple-1.png."
        )
    return paths, labels


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most so many of the items, each from the middle of an equal stretch."""
    count = min(most, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]


def _grid(pixels: Pixels, side: int) -> list[Pixels]:
    """The tiles of the largest central part that they fill without overlap."""
    margins = np.array(pixels.shape) % side
    corners = grid_corners(tuple(pixels.shape - margins), side) + margins // 2
    return [pixels[top : top + side, left : left + side] for top, left in corners]


def read_tiles(
    paths: Sequence[Path], side: int, most: int, channel: Channel, n_jobs: int | None
) -> list[list[Pixels]]:
    """For each file, at most so many tiles from a centred grid on each of its pages."""
    side = one_of("tile", side, SIDES)
    return read_parts(paths, side, lambda pixels: _grid(pixels, side), channel, n_jobs, most)


def read_parts(
    paths: Sequence[Path],
    least: int,
    cut: Cut,
    channel: Channel,
    n_jobs: int | None,
    most: int | None = None,
) -> list[list[Pixels]]:
    """For each file, what is `cut` from its pages that are at `least` so high and wide.

    At `most` so many parts are kept. None keeps all those of the middle page.
    """

    def read(path: Path) -> list[Pixels]:
        pages = (page.pixels for page in read_pages(path, channel=channel))
        large = [pixels for pixels in pages if min(pixels.shape) >= least]
        if not large:
            raise ImageError(
                f"{path} is smaller than the {least} px that are needed. Choose a smaller tile."
            )
        parts = (
            cut(large[len(large) // 2])
            if most is None
            else evenly([part for pixels in large for part in cut(pixels)], most)
        )
        try:
            for part in parts:
                grey_image(part)
        except ImageError as error:
            raise ImageError(f"Cannot use {path}. {error}") from None
        return [part.copy() for part in parts]

    by_file = list(track(stream_threads(read, paths, n_jobs), "Reading", len(paths)))
    types = {
        np.dtype(tiles[0].dtype).name: path for path, tiles in zip(paths, by_file, strict=True)
    }
    if len(types) > 1:
        found = " and ".join(f"{name} ({path})" for name, path in types.items())
        raise FileError(f"Grey values of {found} are not comparable. Convert them to one type.")
    return by_file
