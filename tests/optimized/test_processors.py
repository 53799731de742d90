"""The vector code compiles for other processors, and the answers do not change by a bit."""

import os
import subprocess
import sys

import pytest
from llvmlite import binding

DIGEST = """
import hashlib
import selfsim
from selfsim.testing.strategies import pattern

image = pattern("smooth", (64, 64)) + pattern("noise", (64, 64)) / 50
arrays = [a for found in selfsim.similarity_matches(image).values() for a in vars(found).values()]
arrays.append(selfsim.decode(selfsim.encode(image, isometries=8)))
shapes = [image[:40, left:] > image.mean() for left in range(6)]
for method in "learned", "fdg", "neil-curtis":  # between them, every vector kernel for shapes
    index = selfsim.shapes.ShapeIndex(method).add(shapes[1:], list("aabbb"))
    arrays.append(index.distances(shapes))
print(hashlib.sha256(b"".join(repr(a).encode() if isinstance(a, float) else a.tobytes()
                              for a in arrays)).hexdigest())
"""


def digest(**environment):
    return subprocess.check_output([sys.executable, "-c", DIGEST], env=os.environ | environment)


@pytest.mark.parametrize("processor", ["generic", "haswell"])
def test_answers_do_not_depend_on_the_processor(processor):
    if processor == "haswell" and not binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run AVX2")
    assert digest(NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES="") == digest()
