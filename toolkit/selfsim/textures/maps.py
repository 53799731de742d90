"""Features over a sliding window."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selfsim.files import Box, Channel, ImageFile, ImageLike, Patches, bare_name, files_of
from selfsim.files import outputs as kinds
from selfsim.files.image_writing import write_figure
from selfsim.files.raster import Pixels, Spacing
from selfsim.files.writing import StrPath, check_output, replacing
from selfsim.similarity import feature_name
from selfsim.textures.measuring import Survey, train_bounds
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import Region, opened_item
from selfsim.textures.tiling import check_fit, checked_tile, corners_of, places_inside, too_small
from selfsim.textures.windows import Part, Window, group_of, whole_page
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import file_path, listed, one_of, whole_number
from selfsim_spec.errors import ImageError, LimitError, ParameterError
from selfsim_spec.similarity import Level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_VALUES = 2**28
"""The most numbers in all the maps of one image, which are held in memory."""

_SHOWN_PIXELS = 1024  # a larger image is thinned for its panel
_TIFF = kinds.marked("an OME-TIFF that selfsim made", (".tif", ".tiff"), kinds.MARK.encode())
_OUTPUT = kinds.PICTURE | kinds.MAP_ARRAYS | _TIFF


class _View(NamedTuple):
    """The part of the image that the picture shows, thinned."""

    box: Box
    pixels: Pixels
    inside: Bools | None


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap(Mapping[str, Floats]):
    """A 2-D array for each feature, by its name or by (i, j).

    Entry [r, c] belongs to the window whose top-left pixel is (rows[r], columns[c]). It is NaN
    if that window is not wholly inside the mask. A slide's maps span only its region.
    """

    arrays: dict[str, Floats]
    rows: Ints
    columns: Ints
    tile: int
    step: int
    spacing: Spacing | None
    """Millimetres between the image's rows and between its columns, if it has them."""
    _view: _View

    def __getitem__(self, feature: str | Level) -> Floats:
        return self.arrays[feature_name(feature) if isinstance(feature, tuple) else feature]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __repr__(self) -> str:
        windows = f"{len(self.rows)} × {len(self.columns)} windows of {self.tile} px"
        return f"<FeatureMap of {len(self)} features over {windows}, {self.step} px apart>"

    def figure(self, features: Sequence[str] | None = None) -> "Figure":
        """The image, with its region outlined, beside the maps of these features or of all."""
        from selfsim.pictures.feature_map import map_figure

        title = f"Windows of {self.tile} px, {self.step} px apart"
        return map_figure(title, *self._view, self._arrays(features), self._extent())

    def save(self, path: StrPath, features: Sequence[str] | None = None) -> None:
        """Write the arrays as `.npz` or `.ome.tif`, or the picture as `.png`, `.pdf` or `.svg`."""
        path = file_path("path", path)
        arrays: dict[str, Any] = self._arrays(features)
        with replacing(path, _OUTPUT) as file:
            if kinds.MAP_ARRAYS.fits(path):
                np.savez(file, rows=self.rows, columns=self.columns, tile=self.tile, **arrays)
            elif _TIFF.fits(path):
                self._write_tiff(file, arrays)
            else:
                write_figure(file, self.figure(features), path.suffix[1:].lower())

    def _arrays(self, features: Sequence[str] | None) -> dict[str, Floats]:
        return {name: self[name] for name in _chosen(features, list(self))}

    def _extent(self) -> tuple[float, float, float, float]:
        """The maps' top, left, bottom and right in the image, with each value at its centre."""
        near, far = (self.tile - self.step) / 2, (self.tile + self.step) / 2
        top, left = float(self.rows[0]), float(self.columns[0])
        return top + near, left + near, self.rows[-1] + far, self.columns[-1] + far

    def _write_tiff(self, file: IO[bytes], arrays: Mapping[str, Floats]) -> None:
        """A channel for each feature. Sizes and positions are in the image's own frame."""
        import tifffile

        top, left, _, _ = self._extent()
        (down, across), unit = self.spacing or (1, 1), "mm" if self.spacing else "pixel"
        place: dict[str, object] = {"PositionY": top * down, "PositionX": left * across}
        place |= {f"{name}Unit": unit for name in place}
        metadata = {
            "axes": "CYX",
            "Description": f"Windows of {self.tile} px, {self.step} px apart",
            "Channel": {"Name": list(arrays)},
            "Plane": {name: [value] * len(arrays) for name, value in place.items()},
            "PhysicalSizeY": self.step * down,
            "PhysicalSizeX": self.step * across,
            "PhysicalSizeYUnit": unit,
            "PhysicalSizeXUnit": unit,
        }
        stack = np.array(list(arrays.values()), np.float32)
        tifffile.imwrite(
            file, stack, ome=True, photometric="minisblack", software=kinds.MARK, metadata=metadata
        )


