"""Where a volume lies in space, and the one way in which all volumes are sliced.

Space is DICOM's: millimetres towards the patient's left, back and head (LPS). A volume's axes are
numbered 0 for columns, 1 for rows and 2 for slices.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfsim.files.raster import Pixels, Spacing
from selfsim_spec.arrays import Floats

FROM_RAS = np.array([-1.0, -1.0, 1.0])

_EQUALLY_FINE = 1.01  # steps within this ratio count as equal
_VIEWS = {  # by the direction through the slices: where columns, rows and slices run, and which way
    2: ((0, 1), (1, 1), (2, 1)),  # axial
    1: ((0, 1), (2, -1), (1, 1)),  # coronal
    0: ((1, 1), (2, -1), (0, 1)),  # sagittal
}


@dataclass(frozen=True, eq=False)
class Geometry:
    """The places of a volume's voxels."""

    steps: Floats
    """(3, 3): the move from one column to the next, then from one row, then from one slice."""
    origins: Floats
    """(slices, 3): the centre of each slice's first pixel."""
    placed: bool = True
    """False if the file gives the voxels' size, but not their directions or position."""
    flat: bool = False
    """Whether the file's space has two dimensions only."""
    frame: str | None = None
    """The DICOM frame of reference, which names the space."""

    @classmethod
    def regular(
        cls, steps: Floats, origin: Floats | None, slices: int, *, placed: bool = True
    ) -> "Geometry | None":
        """Evenly spaced slices, from two or three steps. None if the steps span no volume."""
        given, start = np.array(steps, float), np.zeros(3)
        full = np.zeros((3, 3))
        full[: len(given), : given.shape[1]] = given
        if origin is not None:
            start[: len(origin)] = origin
        if len(given) == 2 and (normal := np.cross(full[0], full[1])).any():
            full[2] = normal / np.linalg.norm(normal)
        if not (np.isfinite([*full, start]).all() and np.linalg.matrix_rank(full) == 3):
            return None
        origins = start + np.arange(slices)[:, None] * full[2]
        return cls(full, origins, placed, flat=given.shape[1] == 2)

    @property
    def lengths(self) -> list[float]:
        """Each step's length, to float32's precision, so that every format gives one figure."""
        return [float(str(length)) for length in np.linalg.norm(self.steps, axis=1).astype("f4")]

    @property
    def is_even(self) -> bool:
        strays = np.linalg.norm(np.diff(self.origins, axis=0) - self.steps[2], axis=1)
        return bool((strays < 0.05 * self.lengths[2]).all())

    @property
    def is_default(self) -> bool:
        """Whether this is the identity, which programs write when they are told no geometry."""
        identities = np.eye(3), np.diag(FROM_RAS)
        return not self.origins[0].any() and any((self.steps == eye).all() for eye in identities)

    def corners(self, shape: tuple[int, int]) -> Floats:
        """The centres of the eight outermost voxels."""
        ends = np.array(list(itertools.product((0, shape[1] - 1), (0, shape[0] - 1))))
        return np.concatenate([origin + ends @ self.steps[:2] for origin in self.origins[[0, -1]]])


class Slicing(NamedTuple):
    """Which stored axes become the columns, rows and pages, and which of those are reversed."""

    axes: tuple[int, ...] = (0, 1, 2)
    reversed: tuple[bool, ...] = (False, False, False)

    def of_volume(self, volume: Pixels) -> Pixels:
        """A stored (slices, rows, columns) array as (pages, rows, columns)."""
        turned = volume.transpose([2 - axis for axis in self.axes[::-1]])
        return turned[tuple(slice(None, None, -1 if back else 1) for back in self.reversed[::-1])]

    def spacing(self, geometry: Geometry) -> Spacing:
        return geometry.lengths[self.axes[1]], geometry.lengths[self.axes[0]]

    def page_in_space(self, geometry: Geometry, sizes: tuple[int, ...], page: int) -> Floats:
        """(3, 3): a page's step between columns, its step between rows, and its first pixel."""
        first = [0, 0, 0]
        for axis, back, at in zip(self.axes, self.reversed, (0, 0, page), strict=True):
            first[axis] = sizes[axis] - 1 - at if back else at
        origin = geometry.origins[first[2]] + np.array(first[:2]) @ geometry.steps[:2]
        across, down = (geometry.steps[self.axes[n]] * (1 - 2 * self.reversed[n]) for n in (0, 1))
        return np.array([across, down, origin])


AS_STORED = Slicing()


def _finest_planes(lengths: Floats) -> list[int]:
    """The axes across the planes whose pixels have the least longer side, and are squarest."""
    shorter, longer = np.sort([np.delete(lengths, axis) for axis in range(3)]).T
    fine = longer <= _EQUALLY_FINE * longer.min()
    return np.flatnonzero(fine & (shorter * _EQUALLY_FINE >= shorter[fine].max())).tolist()


def canonical_slicing(geometry: Geometry, sizes: tuple[int, ...]) -> Slicing:
    """Slices in the finest plane, seen as radiologists see them. Axial wins a tie."""
    lengths = np.array(geometry.lengths)
    cosines = geometry.steps / lengths[:, None]
    # The stored axis that runs most nearly to the left, the one to the back, the one to the head.
    along = max(itertools.permutations(range(3)), key=lambda a: abs(cosines[a, (0, 1, 2)]).sum())
    if sizes[2] == 1 or not geometry.is_even:
        through = [2]
    else:
        thin = [axis for axis in (0, 1) if sizes[axis] == 1]
        through = thin or _finest_planes(lengths)
    if not geometry.placed:
        return Slicing((*(axis for axis in range(3) if axis != through[-1]), through[-1]))
    view = next(view for direction, view in _VIEWS.items() if along[direction] in through)
    return Slicing(
        tuple(along[direction] for direction, _ in view),
        tuple(bool(cosines[along[direction], direction] * way < 0) for direction, way in view),
    )
