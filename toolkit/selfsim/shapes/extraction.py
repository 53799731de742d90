"""From a file or an array to the mask of its object (readings 17 and 46 to 52).

A clean silhouette needs only the twin's threshold. SciPy is loaded for the pictures that need more.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias, get_args

import numpy as np

from selfsim.backends import Backend, shape_twin
from selfsim.files.raster import check_size
from selfsim.files.writing import StrPath
from selfsim.shapes.scenes import Scene, ShapeLike, named, parts_of
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.checks import file_path, one_of
from selfsim_spec.errors import ImageError, LimitError, SelfsimError
from selfsim_spec.silhouettes import POLARITIES, Greys, Parts, Polarity, checked_mask

Corners: TypeAlias = tuple[int, int, int, int]
"""Top, left, bottom and right."""

LARGEST_SPECK_AMONG_OBJECTS = 64
"""In a picture of several objects, a part above this many pixels is never a speck."""


@dataclass(frozen=True)
class Extractor:
    """The choices that a picture may not be able to make for itself."""

    polarity: Polarity = "auto"
    parts: Parts = "auto"
    backend: Backend = "optimized"

    def __post_init__(self) -> None:
        one_of("polarity", self.polarity, POLARITIES)
        one_of("parts", self.parts, get_args(Parts))

    def object(self, scene: Scene) -> Bools:
        """The one object of a scene, in square pixels. Its specks may still be there."""
        twin, mask = shape_twin(self.backend), self._foreground(scene)
        is_given = scene.greys.dtype == np.bool_
        if self.parts == "largest" and twin.count_parts(mask) > 1:
            from selfsim.shapes.clutter import largest_part

            mask = largest_part(mask)
        if not is_given and self.polarity == "auto" and any(map(np.count_nonzero, _sides(mask))):
            mask = twin.remove_specks(mask)
            if _may_be_gaps(mask):
                from selfsim.shapes.clutter import check_not_cropped

                check_not_cropped(mask)
        if not is_given and self.parts == "auto" and twin.count_parts(mask) > 1:
            from selfsim.shapes.clutter import without_bystanders

            mask = without_bystanders(twin.remove_specks(mask), scene.greys)
        return _squared(mask, scene.aspect)

    def objects(self, scene: Scene) -> list[tuple[Corners, Bools]]:
        """Each object of a scene, cropped, from the top down."""
        from scipy import ndimage

        from selfsim.shapes.clutter import label_objects

        numbers = None
        if scene.greys.dtype != np.bool_:
            with suppress(SelfsimError):  # a lossy file has no labels
                numbers = label_objects(scene.labels() if scene.labels else scene.greys)
        if numbers is None:
            numbers = _connected_objects(self._foreground(scene))
        found = [
            ((y.start, x.start, y.stop, x.stop), _squared(numbers[y, x] == number, scene.aspect))
            for number, box in enumerate(ndimage.find_objects(numbers), 1)
            for y, x in filter(None, [box])
        ]
        return sorted(found, key=lambda each: (each[0][0], each[0][1] + each[1][0].argmax()))

    def _foreground(self, scene: Scene) -> Bools:
        greys, twin = scene.greys, shape_twin(self.backend)
        if greys.dtype == np.bool_:
            return checked_mask(greys)
        depths = max(3, min(greys.shape) // 32), max(4, min(greys.shape) // 10)
        if scene.colours is None:
            with suppress(ImageError):
                if _is_clean(mask := twin.binarise(greys, self.polarity), greys, depths):
                    return mask

        from selfsim.shapes.clutter import inside_frame, without_outliers
        from selfsim.shapes.colour import coloured_object, evenly_lit

        window = inside_frame(greys, depths, self.polarity)
        inside, found = np.ascontiguousarray(greys[window]), None
        if scene.colours is not None:
            found = coloured_object(scene.colours[:, *window], twin)
        if found is not None and self.polarity != "auto":
            is_light = inside[found].mean() > inside[~found].mean()
            found = found if is_light == (self.polarity == "light") else None
        mask = np.zeros(greys.shape, bool)
        mask[window] = (
            twin.binarise(evenly_lit(without_outliers(inside, twin)), self.polarity)
            if found is None
            else found
        )
        return mask


def _sides(mask: Greys, depth: int = 0) -> list[Greys]:
    inner = mask[depth : len(mask) - depth, depth : mask.shape[1] - depth]
    return [inner[0], inner[-1], inner[:, 0], inner[:, -1]] if inner.size else []


def _is_clean(mask: Bools, greys: Greys, depths: tuple[int, ...]) -> bool:
    """Whether the object is too large for an outlier, and is no frame, page or dark corner."""
    if not 0.03 * mask.size < np.count_nonzero(mask) < 0.97 * mask.size:
        return False
    contact = max(np.count_nonzero(side) / len(side) for side in _sides(mask))
    if contact > 1 / 4 or (contact and len(np.unique(np.concatenate(_sides(greys)))) > 2):
        return False
    rings = (np.concatenate(_sides(mask, d)) for d in depths if min(mask.shape) > 4 * d)
    return all(np.count_nonzero(ring) < 0.8 * len(ring) for ring in rings)


def _may_be_gaps(mask: Bools) -> bool:
    """A quick test that spares most objects the full one: those that touch at a point or two."""
    contact, box = sum(map(np.count_nonzero, _sides(mask))), mask.any(0).sum() * mask.any(1).sum()
    return bool(contact > 0.02 * box**0.5 or (contact and np.count_nonzero(mask) >= 0.9 * box))


def _connected_objects(mask: Bools) -> Ints:
    """Parts that touch are one object, and so is whatever lies in an object's holes."""
    from scipy import ndimage

    from selfsim_reference.extensions.objects import largest_speck, parts

    gaps = ndimage.label(~np.pad(mask, 1))[0]
    numbers = parts(gaps[1:-1, 1:-1] != gaps[0, 0]) * mask
    areas = np.bincount(numbers[mask])
    limit = min(largest_speck(int(areas.max())), LARGEST_SPECK_AMONG_OBJECTS)
    return np.asarray(numbers * (areas > limit)[numbers])