def feature_map(
    image: ImageLike | Region,
    tile: int = 64,
    step: int | None = None,
    *,
    mask: ImageLike | None = None,
    label: int | None = None,
    page: int | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> FeatureMap:
    """The features of a window of side `tile` that slides over the image.

    Args:
        image: A grey or RGB array, a path, or a `Region`.
        step: Pixels between windows. None is a quarter of the tile.
        mask: Only windows that lie wholly on its non-zero pixels are measured.
        label: Only those on this value of the mask.
        page: The page or slice of an image that has several, from 0.
        options: `roi`, and those of `SimilarityFeatures`.
    """
    checked = TextureOptions.of(checked_tile(tile), **options)
    (tile,) = checked.tiles
    step = tile // 4 if step is None else whole_number("step", step, 1, 2**31)
    item = image
    if mask is not None:
        if isinstance(image, Region):
            raise ParameterError("A Region has its mask already. Leave out mask.")
        item = Region(image, mask, label)
    elif label is not None or (checked.reading.roi and not isinstance(image, Region)):
        raise ParameterError("label and roi choose within a mask. Give a mask too.")
    with opened_item(item, checked.reading, checked.channels) as (file, patches, parts):
        page, part = _page_and_part(file, parts, page)
        whole = Box.of_shape(file.shape(page))
        check_fit(whole.shape, tile)
        group = (
            group_of(file, patches, [[part]], checked) if part else whole_page(file, page, checked)
        )
        span = part.box if part and (file.is_slide or whole.size > MAX_VALUES) else whole
        rows, columns = _starts(span, span, tile, step)
        if len(rows) * len(columns) * len(checked.columns) > MAX_VALUES:
            raise LimitError(
                f"The maps would hold {len(rows):,} × {len(columns):,} × {len(checked.columns)} "
                f"numbers, and the limit is {MAX_VALUES:,}. Raise --step or --level, or use --mask."
            )
        if checked.automatic:
            checked = checked.with_bounds(train_bounds([group], checked, n_jobs).bounds)
        maps = _maps(Survey(group, checked), rows, columns, step, checked, n_jobs)
        view = _view(file, page, patches, part, checked.channels[0])
        arrays = dict(zip(checked.names(), maps, strict=True))
        return FeatureMap(arrays, rows, columns, tile, step, file.spacing, view)


def _page_and_part(file: ImageFile, parts: list[Part], page: int | None) -> tuple[int, Part | None]:
    pages = [part.page for part in parts] or range(len(file))
    if page is None and len(pages) == 1:
        page = pages[0]
    if page is None or whole_number("page", page, 0) not in pages:
        what = "The region lies on" if parts else f"{file.name} has"
        raise ParameterError(
            f"{what} {len(pages)} page(s), from {pages[0]} to {pages[-1]}. Choose one with --page."
        )
    return page, next((part for part in parts if part.page == page), None)


def _starts(core: Box, box: Box, tile: int, step: int) -> tuple[Ints, Ints]:
    """The top rows and left columns of the tiles that start in `core` and end in `box`."""
    rows, columns = (
        np.arange(-(-start // step) * step, min(stop, end - tile + 1), step)
        for start, stop, end in zip(core[:2], core[2:], box[2:], strict=True)
    )
    return rows, columns


def _maps(
    survey: Survey,
    rows: Ints,
    columns: Ints,
    step: int,
    options: TextureOptions,
    n_jobs: int | None,
) -> Floats:
    (tile,) = options.tiles
    maps = np.full((len(options.columns), len(rows), len(columns)), np.nan)
    largest, is_measured = 0, False  # the largest square seen in the region
    for window in survey.windows():
        origin = window.box[:2]
        corners = corners_of(*_starts(window.core.moved(*origin), window.box, tile, step)) - origin
        if window.labels is not None:
            corners = corners[places_inside(window.labels, tile)[*corners.T]]
        if not (is_measured or len(corners)):
            largest = max(largest, _largest_tile(window, tile))
        if len(corners):
            values = [
                options.values(pixels, corners, tile, survey.unit(window, at), n_jobs)
                for at, pixels in enumerate(window.channels)
            ]
            down, across = ((corners + origin - (rows[0], columns[0])) // step).T
            maps[:, down, across], is_measured = np.hstack(values).T, True
    if is_measured:
        return maps
    if largest < tile:
        raise too_small("The region", tile, largest)
    raise ImageError(f"No window at a step of {step} px is inside the mask. Lower the step.")


def _largest_tile(window: Window, tile: int) -> int:
    inside = np.ones(window.box.shape, bool) if window.labels is None else window.labels
    while tile > 1 and not places_inside(inside, tile).any():
        tile //= 2
    return tile


def _view(
    file: ImageFile, page: int, patches: Patches | None, part: Part | None, channel: Channel
) -> _View:
    box = Box.of_shape(file.shape(page))
    if part:
        (top, left, bottom, right), margin = part.box, max(part.box.shape) // 8 + 1
        box = box.meet(Box(top - margin, left - margin, bottom + margin, right + margin)) or box
    thin = math.ceil(max(box.shape) / _SHOWN_PIXELS)
    pixels = np.empty([math.ceil(size / thin) for size in box.shape])
    inside = np.zeros(pixels.shape, bool)
    for block in box.blocks(thin * max(1, 2048 // thin)):
        read, (down, across) = file.page(page, channel, block), block.within(box)
        shown = read.pixels[::thin, ::thin]
        at = Box.of_shape(shown.shape).moved(down.start // thin, across.start // thin).slices
        pixels[at] = (
            shown if read.valid is None else np.where(read.valid[::thin, ::thin], shown, np.nan)
        )
        if patches and part:
            inside[at] = patches.read(page, part.layer, block)[::thin, ::thin] == (part.label or 1)
    return _View(box, pixels, inside if part else None)


def write_map(
    path: StrPath,
    outputs: Sequence[StrPath] | None = None,
    *,
    features: Sequence[str] | None = None,
    mask: StrPath | None = None,
    **options: Any,
) -> Sequence[StrPath]:
    """Map a file and save each output. By default they are `NAME-map.png` and `NAME-map.npz`.

    The options are those of `feature_map`.
    """
    inputs = [file_path("path", path), *([] if mask is None else [file_path("mask", mask)])]
    default = [f"{bare_name(inputs[0])}-map{suffix}" for suffix in (".png", ".npz")]
    outputs = ([] if outputs is None else listed(outputs)) or default
    own = "step", "label", "page", "n_jobs"
    measuring = {name: value for name, value in options.items() if name not in own}
    _chosen(features, TextureOptions.of(**measuring).names())
    for output in outputs:
        check_output(file_path("An output", output), _OUTPUT, chain(*map(files_of, inputs)))
    maps = feature_map(path, mask=mask, **options)
    for output in outputs:
        maps.save(output, features)
    return outputs


def _chosen(features: Sequence[str] | None, names: list[str]) -> list[str]:
    wanted = [] if features is None else listed(features)
    return [one_of("feature", name, names) for name in wanted] or names
