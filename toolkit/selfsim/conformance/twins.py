"""Either twin as an implementation: a method for each operation, named like the request's fields.

`selfsim conformance --module selfsim.conformance.twins:optimized` checks the fast one.
"""

from dataclasses import astuple
from functools import partial
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim import pifs, similarity
from selfsim.backends import Backend, ifs_twin, pifs_twin, shape_twin, similarity_twin
from selfsim.similarity.units import in_units
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import whole_number
from selfsim_spec.conformance.messages import PIXEL_TYPES, defaults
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
from selfsim_spec.pifs import Partition, Pifs, PifsParameters, Size
from selfsim_spec.shapes import ShapeParameters, check_visible
from selfsim_spec.silhouettes import Orientation, Polarity, checked_mask, checked_picture
from selfsim_spec.similarity import (
    NO_DOMAIN,
    ErrorMeasure,
    Matches,
    SimilarityParameters,
    square_image,
    thresholds,
)

Pixels: TypeAlias = NDArray[Any]


class _OnBackend:
    backend: Backend


class _Similarity(_OnBackend):
    def norm(self, block: Floats) -> float:
        return float(similarity_twin(self.backend).norm(block.astype(float)))

    def fit(self, range: Pixels, domain: Pixels) -> tuple[float, float]:
        return similarity.similarity_test(range, domain, backend=self.backend)[:2]

    def err(self, range: Pixels, domain: Pixels, error: ErrorMeasure) -> float:
        test = similarity.similarity_test
        return test(range, domain, error=error, backend=self.backend).error

    def statistics(self, image: Pixels, side: int) -> tuple[Floats, Floats, Floats]:
        side = whole_number("side", side, 2, len(image))
        return similarity_twin(self.backend).block_statistics(square_image(image), side)

    def pool(self, image: Pixels, i: int, j: int, k: int, **options: Any) -> Ints:
        seen = similarity.domain_pool(image, (i, j), k, backend=self.backend, **options)
        return np.flatnonzero(seen)

    def _matches(self, image: Pixels, i: int, j: int, **options: Any) -> Matches:
        # The shortest run of levels that holds (i, j).
        parameters = SimilarityParameters(min(i, whole_number("j", j, 0, i) + 1), i, **options)
        grey = square_image(image)
        unit = similarity.grey_unit(grey.pixels, parameters.invariant)
        parameters = parameters.in_grey_levels(unit)
        parameters.levels(len(image))  # refuses a level that the image does not have
        found = similarity_twin(self.backend).search_level(grey, parameters, (i, j))
        return in_units({(i, j): found}, unit)[i, j]

    def winners(self, image: Pixels, i: int, j: int, **options: Any) -> Ints:
        found = self._matches(image, i, j, **options)
        numbers = found.domain_rows * (len(image) - (len(image) >> j) + 1) + found.domain_columns
        return np.where(found.domain_rows == NO_DOMAIN, NO_DOMAIN, numbers)

    def range_errors(self, **request: Any) -> Floats:
        return self._matches(**request).errors

    def feature(self, **request: Any) -> float:
        return self._matches(**request).feature

    def features(self, **request: Any) -> list[float]:
        return list(similarity.similarity_features(**request, backend=self.backend).values())

    def acceptance(
        self, image: Pixels, i: int, j: int, bounds: tuple[float, float, float], **options: Any
    ) -> tuple[float, float]:
        twin, grey = similarity_twin(self.backend), square_image(image)
        plain = SimilarityParameters(**options)
        measure = twin.block_statistics(grey, len(image)).deviation.item()
        measure = measure if plain.invariant and measure else 1.0
        limits, shares = thresholds(grey, plain, measure), []
        for k in range(4 ** whole_number("i", i, 1)):
            pool_of = partial(self.pool, image, i, j, k, invariant=plain.invariant)
            pool = pool_of()
            accepted = np.isin(pool, pool_of(variant="pfaic", bounds=bounds))
            errors = twin.error_map(grey, plain, (i, j), k).flat[pool] * measure / grey.unit
            good = errors <= max(limits.acceptable, errors.min() + limits.tie)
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
        return ifs_twin(self.backend).contractivity_factors(system(maps))

    def hausdorff(self, first: Floats, second: Floats) -> float:
        return ifs_twin(self.backend).hausdorff(point_set(first), point_set(second))

    def hutchinson(self, maps: Floats, points: Floats) -> Floats:
        return ifs_twin(self.backend).hutchinson(system(maps), point_set(points))

    def attractor(self, maps: Floats, tolerance: float) -> Floats:
        return ifs_twin(self.backend).attractor(system(maps), tolerance)

    def chaos_game(
        self, maps: Floats, weights: list[float] | None, count: int, seed: int
    ) -> Floats:
        count, seed = whole_number("count", count, 1, MAX_POINTS), whole_number("seed", seed, 0)
        return ifs_twin(self.backend).chaos_game(system(maps, weights), count, seed % 2**64)


