"""Describing many shapes, from arrays or files, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim.backends import shape_twin
from selfsim.shapes.extraction import Extractor
from selfsim.shapes.scenes import Part, named, parts_of
from selfsim.shapes.specimens import Specimen
from selfsim_runtime.progress import track
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import SelfsimError
from selfsim_spec.shapes import Description, ShapeParameters, check_visible

OnError: TypeAlias = Callable[[SelfsimError], object] | None
"""Is told of each shape that is refused, which is then left out. None raises the refusal."""


@dataclass(frozen=True, eq=False)
class StoredMask:
    """A mask in little room: the places where it changes value in raster order, from False."""

    shape: tuple[int, int]
    changes: NDArray[np.int32] = field(repr=False)

    @classmethod
    def of(cls, mask: Bools) -> "StoredMask":
        changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False)).astype(np.int32)
        return cls((mask.shape[0], mask.shape[1]), changes)

    def unpack(self) -> Bools:
        lengths = np.diff(self.changes, prepend=0, append=self.shape[0] * self.shape[1])
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Entry:
    """One described shape."""

    name: str
    label: Any
    description: Description
    mask: StoredMask | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for the same picture under the same name and label."""
        return self.name, self.label, self.mask and (self.mask.shape, self.mask.changes.tobytes())


_Found: TypeAlias = tuple[str, Any, Bools]


@dataclass(frozen=True)
class Describer:
    """How arrays and files become entries."""

    parameters: ShapeParameters
    extractor: Extractor
    n_jobs: int | None
    queries: bool = False
    """Whether one view of each shape is enough."""
    keep_masks: bool = False
    pages: bool = True
    """Whether each page of a file is a shape. If not, a file with several is refused."""
    objects: bool = False
    """Whether each object of a picture is a shape."""

    def entries(self, given: Sequence[Specimen], on_error: OnError = None) -> Iterator[Entry]:
        """The entries in order. Only a few pictures are in memory at a time."""
        size = min(16, 1 + len(given) // 32)
        batches = [given[start : start + size] for start in range(0, len(given), size)]
        done = stream_threads(self._batch, batches, self.n_jobs)
        for results in track(done, "Describing shapes", len(batches)):
            for result in results:
                if isinstance(result, Entry):
                    yield result
                elif on_error is None:
                    raise result
                else:
                    on_error(result)

    def _batch(self, batch: Sequence[Specimen]) -> list[Entry | SelfsimError]:
        slots: list[tuple[str, Any, StoredMask | None] | SelfsimError] = []

        def masks() -> Iterator[Bools]:
            for found in (found for specimen in batch for found in self._masks(specimen)):
                if isinstance(found, SelfsimError):
                    slots.append(found.with_traceback(None))
                else:
                    name, label, mask = found
                    slots.append((name, label, StoredMask.of(mask) if self.keep_masks else None))
                    yield mask

        def entry(name: str, label: Any, stored: StoredMask | None) -> Entry | SelfsimError:
            try:
                return Entry(name, label, check_visible(next(described)), stored)
            except SelfsimError as error:
                return named(name, error)

        twin = shape_twin(self.extractor.backend)
        described = iter(twin.describe(masks(), self.parameters, self.queries))
        return [slot if isinstance(slot, SelfsimError) else entry(*slot) for slot in slots]

    def _masks(self, specimen: Specimen) -> Iterator[_Found | SelfsimError]:
        try:
            for part in parts_of(specimen.shape, specimen.name, None, self.pages):
                checkpoint()
                label = part.label if specimen.label is None and part.label else specimen.label
                try:
                    yield from ((name, label, mask) for name, mask in self._extracted(part))
                except SelfsimError as error:
                    yield named(part.name, error)
        except SelfsimError as error:
            yield error

    def _extracted(self, part: Part) -> list[tuple[str, Bools]]:
        if not self.objects:
            return [(part.name, self.extractor.object(part.read()))]
        return [
            (f"{part.name} [{top}:{bottom}, {left}:{right}]", mask)
            for (top, left, bottom, right), mask in self.extractor.objects(part.read())
        ]
