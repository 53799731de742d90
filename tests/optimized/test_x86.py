"""The x86 instructions that are called by name equal what other processors get in their place."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.simd import load, store
from selfsim_optimized.x86 import deposit, dot_bytes, high_product

@bare_kernel
def compute(a, b, out, bits):
    x, y = load(a, 0, 64), load(b, 0, 64)
    store(out, 0, dot_bytes(x, x, y))
    store(out, 64, high_product(x, y))
    for at in range(len(bits)):
        bits[at, 2] = deposit(bits[at, 0], bits[at, 1])

random = np.random.default_rng(0)
unsigned, signed = random.integers(0, 256, 128, np.uint8), random.integers(-64, 65, 128, np.int8)
unsigned[:4], signed[:4] = 255, (64, 64, -64, -64)
a, b, out = unsigned.view(np.int16), signed.view(np.int16), np.empty(128, np.int16)
bits = np.array([[0b101, 0b11010, 0], [-1, -(2**63), 0], [-2, -1, 0], [-1, 0, 0]])
compute(a, b, out, bits)
products = (unsigned.astype(int) * signed).reshape(64, 2).sum(1)
assert (out[:64] == (products + a).astype(np.int16)).all()
assert (out[64:] == a.astype(int) * b >> 16).all()
print(bits[:, 2].tolist())
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}])
def test_products_of_short_integers_and_deposited_bits(processor, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | processor | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment)
    assert printed.decode().strip() == str([0b10010, -(2**63), -2, 0])