def partition_of(shape: Size, division_rows: int, division_columns: int, **rest: Any) -> Partition:
    """The partition of a request."""
    return Partition(shape, PifsParameters(division=(division_rows, division_columns), **rest))


def _pifs(canvas: Size, code: Code, low: float = 0.0, span: float = 1.0, **layout: Any) -> Pifs:
    rows, columns, mappings, contrast, brightness = map(np.array, vars(code).values())
    if len(rows) != len(columns):
        raise ParameterError("domain_rows and domain_columns must have the same length.")
    domains = np.column_stack([rows, columns])
    return Pifs(partition_of(canvas, **layout), domains, mappings, contrast, brightness, low, span)


class _Codes(_OnBackend):
    def encode(self, image: Pixels, **options: Any) -> tuple[NDArray[Any], ...]:
        del options["padding"]
        division = options.pop("division_rows"), options.pop("division_columns")
        code = pifs.encode(image, division=division, backend=self.backend, **options)
        return *code.domains.T, code.mappings, code.contrast, code.brightness

    def apply(self, pixels: Floats, zoom: int, **coded: Any) -> Floats:
        return pifs.apply(_pifs(**coded), pixels, zoom=zoom, backend=self.backend)

    def fixed_point(self, tolerance: float, **coded: Any) -> Floats:
        return pifs.decode(_pifs(**coded), tolerance=tolerance, backend=self.backend)

    def coefficients(self, **coded: Any) -> Floats:
        return pifs_twin(self.backend).normalised(_pifs(**coded))

    def code_distance(self, code: Code, other: Code, **layout: Any) -> float:
        codes = (_pifs(code=each, **layout) for each in (code, other))
        return pifs_twin(self.backend).distance(next(codes), next(codes))

    def graph(self, **coded: Any) -> Ints:
        return pifs_twin(self.backend).dependence_edges(_pifs(**coded))


class _Shapes(_OnBackend):
    def binarise(self, image: Pixels, polarity: Polarity) -> Bools:
        return shape_twin(self.backend).binarise(checked_picture(image), polarity)

    def remove_specks(self, mask: Bools) -> Bools:
        return shape_twin(self.backend).remove_specks(checked_mask(mask))

    def orientations(self, mask: Bools) -> list[tuple[int, ...]]:
        return list(map(astuple, shape_twin(self.backend).correct_orientations(checked_mask(mask))))

    def normalise(self, mask: Bools, orientation: tuple[int, ...], size: Size) -> Bools:
        if tuple(orientation) not in self.orientations(mask) or any(n % 8 or n < 8 for n in size):
            raise ParameterError("Give a correct orientation, and a size in multiples of 8.")
        return shape_twin(self.backend).normalise(mask, Orientation(*orientation), size)

    def encode_shape(self, mask: Bools, shape_division: int) -> tuple[Ints, ...]:
        parameters = ShapeParameters("fdg", shape_division)
        if mask.shape != parameters.partition.shape:
            raise ParameterError(f"The mask must have the shape {parameters.partition.shape}.")
        code = shape_twin(self.backend).encode_shape(mask, parameters)
        return *code.domains.T, code.mappings

    def graph_distance(self, first: Bools, second: Bools) -> float:
        if first.shape != second.shape:
            raise ParameterError("The two matrices must have the same shape.")
        return shape_twin(self.backend).graph_distance(first, second)

    def shape_distance(
        self, query: Bools, stored: Bools, shape_division: int, **options: Any
    ) -> float:
        twin = shape_twin(self.backend)
        parameters = ShapeParameters(division=shape_division, **options)
        pair = twin.describe(map(checked_mask, (query, stored)), parameters)
        asked, base = map(check_visible, pair)
        return float(twin.matcher([base], parameters)([asked]).item())

    def scores(self, distances: Floats, classes: list[int]) -> tuple[float, float]:
        if distances.shape != (len(classes),) * 2:
            raise ParameterError("distances needs a row and a column for each entry of classes.")
        same = np.equal.outer(classes, classes)
        others = np.where(np.eye(len(same)), np.inf, distances)
        right = same[np.arange(len(same)), others.argmin(axis=1)]
        ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
        found = same & (ranks < 2 * same.sum(axis=1, keepdims=True))
        return 100 * float(np.mean(~right)), 100 * found.sum() / same.sum()


class Twin(_Similarity, _Systems, _Codes, _Shapes):
    """Every operation, option and pixel type, answered by one of the twins."""

    pixel_types = PIXEL_TYPES

    def __init__(self, backend: Backend = "optimized") -> None:
        self.backend, self.name = backend, f"selfsim's {backend} twin"
        requests = Search, Encoding, Application, GreyShape, TwoShapes
        self.options = {name: "any" for request in requests for name in defaults(request)}


reference, optimized = Twin("reference"), Twin("optimized")
