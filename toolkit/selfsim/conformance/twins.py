"""Either twin as an implementation: a method for each operation, named like the request's fields.

`selfsim conformance --module selfsim.conformance.twins:optimized` checks the fast one.
"""

from collections.abc import Callable, Mapping
from dataclasses import astuple
from itertools import chain, zip_longest
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from selfsim import pifs, similarity
from selfsim.backends import Backend, ifs_twin, pifs_twin, shape_twin, similarity_twin
from selfsim.shapes import evaluation
from selfsim.similarity.units import in_units
from selfsim_reference.rounding import slack, tie
from selfsim_reference.similarity.blocks import range_block
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.conformance.messages import NO_BOUND, PIXEL_TYPES, Image, defaults
from selfsim_spec.conformance.requests import (
    Application,
    Code,
    Encoding,
    GreyShape,
    Search,
    TwoShapes,
)
from selfsim_spec.errors import ParameterError
from selfsim_spec.ifs import MAX_POINTS, AffineMap, Ifs, point_set
from selfsim_spec.images import GreyImage, grey_image
from selfsim_spec.pifs import Partition, Pifs, PifsParameters, Size
from selfsim_spec.shapes import METHODS, ShapeParameters, check_visible
from selfsim_spec.silhouettes import Orientation, Polarity, checked_mask, checked_picture
from selfsim_spec.similarity import (
    NO_DOMAIN,
    ErrorMeasure,
    Level,
    Matches,
    SimilarityParameters,
    block_pair,
    square_array,
    square_image,
)

Pixels: TypeAlias = NDArray[Any]


T = TypeVar("T")


class _OnBackend:
    backend: Backend
    n_jobs: int | None

    def _twin(self, area: Callable[[Backend], T]) -> T:
        return area(self.backend)


def in_grey_levels(
    image: Pixels, options: Mapping[str, Any]
) -> tuple[GreyImage, SimilarityParameters, float]:
    """A request's checked image and options as a twin takes them, and the unit of its errors."""
    grey, parameters = square_image(image), SimilarityParameters.among(options)
    unit = similarity.grey_unit(grey.pixels, parameters.invariant)
    return grey, parameters.in_grey_levels(unit), unit


def as_image(pixels: Pixels) -> Image:
    """A user's pixels, in a type that the protocol has."""
    kind = "uint8" if pixels.dtype == bool else pixels.dtype.name
    return Image.of(pixels.astype(kind if kind in PIXEL_TYPES else "float64"))


def as_sent(pixels: Pixels, options: SimilarityParameters) -> dict[str, Any]:
    """A user's square and options, as the fields of a request."""
    bounds = options.bounds and tuple(min(each, NO_BOUND) for each in options.bounds)
    return vars(options) | {"image": as_image(square_array(pixels)), "bounds": bounds}


def _level(image: Pixels, i: int, j: int) -> Level:
    return whole_number("i", i, 1, len(image).bit_length() - 2), whole_number("j", j, 0, i)


