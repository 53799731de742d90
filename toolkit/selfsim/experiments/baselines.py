"""The classical features that ours are compared with, for whole images of any sizes."""

import warnings
from collections.abc import Sequence

import numpy as np
from skimage.feature import local_binary_pattern
from skimage.measure import block_reduce

from selfsim.classical import ClassicalFeatures
from selfsim.files.raster import Pixels
from selfsim_runtime.progress import track
from selfsim_spec.arrays import Floats

NOTE = (
    "LBP is uniform local binary patterns at radii 1, 2 and 3. Co-occurrence has 32 grey levels, "
    "four directions and the distances 1, 3 and 5."
)


def shrunk(image: Pixels, scale: int) -> Floats:
    """The means of the whole boxes of scale × scale pixels."""
    rows, columns = (size - size % scale for size in image.shape)
    return np.asarray(block_reduce(image[:rows, :columns].astype(float), scale, np.mean))


def binary_patterns(images: Sequence[Pixels]) -> Floats:
    """Histograms of rotation-invariant uniform patterns (Ojala, Pietikäinen & Mäenpää 2002)."""

    def shares(image: Pixels, radius: int) -> Floats:
        codes = local_binary_pattern(image, 8 * radius, radius, "uniform").astype(int)
        return np.asarray(np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size)

    with warnings.catch_warnings(action="ignore"):  # that float pixels may be nearly equal
        rows = [[shares(image, radius) for radius in (1, 2, 3)] for image in track(images, "LBP")]
    return np.array([np.concatenate(row) for row in rows])


def cooccurrence(images: Sequence[Pixels], n_jobs: int | None) -> Floats:
    """By image, distance, direction and feature. All images share their grey levels."""
    low, high = float(min(map(np.min, images))), float(max(map(np.max, images)))
    grey_range = (low, high) if low < high else None
    classical = ClassicalFeatures(matrix_bits=5, grey_range=grey_range, n_jobs=n_jobs)
    wanted = [name.startswith("cooccurrence") for name in classical.get_feature_names_out()]
    return classical.transform(images)[:, wanted].reshape(len(images), 5, 4, -1)[:, ::2]
