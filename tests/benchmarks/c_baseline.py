"""Build `exhaustive.c` for this processor and call it."""

import ctypes
import platform
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from selfsim_spec.similarity import SimilarityParameters

SOURCE = Path(__file__).with_name("exhaustive.c")
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-ffp-contract=fast", "-fopenmp"]
if platform.machine() == "x86_64":
    FLAGS.append("-mprefer-vector-width=512")


@cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "exhaustive.so")
        subprocess.run(["cc", *FLAGS, "-shared", "-fPIC", SOURCE, "-o", path, "-lm"], check=True)
        library = ctypes.CDLL(path)
    library.exhaustive_feature.restype = ctypes.c_double
    return library


@cache
def _levels(side):
    return SimilarityParameters().levels(side)


def c_features(image):
    """Every C_ij of an 8-bit image."""
    pixels, side = np.array(image, np.float64, order="C"), len(image)
    address = pixels.ctypes.data_as(ctypes.c_void_p)
    return {level: _library().exhaustive_feature(address, side, *level) for level in _levels(side)}


def c_tiles(image, side):
    """A row of features for each tile of an 8-bit image, whose sides the tile must divide."""
    grid = image.reshape(-1, side, image.shape[1] // side, side).swapaxes(1, 2)
    tiles = np.array(grid, np.float64, order="C")
    rows = np.empty((image.size // side**2, len(_levels(side))))
    _library().exhaustive_tiles(tiles.ctypes, len(rows), side, rows.shape[1], rows.ctypes)
    return rows
