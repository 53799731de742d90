"""The PIFS kernels stay inside their arrays. Ordinary runs do not check that."""

import os
import subprocess
import sys

SEARCHES = """
import numba, numpy as np, pytest, selfsim
from selfsim.testing.awkward import awkward_image
from selfsim.testing.strategies import pattern
from selfsim_optimized.simd import load, total

with pytest.raises(IndexError):  # the check sees vectors too
    numba.njit(lambda values: total(load(values, 1, 4)))(np.zeros(4))

for size, step, division in (2, 1, 1), (3, 2, (1, 2)), (5, 3, 2), (8, 1, 1), (9, 1, 1), (17, 2, 1):
    for image in pattern("two-level", (34, 37)), awkward_image("wide", (61, 70)):
        code = selfsim.encode(image, size, step, 8, division)
        selfsim.decode(code, iterations=1, zoom=2)
selfsim.encode(pattern("noise", (200, 200)), 4, n_jobs=3)
"""


def test_the_searches_stay_inside_their_arrays():
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", SEARCHES], env=checking, check=True)
