"""The chaos game: one orbit, computed four stretches at a time.

Each point waits for the one before, which leaves the processor idle. So four stretches of the
orbit run side by side, three of them from a guess. The maps contract, so a guessed orbit soon
meets the true one, and from a point that is equal bit for bit they stay equal. Only the points
before that meeting are computed again.
"""

import math

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.ifs.iteration import first_fixed_point, move
from selfsim_runtime.progress import track
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats
from selfsim_spec.ifs import SLOTS, SPLITMIX, Ifs

_BLOCK = 4 * 8200
"""Points per kernel call. Stretches a power of two apart would compete for the same cache sets."""

_INCREMENT, _FIRST, _SECOND = map(np.uint64, SPLITMIX)


@bare_kernel
def _play(
    maps: Floats,
    slots: NDArray[np.uint16],
    state: np.uint64,
    x: float,
    y: float,
    chosen: NDArray[np.uint16],
    orbit: Floats,
) -> None:
    """Fill `orbit` with the points after (x, y). `chosen` is scratch."""
    for word in range((len(orbit) + 3) // 4):
        state += _INCREMENT
        z = (state ^ (state >> np.uint64(30))) * _FIRST
        z = (z ^ (z >> np.uint64(27))) * _SECOND
        z ^= z >> np.uint64(31)
        for n in range(4):
            chosen[np.uint64(4 * word + n)] = slots[np.uint16(z >> np.uint64(16 * n))]

    stretch = np.uint64(len(orbit) // 4)
    p = q = r = s = x, y
    for step in range(stretch):
        i = np.uint64(step)
        j, k, m = i + stretch, i + stretch + stretch, i + stretch + stretch + stretch
        orbit[i, 0], orbit[i, 1] = p = move(maps, chosen[i], p[0], p[1])
        orbit[j, 0], orbit[j, 1] = q = move(maps, chosen[j], q[0], q[1])
        orbit[k, 0], orbit[k, 1] = r = move(maps, chosen[k], r[0], r[1])
        orbit[m, 0], orbit[m, 1] = s = move(maps, chosen[m], s[0], s[1])

    length = len(orbit) // 4
    for first in range(1, 5):  # the fifth stretch is the few points left over
        start, end = first * length, (first + 1) * length if first < 4 else len(orbit)
        if start > 0:
            x, y = orbit[start - 1, 0], orbit[start - 1, 1]
        for n in range(start, end):
            x, y = move(maps, chosen[n], x, y)
            if first < 4 and x == orbit[n, 0] and y == orbit[n, 1]:
                break
            orbit[n, 0], orbit[n, 1] = x, y


def probabilities(ifs: Ifs) -> Floats:
    a, b, c, d = ifs.coefficients.T[:4]
    weights = np.maximum(np.abs(a * d - b * c), (a * a + b * b + c * c + d * d) / 4 + 0.001)
    if ifs.maps[0].weight is not None:
        weights = np.array([w.weight for w in ifs.maps])
    weights /= weights.max()
    return np.asarray(weights / math.fsum(weights))


def chaos_game(ifs: Ifs, count: int, seed: int) -> Floats:
    maps = ifs.coefficients
    ends = np.rint(np.cumsum(probabilities(ifs)) * (SLOTS - len(maps))).astype(np.int64)
    slots = np.repeat(np.arange(len(maps), dtype=np.uint16), np.diff(ends, prepend=0) + 1)
    x, y = first_fixed_point(maps)
    orbit, chosen = np.empty((count, 2)), np.empty(_BLOCK, np.uint16)
    for first in track(range(0, count, _BLOCK), "Chaos game"):
        checkpoint()
        state = np.uint64((seed + first // 4 * SPLITMIX[0]) % 2**64)
        block = orbit[first : first + _BLOCK]
        _play(maps, slots, state, x, y, chosen, block)
        x, y = block[-1]
    return orbit
