"""Where DICOM frames lie, and their order in a volume."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from selfsim.files.geometry import Geometry
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import FileError

SAME_PLACE = 1e-3
"""Slices that are this many millimetres apart are at one position."""


class Frame(NamedTuple):
    """One slice in space."""

    steps: Floats
    """(2, 3): the move from one column to the next, and from one row to the next."""
    origin: Floats
    thickness: float | None
    name: str
    number: int = 0
    """Its Instance Number, or 0."""

    @property
    def normal(self) -> Floats:
        normal: Floats = np.cross(*self.steps)
        return normal / np.linalg.norm(normal)

    def is_like(self, other: "Frame") -> bool:
        return bool(abs(self.steps - other.steps).max() < 1e-3 * abs(self.steps).max())


def of_frame(data: Any, frame: int, group: str) -> Any:
    """Where a frame's attributes are: enhanced files nest them in functional groups."""
    own = data.get("PerFrameFunctionalGroupsSequence") or []
    for groups in *([own[frame]] if frame < len(own) else []), *_shared(data):
        if groups.get(group):
            return groups.get(group)[0]
    return data


def _shared(data: Any) -> Any:
    return data.get("SharedFunctionalGroupsSequence") or []


def frame_in_space(data: Any, frame: int, name: str) -> Frame | None:
    """None if the file does not say where the frame lies."""
    measures = of_frame(data, frame, "PixelMeasuresSequence")
    place = of_frame(data, frame, "PlanePositionSequence")
    cosines = of_frame(data, frame, "PlaneOrientationSequence").get("ImageOrientationPatient")
    origin, spacing = place.get("ImagePositionPatient"), measures.get("PixelSpacing")
    if [np.size(value) for value in (cosines, origin, spacing)] != [6, 3, 2]:
        return None
    steps = np.array(cosines, float).reshape(2, 3) * np.array(spacing, float)[::-1, None]
    if not np.cross(*steps).any():
        return None
    between = float(measures.get("SpacingBetweenSlices") or 0)
    thickness = abs(between) or abs(float(measures.get("SliceThickness") or 0)) or None
    found = Frame(steps, np.array(origin, float), thickness, name)
    if place is data and frame:  # older files give the first frame's position alone
        offsets = data.get("GridFrameOffsetVector")
        shift = float(offsets[frame]) - float(offsets[0]) if offsets else frame * between
        return found._replace(origin=found.origin + shift * found.normal) if shift else None
    return found


def arranged(frames: Sequence[Frame], *, keep_order: bool) -> tuple[list[int], int, Geometry]:
    """The frames' numbers by time and then by position, how many times there are, and the volume.

    Frames at one position are its time points, in the order given. With `keep_order`, slices run
    the way that the first and the last frame do.
    """
    normal = frames[0].normal
    heights = np.array([frame.origin @ normal for frame in frames])
    if keep_order and heights[-1] < heights[0]:
        normal, heights = -normal, -heights
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > SAME_PLACE) + 1
    places = [sorted(place.tolist()) for place in np.split(order, starts)]
    times = max(map(len, places))
    if short := next((place for place in places if len(place) < times), None):
        full = next(place for place in places if len(place) == times)
        raise FileError(
            f"{times} slices lie at the position of {frames[full[0]].name}, and {len(short)} at "
            f"that of {frames[short[0]].name}. Remove the extra slices, or add the missing ones"
        )
    slices = [frames[place[0]] for place in places]
    _check_gaps(slices, normal, by_number=times == 1)
    origins = np.array([frame.origin for frame in slices])
    through = (origins[-1] - origins[0]) / max(len(slices) - 1, 1)
    if len(slices) == 1:
        through = normal * (slices[0].thickness or 1)
    geometry = Geometry(np.array([*frames[0].steps, through]), origins)
    return [place[time] for time in range(times) for place in places], times, geometry


def _check_gaps(slices: Sequence[Frame], normal: Floats, by_number: bool) -> None:
    """A gap wider than the others is a missing slice, unless the slices there are thicker.

    Where all gaps are alike, skipped numbers and thin slices show that some are missing.
    """
    heights = np.array([frame.origin @ normal for frame in slices])
    gaps, skips = np.diff(heights), abs(np.diff([frame.number for frame in slices]))
    thicknesses = np.array([frame.thickness or 0 for frame in slices])
    varies = thicknesses.max() > 1.1 * thicknesses.min()
    usual = gaps.min(initial=np.inf)
    if by_number and len(gaps) and skips.min() > 1:
        step = usual / skips.min()
        is_thin = abs(step - thicknesses[0]) < 0.2 * step if thicknesses[0] else len(gaps) == 1
        usual = step if is_thin else usual
    for at in np.flatnonzero(gaps > 1.5 * usual).tolist():
        if not (varies and gaps[at] < 1.5 * thicknesses[at : at + 2].max()):
            count = round(gaps[at] / usual) - 1
            raise FileError(
                f"{'a slice is' if count == 1 else f'{count} slices are'} missing between "
                f"{slices[at].name} at {heights[at]:g} mm and {slices[at + 1].name} at "
                f"{heights[at + 1]:g} mm, where slices are {usual:g} mm apart. "
                "Copy the whole series again"
            )
