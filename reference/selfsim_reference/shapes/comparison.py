"""The three methods that the paper compares FDG with. They replace its steps 5 and 6.

The paper only cites them, so ours are reconstructions (reading 18). Neil–Curtis applies a stored
code to the query. The coefficient method and MMVA take features from each sub-image's code, and
compare them by `divided_distance`.
"""

import math

import numpy as np

from selfsim_reference.pifs import apply, euclidean, normalised, sum_over_sub_images
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.pifs import Pifs
from selfsim_spec.shapes import MMVA_BINS, RANGE_SIZE


def neil_curtis(query: Bools, code: Pifs) -> float:
    """‖q − W(q)‖: how far the query is from being a fixed point of a stored code."""
    q = query.astype(np.float64)
    return euclidean(q, apply(code, q))


def divided_distance(first: Floats, second: Floats) -> float:
    """Eq. 20 with the Euclidean distance as S. Features have an entry for each sub-image."""
    return sum_over_sub_images(euclidean, first, second)


def coefficients(code: Pifs) -> Floats:
    """The normalised a1 to a6 of each sub-image's ranges, shape (N, M / N, 6)."""
    return normalised(code)[code.partition.members, :6]


def mapping_vector_histograms(code: Pifs) -> Floats:
    """MMVA: the vectors from range centre to domain centre, counted by length and angle.

    The shape is (sub-images, mappings, lengths, angles). Reading 44 has the bins.
    """
    partition = code.partition
    vectors = (code.domains + RANGE_SIZE - (partition.ranges + RANGE_SIZE // 2)).tolist()
    longest_squared = sum((side - 3 * RANGE_SIZE // 2) ** 2 for side in partition.sub_shape)
    counts = np.zeros((len(partition.members), 4, MMVA_BINS, MMVA_BINS))
    for sub_image, members in enumerate(partition.members):
        for i in members:
            y, x = vectors[i]
            # ⌊bins · length / longest⌋, in whole numbers so that a bin's edge is exact
            length = math.isqrt(MMVA_BINS**2 * (x**2 + y**2) // longest_squared)
            angle = int(MMVA_BINS * (math.atan2(y, x) % math.tau) / math.tau)
            counts[sub_image, code.mappings[i], min(length, MMVA_BINS - 1), angle] += 1
    return counts
