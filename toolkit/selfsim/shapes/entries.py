"""Describing many shapes, from arrays or files, on all cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim.backends import Backend, shape_twin
from selfsim.files import ImageFile, find_images, labelled_images
from selfsim.files.writing import StrPath
from selfsim.shapes.extraction import ShapeLike, foreground, named, page_picture, split_objects
from selfsim.terminal import progress
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Bools
from selfsim_spec.checks import one_of
from selfsim_spec.errors import ImageError, LimitError, ParameterError, SelfsimError
from selfsim_spec.shapes import Description, ShapeParameters, ShapeTwin, check_visible
from selfsim_spec.silhouettes import POLARITIES, Polarity

MAX_SHAPES = 200_000
"""The most shapes in one index or evaluation."""

Shapes: TypeAlias = Iterable[ShapeLike] | StrPath
"""Masks, grey pictures and image files, or else one file or folder."""

Teller: TypeAlias = Callable[[SelfsimError], object]
OnError: TypeAlias = Teller | None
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


@dataclass(frozen=True)
class Specimen:
    """One array or file that has shapes in it."""

    image: ShapeLike
    name: str
    label: Any = None


def sources(shapes: Shapes, labels: Iterable[Any] | None = None, first: int = 0) -> list[Specimen]:
    """Pair shapes with labels. A file is named by its path, and an array by its number."""
    if isinstance(shapes, str | os.PathLike):
        shapes = find_images(shapes)
    if not isinstance(shapes, Iterable) or (getattr(shapes, "ndim", 0) == 2):
        raise ImageError("Pass a list of shapes, each a 2-D array or a file. For one, use [shape].")
    images = list(shapes)
    if isinstance(labels, str) or not isinstance(labels, Iterable | None):
        raise ParameterError(f"labels must be a list with a label for each shape, not {labels!r}.")
    given = [None] * len(images) if labels is None else list(labels)
    if len(given) != len(images) or not images:
        raise ParameterError(
            f"There are {len(images)} shapes and {len(given)} labels. "
            "Give at least one shape, and a label for each."
        )
    is_file = [isinstance(image, str | os.PathLike) for image in images]
    names = [str(images[n]) if file else f"shape {first + n}" for n, file in enumerate(is_file)]
    return list(map(Specimen, images, names, given))


def labelled_sources(
    shapes: Shapes, labels: Iterable[Any] | None, first: int = 0
) -> list[Specimen]:
    """As `sources`, where a folder labels its own files."""
    if labels is not None:
        found = sources(shapes, labels, first)
    elif isinstance(shapes, str | os.PathLike):
        found = sources(*labelled_images(shapes))
    else:
        raise ParameterError("Give a label for each shape, or a folder of labelled images.")
    check_count(found)
    return found


def check_count(shapes: Sized) -> None:
    if len(shapes) > MAX_SHAPES:
        raise LimitError(
            f"{len(shapes):,} shapes are over the limit of {MAX_SHAPES:,}. Split them up."
        )


@dataclass(frozen=True)
class Describer:
    """How arrays and files become entries."""

    parameters: ShapeParameters
    backend: Backend
    n_jobs: int | None
    polarity: Polarity = "auto"
    keep_masks: bool = False
    pages: bool = True
    """Whether each page of a file is a shape. If not, a file with several is refused."""
    objects: bool = False
    """Whether each object of a picture is a shape."""

    def entries(self, given: Sequence[Specimen], on_error: OnError = None) -> Iterator[Entry]:
        """The entries in order. Only a few pictures are in memory at a time."""
        one_of("polarity", self.polarity, POLARITIES)
        work = partial(self._batch, shape_twin(self.backend))
        size = min(16, 1 + len(given) // 32)
        batches = [given[start : start + size] for start in range(0, len(given), size)]
        done = stream_threads(work, batches, self.n_jobs)
        for results in done if on_error is None else progress(done, "Shapes", len(batches)):
            for result in results:
                if isinstance(result, Entry):
                    yield result
                elif on_error is None:
                    raise result
                else:
                    on_error(result)

    def _batch(self, twin: ShapeTwin, batch: Sequence[Specimen]) -> list[Entry | SelfsimError]:
        refused: list[tuple[int, SelfsimError]] = []
        found: list[tuple[str, Any, StoredMask | None]] = []

        def refuse(error: SelfsimError) -> None:
            refused.append((len(found), error.with_traceback(None)))

        def masks() -> Iterator[Bools]:
            for source in batch:
                for name, mask in self._masks(source, refuse):
                    stored = StoredMask.of(mask) if self.keep_masks else None
                    found.append((name, source.label, stored))
                    yield mask

        described = twin.describe(masks(), self.parameters)
        results: list[Entry | SelfsimError] = []
        for (name, label, stored), description in zip(found, described, strict=True):
            try:
                results.append(Entry(name, label, check_visible(description), stored))
            except SelfsimError as error:
                results.append(named(name, error))
        for position, refusal in reversed(refused):
            results.insert(position, refusal)
        return results

    def _masks(self, source: Specimen, refuse: Teller) -> Iterator[tuple[str, Bools]]:
        for name, picture in self._pictures(source, refuse):
            checkpoint()
            try:
                if not self.objects:
                    yield name, foreground(picture, self.polarity, self.backend)
                    continue
                objects = split_objects(picture, polarity=self.polarity, backend=self.backend)
                for (top, left, bottom, right), mask in objects.items():
                    yield f"{name} [{top}:{bottom}, {left}:{right}]", mask
            except SelfsimError as error:
                refuse(named(name, error))

    def _pictures(self, source: Specimen, refuse: Teller) -> Iterator[tuple[str, ArrayLike]]:
        if not isinstance(source.image, str | os.PathLike):
            yield source.name, source.image
            return
        try:
            with ImageFile(source.image) as file:
                for number in range(len(file)) if self.pages else [None]:
                    name = source.name if len(file) == 1 else f"{source.name} page {number}"
                    try:
                        yield name, page_picture(file.page(number))
                    except SelfsimError as error:
                        refuse(error)
        except SelfsimError as error:
            refuse(error)
