"""NumPy's `.npy`, and arrays in general."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from selfsim.files.raster import Loaders, check_size, interleaved
from selfsim_spec.errors import FileError


@contextmanager
def open_npy(path: Path) -> Iterator[Loaders]:
    """A last axis of 1, 3 or 4 holds a pixel's channels. Leading axes count the pages."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    page_axes = 3 if array.ndim > 2 and array.shape[-1] in (1, 3, 4) else 2
    if array.ndim < 2 or array.size == 0:
        raise FileError(f"an array of shape {array.shape} is not an image")
    check_size(*array.shape[-page_axes:][:2])
    pages = np.ndindex(array.shape[:-page_axes])
    yield [partial(lambda page: interleaved(np.array(array[page])), page) for page in pages]