class _Similarity(_OnBackend):
    def norm(self, block: Floats) -> float:
        return float(self._twin(similarity_twin).norm(block.astype(float)))

    def fit(self, range: Pixels, domain: Pixels) -> tuple[float, float]:
        return self._twin(similarity_twin).similarity_test(*block_pair(range, domain), "mae")[:2]

    def err(self, range: Pixels, domain: Pixels, error: ErrorMeasure) -> float:
        return self._twin(similarity_twin).similarity_test(*block_pair(range, domain), error).error

    def statistics(self, image: Pixels, side: int) -> tuple[Floats, Floats, Floats]:
        side = one_of("side", side, [2**power for power in range(1, len(image).bit_length())])
        return self._twin(similarity_twin).block_statistics(square_image(image), side)

    def pool(self, image: Pixels, i: int, j: int, k: int, **options: Any) -> Ints:
        grey, parameters, _ = in_grey_levels(image, options)
        level, k = _level(image, i, j), whole_number("k", k, 0, 4**i - 1)
        return self._twin(similarity_twin).domain_pool(grey, parameters, level, k)

    def _matches(self, image: Pixels, i: int, j: int, **options: Any) -> Matches:
        (grey, parameters, unit), level = in_grey_levels(image, options), _level(image, i, j)
        found = self._twin(similarity_twin).search_level(grey, parameters, level)
        return in_units({level: found}, unit)[level]

    def winners(self, image: Pixels, i: int, j: int, **options: Any) -> Ints:
        found = self._matches(image, i, j, **options)
        numbers = found.domain_rows * (len(image) - (len(image) >> j) + 1) + found.domain_columns
        return np.where(found.domain_rows == NO_DOMAIN, NO_DOMAIN, numbers)

    def range_errors(self, **request: Any) -> Floats:
        return self._matches(**request).errors

    def feature(self, **request: Any) -> float:
        return self._matches(**request).feature

    def features(self, image: Pixels, **options: Any) -> Floats:
        _, parameters, unit = in_grey_levels(image, options)
        twin, corner = self._twin(similarity_twin), np.zeros((1, 2), np.int64)
        return twin.tile_features(image, corner, len(image), parameters, self.n_jobs).ravel() / unit

    def acceptance(
        self, image: Pixels, i: int, j: int, bounds: tuple[float, float, float], **options: Any
    ) -> tuple[float, float]:
        twin, level, shares = self._twin(similarity_twin), _level(image, i, j), []
        grey, plain, _ = in_grey_levels(image, options)
        _, classifying, _ = in_grey_levels(image, options | {"variant": "pfaic", "bounds": bounds})
        for k in range(4**i):
            pool = twin.domain_pool(grey, plain, level, k)
            accepted = np.isin(pool, twin.domain_pool(grey, classifying, level, k))
            errors = twin.error_map(grey, plain, level, k).flat[pool]
            R = range_block(image, i, k)
            good = errors <= max(plain.acceptable_error + slack(R), errors.min() + tie(R))
            shares.append((accepted.mean(), accepted[good].any()))
        return tuple(np.mean(shares, axis=0))


def system(maps: Floats, weights: list[float] | None = None) -> Ifs:
    """The IFS of a request."""
    if maps.shape[1] != 6 or (weights is not None and len(weights) != len(maps)):
        raise ParameterError("Each map needs six coefficients, and a weight unless none has one.")
    pairs = zip_longest(maps, weights or [])
    return Ifs(AffineMap(row[:4].reshape(2, 2), row[4:], weight) for row, weight in pairs)


class _Systems(_OnBackend):
    def contractivity(self, maps: Floats) -> Floats:
        return self._twin(ifs_twin).contractivity_factors(system(maps))

    def hausdorff(self, first: Floats, second: Floats) -> float:
        return self._twin(ifs_twin).hausdorff(point_set(first), point_set(second))

    def hutchinson(self, maps: Floats, points: Floats) -> Floats:
        return self._twin(ifs_twin).hutchinson(system(maps), point_set(points))

    def attractor(self, maps: Floats, tolerance: float) -> Floats:
        return self._twin(ifs_twin).attractor(system(maps), tolerance)

    def chaos_game(
        self, maps: Floats, weights: list[float] | None, count: int, seed: int
    ) -> Floats:
        count, seed = whole_number("count", count, 1, MAX_POINTS), whole_number("seed", seed, 0)
        return self._twin(ifs_twin).chaos_game(system(maps, weights), count, seed % 2**64)


def partition_of(shape: Size, division_rows: int, division_columns: int, **rest: Any) -> Partition:
    """The partition of a request."""
    return Partition(shape, PifsParameters(division=(division_rows, division_columns), **rest))


def _pifs(canvas: Size, code: Code, low: float = 0.0, span: float = 1.0, **layout: Any) -> Pifs:
    rows, columns, mappings, contrast, brightness = map(np.array, vars(code).values())
    if len(rows) != len(columns):
        raise ParameterError("domain_rows and domain_columns must have the same length.")
    domains = np.column_stack([rows, columns])
    return Pifs(partition_of(canvas, **layout), domains, mappings, contrast, brightness, low, span)


