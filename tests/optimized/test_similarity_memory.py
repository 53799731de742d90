"""With every access checked, and in the vector width that this processor does not use."""

import os
import subprocess
import sys

from selfsim_optimized.simd import WIDTH

DIGEST = """
import hashlib, os
import numpy as np
from selfsim_optimized import simd
simd.WIDTH = int(os.environ.get("WIDTH", simd.WIDTH))
from selfsim_optimized.similarity import tile_features, tile_matches
from selfsim_spec.similarity import SimilarityParameters

random = np.random.default_rng(0)
image = np.float32(random.normal(size=(140, 140)).cumsum(0).cumsum(1) + random.random((140, 140)))
image[100:, :40], image[:30, 100:], image[70, 70] = 1, np.tile(image[:5, :4], (6, 10)), -3e38
for variant, stage, bounds in ("pfaic", None, [np.inf] * 3), ("pfamsc", 3, (30, 9, 1)), (
    "pfacms", 2, (30, 9, 1)
):
    for side, tiles in (4, 9), (8, 9), (16, 9), (4, 1), (8, 1), (16, 1), (32, 3), (64, 2), (128, 1):
        options = {"variant": variant, "stage": stage, "bounds": bounds}
        parameters = SimilarityParameters(acceptable_error=stage or 0, **options)
        corners = random.integers(0, 141 - side, (tiles, 2))
        found = tile_matches(image, corners, side, parameters)
        print(variant, side, hashlib.sha256(b"".join(each.tobytes() for each in found)).hexdigest())
windows = np.argwhere(np.ones((4, 5))) * 16
print(tile_features(image, windows, 16, SimilarityParameters()).tolist())
print(tile_features(image, windows, 64, SimilarityParameters(2, 4)).tolist())
"""

OUTSIDE = """
import numpy as np
from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.memory import span
from selfsim_optimized.simd import load, total

@bare_kernel
def four_from(array, at):
    return total(load(span(array) + 1, at, 4))

for at in 3, 4, -1:
    try:
        print(four_from(np.ones(8), at))
    except IndexError:
        print("outside")
"""


def output(folder, program, **environment):
    (folder / "program.py").write_text(program)
    command = [sys.executable, folder / "program.py"]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


def test_the_search_stays_in_its_memory_and_gives_the_same_bits(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert output(tmp_path, OUTSIDE, **checked) == ["4.0", "outside", "outside"]
    other = output(tmp_path, DIGEST, WIDTH=str(24 - WIDTH), **checked)
    assert other == output(tmp_path, DIGEST)
