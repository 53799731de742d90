"""DICOM's own regions: the contours of an RTSTRUCT, and the frames of a SEG."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.failures import naming
from selfsim.files.masks.patches import Drawing, Patch, check_one_kind, chosen_names
from selfsim.files.masks.polygons import bounds, filled_with_edges
from selfsim.files.masks.slabs import Slab, check_space
from selfsim.files.raster import Pixels
from selfsim.files.readers.dicom import frame_count, frame_samples, mask_kind, read_dicom
from selfsim.files.readers.dicom_slices import frame_in_space, of_frame
from selfsim.files.reading import ImageFile
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import FileError, ImageError

_ON_PLANE = 0.25  # of the distance between slices


def dicom_drawing(path: Path, image: ImageFile, as_one: bool) -> Drawing | None:
    """None if the file is an ordinary image."""
    with naming(path):
        data = read_dicom(path)
        if mask_kind(data) is None:
            return None
        regions = _Contours(data) if mask_kind(data) == "RTSTRUCT" else _Segments(data, path)
    check_space(image, regions.spaces, path)
    numbers, names = list(regions.names), list(regions.names.values())
    chosen = [numbers[at] for at in chosen_names([[name] for name in names], image, path)]
    if as_one:
        check_one_kind(names, image, path)
    with naming(path):
        slabs = {number: slab for number in chosen if (slab := regions.slab(number, image))}

    def on_page(page: int) -> Iterator[Patch]:
        for number, slab in slabs.items():
            named = {1: (number, regions.names[number] or None)}
            yield from slab.patches(image, page, number, named)

    return Drawing(on_page, lambda: False)


class _Contours:
    """An RTSTRUCT (PS3.3 C.8.8.6). A pixel is inside if an odd number of contours enclose it."""

    def __init__(self, data: Any) -> None:
        self._contours = {
            int(item.ReferencedROINumber): [
                contour
                for contour in item.get("ContourSequence") or []
                if contour.ContourGeometricType.startswith("CLOSED")
            ]
            for item in data.ROIContourSequence
        }
        rois = [roi for roi in data.StructureSetROISequence if self._contours.get(roi.ROINumber)]
        if not rois:
            raise FileError("it has no closed contour")
        self.names = {int(roi.ROINumber): str(roi.get("ROIName") or "") for roi in rois}
        self.spaces = [roi.get("ReferencedFrameOfReferenceUID") for roi in rois]

    def slab(self, number: int, image: ImageFile) -> Slab | None:
        """The contours, filled on the image's own grid of pixels."""
        rings = [np.array(c.ContourData, float).reshape(-1, 3) for c in self._contours[number]]
        steps, planes, sizes = _grid_along(rings, image)
        normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
        heights, own = planes @ normal, np.array([ring.mean(0) @ normal for ring in rings])
        gap = abs(np.diff(heights)).max() if len(heights) > 1 else _thickness(image)
        nearest = abs(own[:, None] - heights).argmin(1)
        strays = own - heights[nearest]
        among = (own > heights.min() - gap / 2) & (own < heights.max() + gap / 2)
        levels = np.unique(own.round(2))
        own_gap = np.diff(levels).min(initial=np.inf)
        if (abs(strays[among]) < _ON_PLANE * min(gap, own_gap)).all():  # drawn on these slices
            origins, keys = planes, np.where(among, nearest, -1)
        else:  # drawn on other slices: each holds for half of the way to the next
            at = abs(levels[:, None] - heights).argmin(1)
            origins = planes[at] + np.outer(levels - heights[at], normal)
            keys, gap = np.searchsorted(levels, own.round(2)), own_gap if len(levels) > 1 else gap
        inverse = np.linalg.pinv(steps)
        flat = defaultdict(list)
        for key, ring in zip(keys.tolist(), rings, strict=True):
            if key >= 0:
                flat[key].append((ring - origins[key]) @ inverse)
        every = [ring for some in flat.values() for ring in some]
        box = bounds(every).meet(Box.of_shape(sizes)) if every else None
        if box is None:
            return None
        empty = np.zeros(box.shape, bool)
        slices = (
            filled_with_edges(flat[k], box) if k in flat else empty for k in range(len(origins))
        )
        return Slab.of(steps, origins + np.array([box.left, box.top]) @ steps, slices, gap / 2)


def _thickness(image: ImageFile) -> float:
    assert image.geometry is not None
    return image.geometry.lengths[2]


def _grid_along(
    rings: Sequence[Floats], image: ImageFile
) -> tuple[Floats, Floats, tuple[int, int]]:
    """The image's planes that are parallel to the contours: their steps, origins and size."""
    depth = len(image) // image.full.stack.times
    origins = np.array([image.in_space(page)[2] for page in range(depth)])
    across, down, origin = image.in_space(0)
    rows, columns = image.own_shape(0)
    grids = [(np.array([across, down]), origins, (rows, columns))]
    if depth > 1:
        through = (origins[-1] - origin) / (depth - 1)
        for step, other, count, width in (
            (across, down, rows, columns),
            (down, across, columns, rows),
        ):
            planes = origin + np.outer(np.arange(count), other)
            grids.append((np.array([step, through]), planes, (depth, width)))
    for grid in grids:
        normal = np.cross(*grid[0]) / np.linalg.norm(np.cross(*grid[0]))
        if all(np.ptp(ring @ normal) < 0.1 + 1e-3 * np.ptp(ring, axis=0).max() for ring in rings):
            return grid
    raise ImageError(
        "its contours are oblique to the image's slices. Use the series that they were drawn on"
    )


class _Segments:
    """A SEG (PS3.3 C.8.20): binary, fractional with half as the bound, or a label map."""

    def __init__(self, data: Any, path: Path) -> None:
        self._data, self._count = data, frame_count(data, path)
        self._is_map = data.get("SegmentationType") == "LABELMAP"
        background = data.get("PixelPaddingValue", 0) if self._is_map else None
        self.names = {
            int(segment.SegmentNumber): str(segment.get("SegmentLabel") or "")
            for segment in data.SegmentSequence
            if segment.SegmentNumber != background
        }
        self.spaces = [data.get("FrameOfReferenceUID")]

    def slab(self, number: int, _image: ImageFile) -> Slab | None:
        data = self._data
        frames = [frame_in_space(data, at, "") for at in range(self._count)]
        placed = [frame for frame in frames if frame]
        if len(placed) < self._count or not all(placed[0].is_like(frame) for frame in placed):
            raise FileError(
                "its frames have no position in the patient. Export it as a label image"
            )
        own = [at for at in range(self._count) if self._is_map or self._segment(at) == number]
        if not own:
            return None
        heights = np.unique(np.round([frame.origin @ placed[0].normal for frame in placed], 3))
        gap = min(placed[0].thickness or np.inf, np.diff(heights).min(initial=np.inf))
        origins = np.array([placed[at].origin for at in own])
        slices = (self._inside(at, number) for at in own)
        return Slab.of(placed[0].steps, origins, slices, (1 if gap == np.inf else gap) / 2)

    def _segment(self, frame: int) -> int:
        group = of_frame(self._data, frame, "SegmentIdentificationSequence")
        return int(group.ReferencedSegmentNumber)

    def _inside(self, frame: int, number: int) -> Pixels:
        values = frame_samples(self._data, frame)
        half = (self._data.get("MaximumFractionalValue") or 1) / 2
        inside: Pixels = values == number if self._is_map else values >= half
        return inside
