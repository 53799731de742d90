"""The search as the toolkit calls it: on a checked image that fills the canvas, giving a `Pifs`."""

import numpy as np

from selfsim_reference.pifs.search import search
from selfsim_runtime.progress import task
from selfsim_spec.arrays import Bools
from selfsim_spec.images import GreyImage
from selfsim_spec.pifs import Partition, Pifs


def encode(image: GreyImage, partition: Partition, n_jobs: int | None = None) -> Pifs:
    """The code of a grey image."""
    with task("Encoding"):
        pixels = image.pixels.astype(image.dtype)  # the type tells `rounding` how precise they are
        code = search(pixels, partition, partition.parameters.max_contrast)
    return Pifs.found(partition, image, *map(np.array, zip(*code, strict=True)))


def encode_binary(silhouette: Bools, partition: Partition) -> Pifs:
    """The code of a binary image, which has no contrast or brightness."""
    code = search(silhouette.astype(float), partition, max_contrast=None)
    domains, mappings, a7, a8 = map(np.array, zip(*code, strict=True))
    return Pifs(partition, domains, mappings, a7, a8, pixel_type="bool")
