"""Features over a sliding window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from selfsim.files import ImageFile, bare_name
from selfsim.files.raster import Pixels
from selfsim.files.writing import StrPath, atomic_write, check_not_input
from selfsim.similarity import feature_name
from selfsim.textures.measuring import Tiles, measure, train_bounds
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import Image, Region, mask_of_page, pixels_and_mask, region_unit
from selfsim.textures.tiling import check_fit, corners_of, places_inside
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.errors import ImageError, ParameterError
from selfsim_spec.similarity import Level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".pdf", ".svg", ".npz")


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap(Mapping[str, Floats]):
    """A 2-D array for each feature, by its name or by (i, j).

    Entry [r, c] belongs to the window whose top-left pixel is (rows[r], columns[c]). It is NaN
    if that window is not wholly inside the mask.
    """

    arrays: dict[str, Floats]
    rows: Ints
    columns: Ints
    tile: int
    step: int
    image: Pixels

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
        """The image beside the maps of these features, or of all."""
        from selfsim.pictures.feature_map import map_figure

        return map_figure(self.image, self._arrays(features), self.tile, self.step)

    def _arrays(self, features: Sequence[str] | None) -> dict[str, Floats]:
        return {name: self[name] for name in _chosen(features, list(self))}

    def save(self, path: StrPath, features: Sequence[str] | None = None) -> None:
        """Write the arrays as `.npz`, or the picture as `.png`, `.pdf` or `.svg`."""
        suffix = _suffix(path)
        with atomic_write(path) as file:
            if suffix == ".npz":
                arrays: dict[str, Any] = self._arrays(features)
                np.savez(file, rows=self.rows, columns=self.columns, tile=self.tile, **arrays)
            else:
                self.figure(features).savefig(file, format=suffix[1:])


def feature_map(
    image: Image | Region,
    tile: int = 64,
    step: int | None = None,
    *,
    mask: Image | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> FeatureMap:
    """The features of a window of side `tile` that slides over the image.

    Args:
        image: A grey or RGB array, or a path.
        step: Pixels between windows. None is a quarter of the tile.
        mask: Only windows that lie wholly on its non-zero pixels are measured.
        options: Those of `SimilarityFeatures`.
    """
    checked = TextureOptions.of(tile, **options)
    step = tile // 4 if step is None else whole_number("step", step, 1)
    region = image if mask is None else Region(image, mask)
    pixels, inside = pixels_and_mask(region, checked.channel)
    check_fit(pixels.shape, tile)
    rows, columns = (np.arange(0, size - tile + 1, step) for size in pixels.shape)
    measured = np.ones((len(rows), len(columns)), bool)
    if inside is not None:
        measured = places_inside(inside, tile)[::step, ::step]
        if not measured.any():
            raise ImageError(
                f"No window at a step of {step} px is inside the mask. Lower the step."
            )

    corners = corners_of(rows, columns)[measured.ravel()]
    tiles = Tiles(pixels, corners, region_unit(pixels, inside, checked.search.invariant))
    if checked.automatic:
        checked = checked.with_bounds(train_bounds([tiles], checked, n_jobs).bounds)
    ((_, values),) = measure([(None, tiles)], checked, n_jobs)
    maps = np.full((values.shape[1], *measured.shape), np.nan)
    maps[:, measured] = values.T
    arrays = dict(zip(checked.names(), maps, strict=True))
    return FeatureMap(arrays, rows, columns, checked.tile, step, pixels)


def write_map(
    path: StrPath,
    outputs: Sequence[StrPath] | None = None,
    *,
    features: Sequence[str] | None = None,
    page: int | None = None,
    mask: StrPath | None = None,
    step: int | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Sequence[StrPath]:
    """Map a file and save each output. By default they are `NAME-map.png` and `NAME-map.npz`."""
    outputs = outputs or [f"{bare_name(Path(path))}-map{suffix}" for suffix in (".png", ".npz")]
    checked = TextureOptions.of(**options)
    _chosen(features, checked.names())
    for output in outputs:
        _suffix(output)
        check_not_input(output, path, mask)
    with ImageFile(path) as file:
        image, inside = file.page(page, checked.channel), None
    if mask is not None:
        with ImageFile(mask) as file:
            inside = mask_of_page(image, file)
    maps = feature_map(image.pixels, step=step, mask=inside, n_jobs=n_jobs, **options)
    for output in outputs:
        maps.save(output, features)
    return outputs


def _chosen(features: Sequence[str] | None, names: list[str]) -> list[str]:
    return [one_of("feature", name, names) for name in features] if features else names


def _suffix(path: StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise ParameterError(f"Cannot write {path}: end its name in one of {' '.join(_SUFFIXES)}.")
    return suffix