def _squared(mask: Bools, aspect: float) -> Bools:
    """Stretch a mask along the longer side of its pixels (reading 52)."""
    if abs(aspect - 1) < 0.01:
        return mask
    from PIL import Image

    rows, columns = round(len(mask) * max(aspect, 1)), round(mask.shape[1] / min(aspect, 1))
    check_size(rows, columns)
    picture = Image.fromarray(mask * np.uint8(255))
    return checked_mask(
        np.asarray(picture.resize((columns, rows), Image.Resampling.BILINEAR)) > 127
    )


def _extracted(shape: ShapeLike, page: int | None, extractor: Extractor) -> Bools:
    is_file = isinstance(shape, str | os.PathLike)
    try:
        (mask,) = (
            extractor.object(p.read())
            for p in parts_of(shape, str(shape) if is_file else "", page, False)
        )
    except (ImageError, LimitError) as error:
        raise named(shape, error) if is_file else error from None
    return shape_twin(extractor.backend).remove_specks(mask)


def extract(
    image: ShapeLike,
    *,
    polarity: Polarity = "auto",
    parts: Parts = "auto",
    backend: Backend = "optimized",
) -> Bools:
    """The object of a mask, a picture, an outline or a file, as a 2-D bool array without specks.

    In a picture the object is whatever differs from most of the border, unless `polarity` says
    that it is "light" or "dark". A frame, hot pixels and a scale bar are left out. `parts` says
    whether the shape is "all" of the separate parts that remain, or only the "largest".
    """
    return _extracted(image, None, Extractor(polarity, parts, backend))


def read_shape(
    path: StrPath,
    *,
    polarity: Polarity = "auto",
    parts: Parts = "auto",
    page: int | None = None,
    backend: Backend = "optimized",
) -> Bools:
    """The object in a file, as a 2-D bool array of the picture's size in square pixels.

    A file with several pages or outlines needs `page`, counted from 0. See `extract` for the rest.
    """
    return _extracted(file_path("A shape's file", path), page, Extractor(polarity, parts, backend))


def split_objects(
    image: ShapeLike, *, polarity: Polarity = "auto", backend: Backend = "optimized"
) -> dict[Corners, Bools]:
    """Each object of a picture, cropped, by its box (top, left, bottom, right), from the top down.

    In a label image each label is an object. Otherwise parts that touch are one object, along with
    whatever lies in its holes.
    """
    extractor = Extractor(polarity, backend=backend)
    name = str(image) if isinstance(image, str | os.PathLike) else ""
    (found,) = (extractor.objects(part.read()) for part in parts_of(image, name, None, False))
    if len(dict(found)) < len(found):
        raise ImageError("Two labels have the same box. Take each as the mask `labels == n`.")
    return dict(found)