def on_canvas(image: Pixels, padding: bool, **layout: Any) -> tuple[GreyImage, Partition]:
    """The image of an `Encoding`, with its edges repeated to fill the canvas (reading 11)."""
    partition = partition_of((len(image), len(image[0])), **layout)
    margins = [(0, more) for more in np.subtract(partition.canvas, image.shape)]
    return grey_image(np.pad(image, margins, "edge")), partition


class _Codes(_OnBackend):
    def encode(self, **request: Any) -> tuple[NDArray[Any], ...]:
        code = self._twin(pifs_twin).encode(*on_canvas(**request), self.n_jobs)
        return *code.domains.T, code.mappings, code.contrast, code.brightness

    def apply(self, pixels: Floats, zoom: int, **coded: Any) -> Floats:
        return pifs.apply(_pifs(**coded), pixels, zoom=zoom, backend=self.backend)

    def fixed_point(self, tolerance: float, **coded: Any) -> Floats:
        return pifs.decode(_pifs(**coded), tolerance=tolerance, backend=self.backend)

    def coefficients(self, **coded: Any) -> Floats:
        return self._twin(pifs_twin).normalised(_pifs(**coded))

    def code_distance(self, code: Code, other: Code, **layout: Any) -> float:
        codes = (_pifs(code=each, **layout) for each in (code, other))
        return self._twin(pifs_twin).distance(next(codes), next(codes))

    def graph(self, **coded: Any) -> Ints:
        return self._twin(pifs_twin).dependence_edges(_pifs(**coded))


class _Shapes(_OnBackend):
    def binarise(self, image: Pixels, polarity: Polarity) -> Bools:
        return self._twin(shape_twin).binarise(checked_picture(image), polarity)

    def remove_specks(self, mask: Bools) -> Bools:
        return self._twin(shape_twin).remove_specks(checked_mask(mask))

    def orientations(self, mask: Bools) -> list[tuple[int, ...]]:
        return list(map(astuple, self._twin(shape_twin).correct_orientations(checked_mask(mask))))

    def normalise(self, mask: Bools, orientation: tuple[int, ...], size: Size) -> Bools:
        if tuple(orientation) not in self.orientations(mask) or any(n % 8 or n < 8 for n in size):
            raise ParameterError("Give a correct orientation, and a size in multiples of 8.")
        return self._twin(shape_twin).normalise(mask, Orientation(*orientation), size)

    def encode_shape(self, mask: Bools, shape_division: int) -> tuple[Ints, ...]:
        parameters = ShapeParameters("fdg", shape_division)
        if mask.shape != parameters.partition.shape:
            raise ParameterError(f"The mask must have the shape {parameters.partition.shape}.")
        code = self._twin(shape_twin).encode_shape(mask, parameters)
        return *code.domains.T, code.mappings

    def graph_distance(self, first: Bools, second: Bools) -> float:
        if first.shape != second.shape:
            raise ParameterError("The two matrices must have the same shape.")
        return self._twin(shape_twin).graph_distance(first, second)

    def shape_distance(
        self, query: Bools, stored: Bools, shape_division: int, **options: Any
    ) -> float:
        twin = self._twin(shape_twin)
        parameters = ShapeParameters(division=shape_division, **options)
        pair = twin.describe(map(checked_mask, (query, stored)), parameters)
        asked, base = map(check_visible, pair)
        return float(twin.matcher([base], parameters, self.n_jobs)([asked]).item())

    def scores(self, distances: Floats, classes: list[int]) -> tuple[float, float]:
        if distances.shape != (len(classes),) * 2:
            raise ParameterError("distances needs a row and a column for each entry of classes.")
        return evaluation.scores(distances, np.array(classes))


class Twin(_Similarity, _Systems, _Codes, _Shapes):
    """Every operation, option and pixel type, answered by one of the twins."""

    pixel_types, no_data = PIXEL_TYPES, True

    def __init__(self, backend: Backend = "optimized", n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs
        self.backend, self.name = backend, f"selfsim's {backend} twin"
        asked = map(defaults, (Search, Encoding, Application, GreyShape, TwoShapes))
        self.options = dict.fromkeys(chain(*asked), "any") | {"method": list(METHODS)}


reference, optimized = Twin("reference"), Twin("optimized")
