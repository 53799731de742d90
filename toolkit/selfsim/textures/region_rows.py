"""The rows of one image: which regions get one, and what its cells are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from selfsim.files import ImageFile, ImageLike, Patches
from selfsim.files.tables import Column, Table
from selfsim.textures.measuring import Measured, measure, train_bounds
from selfsim.textures.options import REGION_TILES, TextureOptions, several
from selfsim.textures.regions import checked_label, opened, with_labels
from selfsim.textures.windows import Group, Part, group_of, parts_of, whole_page
from selfsim_runtime.progress import track
from selfsim_spec.checks import flag
from selfsim_spec.errors import ParameterError

_SHARE_SIDE = 4096
"""In a larger image, the regions that start in one square of this side are measured together."""

_IN_LABEL_ORDER = 1024
"""More regions than this in such an image come square by square, so that it is read only once."""

_PAGE = Column("page", int, "The page, frame or slice, from 0. Empty where slices are pooled.")
_LABEL = Column("label", int, "The region's label.")
_REGION = [
    Column("roi", str, "The region's name, if its file has one."),
    Column("time", int, "The time point, from 0, if the image has several."),
]
_FACTS = [
    Column("tile", int, "The side of the largest tile.", "px"),
    Column("tiles", int, "How many tiles of that side were averaged."),
    Column("pixels", int, "The pixels of the region or page, without those that hold no data."),
    Column("coverage", float, "The share of those pixels that lie in a tile of the least side."),
    Column("pixel_type", str, "The type in which the file stores its pixels."),
    Column("row_spacing_mm", float, "The distance between the rows that were measured.", "mm"),
    Column("column_spacing_mm", float, "The distance between the columns likewise.", "mm"),
]


class Place(NamedTuple):
    """What one row is of."""

    time: int | None
    page: int | None
    label: int | None
    parts: Sequence[Part] = ()
    """With none, it is the whole page."""

    @property
    def key(self) -> str:
        return f"{self.time} {self.page} {self.label}"


@dataclass(frozen=True)
class Layout:
    """The columns of a table, and the choice of its rows."""

    by_label: bool
    masked: bool
    labels: tuple[int, ...]
    per_slice: bool
    options: TextureOptions

    @classmethod
    def of(
        cls,
        by_label: bool,
        masked: bool,
        label: int | Sequence[int] | None = None,
        per_slice: bool = False,
        **options: Any,
    ) -> Self:
        labels = () if label is None else tuple(map(checked_label, several("label", label)))
        if masked and options.get("tile") is None:
            options["tile"] = REGION_TILES
        checked = TextureOptions.of(**options)
        for_masks = {"label": label} | {
            name: getattr(checked.reading, name)
            for name in ("roi", "threshold", "mask_orientation")
        }
        for name, value in for_masks.items():
            if value is not None and not masked:
                raise ParameterError(f"{name} chooses within a mask. Give a mask or labels too.")
        return cls(by_label or bool(labels), masked, labels, flag("per_slice", per_slice), checked)

    def columns(self) -> list[Column]:
        place = [_PAGE, *[_LABEL] * self.by_label, *_REGION * self.masked]
        return place + _FACTS + self.options.columns

    def shares(
        self, image: ImageFile, patches: Patches | None, labels: Sequence[int]
    ) -> list[list[Place]]:
        """An image's rows, in order, in the lots that are measured together."""
        if patches is None:
            return [[Place(None, page, None)] for page in range(len(image))]
        sizes, lots = image.sizes, defaultdict[Any, dict[Any, list[Part]]](dict)
        is_pooled = sizes["z"] > 1 and not self.per_slice
        for part in with_labels(parts_of(patches), labels):
            time = part.page // sizes["z"] if sizes["time"] > 1 else None
            lots[time, None if is_pooled else part.page].setdefault(part.label, []).append(part)
        shares = []
        for (time, page), regions in lots.items():
            places = [Place(time, page, label, regions[label]) for label in sorted(regions)]
            if max(image.shape(page or 0)) <= _SHARE_SIDE:
                shares.append(places)
                continue
            if len(places) > _IN_LABEL_ORDER:
                places.sort(key=_square)
            shares += [list(some) for _, some in groupby(places, _square)]
        return shares

    def group(self, image: ImageFile, patches: Patches | None, places: Sequence[Place]) -> Group:
        if patches is None:
            return whole_page(image, places[0].page or 0, self.options)
        return group_of(image, patches, [place.parts for place in places], self.options)

    def rows(self, places: Sequence[Place], found: Measured) -> Iterator[tuple[Any, ...]]:
        """The cells of each row. An empty one is None."""
        values = found.values.astype(object)
        values[np.isnan(found.values)] = None
        numbers = found.tiles.tolist(), found.pixels.tolist(), found.covered.tolist()
        for place, features, tiles, pixels, covered in zip(
            places, values.tolist(), *numbers, strict=True
        ):
            where: tuple[Any, ...] = (place.page, place.label) if self.by_label else (place.page,)
            if self.masked:
                where += place.parts[0].name if place.parts else None, place.time
            coverage = covered / pixels if pixels else 0.0
            yield *where, self.options.tiles[0], tiles, pixels, coverage, *found.facts, *features


def _square(place: Place) -> tuple[int, int]:
    box = place.parts[0].box
    return box.top // _SHARE_SIDE, box.left // _SHARE_SIDE


def region_features(
    image: ImageLike,
    mask: ImageLike | None = None,
    *,
    labels: ImageLike | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Table:
    """The rows that `selfsim features` gives for one image, as a table. Empty cells are None.

    Args:
        image: An array, a Pillow image, a file or a folder of DICOM slices.
        mask: An array or a file whose non-zero pixels are one region.
        labels: In its place, one with a region for each non-zero value.
        options: `label`, `roi`, `per_slice`, and those of `SimilarityFeatures`.
    """
    if mask is not None and labels is not None:
        raise ParameterError("Give a mask or labels, not both.")
    regions = mask if labels is None else labels
    layout = Layout.of(labels is not None, regions is not None, **options)
    how = layout.by_label, layout.options.reading, layout.options.channels
    rows: list[tuple[Any, ...]] = []
    with opened(image, regions, *how) as (file, patches):
        shares, chosen = layout.shares(file, patches, layout.labels), layout.options
        if chosen.automatic:
            groups = (layout.group(file, patches, places) for places in shares)
            chosen = chosen.with_bounds(train_bounds(groups, chosen, n_jobs).bounds)
        work = ((some, layout.group(file, patches, some)) for some in track(shares, "Regions"))
        with closing(measure(work, chosen, n_jobs)) as outcomes:
            for places, found in outcomes:
                if isinstance(found, BaseException):
                    raise found
                rows += layout.rows(places, found) if found else ()
    return Table("Features", [column.name for column in layout.columns()], rows)
