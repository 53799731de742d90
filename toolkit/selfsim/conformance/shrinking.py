"""Making a failing case small."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.conformance.messages import Array, Message


def _changes(values: NDArray[Any]) -> Iterator[Callable[[NDArray[Any]], NDArray[Any]]]:
    """To try in turn: clear ever smaller runs of entries, then make the rest small."""
    places = np.arange(values.size).reshape(values.shape)
    for halvings in range(1, values.size.bit_length() + 1):
        for run in np.array_split(places.ravel(), min(2**halvings, values.size)):
            yield lambda now, run=run: np.where(np.isin(places, run), 0, now)  # type: ignore[misc]
        yield lambda now: np.minimum(now, 1)
        yield lambda now: np.unique(now, return_inverse=True)[1].reshape(now.shape)


def plainer(latest: Callable[[], Message]) -> Iterator[Message]:
    """Requests whose arrays are a little plainer than those of the `latest` that failed."""
    for name, array in vars(latest()).items():
        for change in _changes(array.values) if isinstance(array, Array) else ():
            now = getattr(latest(), name)
            changed: Any = {name: type(array).of(change(now.values).astype(array.type))}
            if changed[name] != now:
                yield replace(latest(), **changed)
