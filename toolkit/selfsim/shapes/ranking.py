"""Step 7: the nearest shapes of a base, found a few queries at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.shapes import Description, Matcher

T = TypeVar("T")

_PAIRS_AT_A_TIME = 1 << 16


def nearest(distances: Floats, k: int) -> tuple[Floats, Ints]:
    """The k least distances of each row, and their columns. The earlier column wins a tie."""
    kth = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    rows, columns = np.divmod(np.flatnonzero(distances <= kth), distances.shape[1])
    order = np.lexsort((distances[rows, columns], rows))
    chosen = columns[order[np.searchsorted(rows, np.arange(len(kth)))[:, None] + np.arange(k)]]
    return np.take_along_axis(distances, chosen, axis=1), chosen


def by_blocks(
    matcher: Matcher,
    base_size: int,
    queries: Sequence[Description],
    keep: Callable[[Floats, slice], T],
    n_jobs: int | None,
) -> Iterator[T]:
    """`keep(distances, rows)` for each block of queries, so no matrix of all pairs is ever held."""
    size = min(max(_PAIRS_AT_A_TIME // base_size // 8, 1), 4) * 8
    blocks = [
        slice(start, min(start + size, len(queries))) for start in range(0, len(queries), size)
    ]
    done = stream_threads(lambda rows: keep(matcher(queries[rows]), rows), blocks, n_jobs)
    return track(done, "Comparing shapes", len(blocks))
