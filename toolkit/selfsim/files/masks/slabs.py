"""Labelled voxels in space, and their cut by a page of an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.masks.patches import Names, Patch, label_boxes, layer_patches
from selfsim.files.raster import Pixels
from selfsim.files.reading import ImageFile
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import ImageError

_NUDGE = np.array([2e-3, 3e-3, 5e-3])
"""Of a pixel. It decides alike for every storage order where a centre lies between two voxels."""


@dataclass(frozen=True, eq=False)
class Slab:
    """Parallel slices of labels, each cropped to its regions. They need not be evenly spaced."""

    steps: Floats
    """(2, 3): the move from one column to the next, and from one row to the next."""
    origins: Floats
    values: Pixels
    """(slices, rows, columns), by ascending height along `normal`."""
    reach: float
    """How far from its plane a slice holds."""

    @classmethod
    def of(
        cls, steps: Floats, origins: Floats, slices: Iterator[Pixels], reach: float
    ) -> "Slab | None":
        """None if every slice is empty."""
        cropped = [(box, box and s[box.slices].copy()) for s in slices for box in [Box.around(s)]]
        parts = [(box, part) for box, part in cropped if box and part is not None]
        if not parts:
            return None
        whole = Box.joining(box for box, _ in parts)
        order = np.argsort(origins @ _normal(steps), kind="stable")
        values = np.zeros((len(order), *whole.shape), np.result_type(*{p.dtype for _, p in parts}))
        for layer, (box, part) in zip(values, (cropped[at] for at in order), strict=True):
            if box:
                layer[box.within(whole)] = part
        return cls(steps, origins[order] + np.array([whole.left, whole.top]) @ steps, values, reach)

    def patches(self, image: ImageFile, page: int, layer: int, names: Names) -> Iterator[Patch]:
        if cut := self._cut(image.in_space(page), image.own_shape(page)):
            whole, values = cut
            boxes = ((v, box.moved(whole.top, whole.left)) for v, box in label_boxes(values))
            yield from layer_patches(page, layer, partial(_padded, values, whole), boxes, names)

    def _cut(self, page: Floats, shape: tuple[int, int]) -> tuple[Box, Pixels] | None:
        """The label nearest to each pixel's centre, within the box that the slab may cover."""
        steps, normal = page[:2], _normal(self.steps)
        through = _normal(steps) * np.linalg.norm(steps, axis=1).min()
        origin = page[2] + _NUDGE @ [*steps, through]
        box = self._shadow(steps, origin).meet(Box.of_shape(shape))
        if box is None:
            return None
        rows, columns = np.ogrid[box.slices]

        def along(direction: Floats) -> Floats:
            """Each pixel's place along a direction. Leaving out idle terms keeps it 1-D."""
            place = np.full((1, 1), origin @ direction)
            for rate, at in zip(steps @ direction, (columns, rows), strict=True):
                place = place + rate * (at.mean() if abs(rate) * at.size < 1e-5 else at)
            return place

        heights, height = self.origins @ normal, along(normal)
        k = np.searchsorted((heights[1:] + heights[:-1]) / 2, height)
        found = abs(height - heights[k]) <= self.reach
        if not found.any():
            return None
        index = [k]
        for dual, size in zip(
            np.linalg.pinv(self.steps).T[::-1], self.values.shape[1:], strict=True
        ):
            starts = self.origins @ dual
            start = starts[0] if np.ptp(starts) < 1e-5 else starts[k]
            at = np.floor(along(dual) - start + 0.5).astype(np.int64)
            found = found & (at >= 0) & (at < size)
            index.append(at.clip(0, size - 1))
        return box, np.broadcast_to(self.values[*index] * found, box.shape)

    def _shadow(self, steps: Floats, origin: Floats) -> Box:
        """The slab's projection on a page."""
        _, rows, columns = self.values.shape
        edges = np.array([(x, y) for x in (-1, columns) for y in (-1, rows)]) @ self.steps
        thickness = np.outer([-1, 1], _normal(self.steps)) * min(self.reach, 1e6)
        corners = self.origins[:, None, None] + edges[:, None] + thickness - origin
        places = corners.reshape(-1, 3) @ np.linalg.pinv(steps)
        (left, top), (right, bottom) = np.floor(places.min(0)), np.ceil(places.max(0)) + 1
        return Box(int(top), int(left), int(bottom), int(right))


def check_space(image: ImageFile, frames: Sequence[str | None], file: object) -> None:
    """Refuse an image that has no place in space, or one in another DICOM frame of reference."""
    if image.geometry is None or not image.geometry.placed:
        raise ImageError(
            f"{file} gives its regions in millimetres, and the image has no position. "
            "Use the DICOM, NIfTI, NRRD or MetaImage that it was drawn on."
        )
    if image.geometry.frame and any(frames) and image.geometry.frame not in frames:
        raise ImageError(
            f"{file} was drawn on another scan: its DICOM frame of reference is not the image's."
        )


def _normal(steps: Floats) -> Floats:
    normal: Floats = np.cross(steps[0], steps[1])
    return normal / np.linalg.norm(normal)


def _padded(values: Pixels, whole: Box, box: Box) -> Pixels:
    """Any box of a page that has these values in `whole`, and 0 elsewhere."""
    if (shared := box.meet(whole)) == box:
        return values[box.within(whole)]
    padded = np.zeros(box.shape, values.dtype)
    if shared:
        padded[shared.within(box)] = values[shared.within(whole)]
    return padded
