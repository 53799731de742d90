"""The columns and values of tiles: the paper's features or the extended ones, at each scale."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from selfsim.backends import Backend, extended_twin, similarity_twin
from selfsim.files.raster import Pixels
from selfsim.similarity import feature_name
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import ROOT, Column, FeatureSet, columns, searched, shrunk
from selfsim_spec.similarity import SimilarityParameters

_UNITS = {"grey": "{}", "gain": "{}", "root": "fourth root of {}"}

_SHRUNK_PIXELS = 1 << 22
"""Shrunk tiles are made this many pixels at a time."""


class _Scale(NamedTuple):
    """What is measured at one scale."""

    scale: int
    search: SimilarityParameters
    kept: list[int]
    """Which of the twin's columns are reported."""
    columns: list[Column]


@lru_cache(256)
def _scales(parameters: SimilarityParameters, side: int, features: FeatureSet) -> list[_Scale]:
    grey = "standard deviations of the region" if parameters.invariant else "grey levels"
    found = []
    for scale in features.scales:
        search, small = shrunk(parameters, side, scale), side // scale
        if search is None:
            continue
        if features.extended:
            search, every = searched(search, small), columns(search, small, features.circular)
        else:
            what = "The mean least error of ranges at level {} and domains at level {} (eq. 10)"
            levels = search.levels(small)
            every = [Column(feature_name(at), "paper", what.format(*at), "gain") for at in levels]
        suffix, shrinking = ("", "") if scale == 1 else (f"_s{scale}", f" shrunk by {scale}")
        kept = {
            number: column._replace(
                name=column.name + suffix,
                definition=f"{column.definition}, in a tile of {side} px{shrinking}.",
                unit=_UNITS.get(column.response, column.unit).format(grey),
            )
            for number, column in enumerate(every)
            if (column.steady or not features.rotation_invariant)
            and (column.response != "grey" or not parameters.invariant)
        }
        found.append(_Scale(scale, search, list(kept), list(kept.values())))
    return found


def tile_columns(parameters: SimilarityParameters, side: int, features: FeatureSet) -> list[Column]:
    """The columns of `tile_values`. A scale that leaves the tile no level has none."""
    return [column for each in _scales(parameters, side, features) for column in each.columns]


def tile_values(
    pixels: Pixels,
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    features: FeatureSet,
    unit: float | Floats = 1.0,
    *,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Floats:
    """A row for each tile, whose pixels the caller has checked.

    Under `invariant`, `unit` is the grey difference that counts as 1, for all tiles or for each.
    """

    def measure(image: Pixels, corners: Ints, at: _Scale, search: SimilarityParameters) -> Floats:
        small = side // at.scale
        if not features.extended:
            return similarity_twin(backend).tile_features(image, corners, small, search, n_jobs)
        describe = extended_twin(backend).describe_tiles
        values = describe(image, corners, small, search, features.circular, n_jobs)
        return values if values.shape[1] == len(at.kept) else values[:, at.kept]

    def at_scale(corners: Ints, at: _Scale, unit: float) -> Floats:
        search = at.search.in_grey_levels(unit) if parameters.invariant else at.search
        if at.scale == 1:
            return measure(pixels, corners, at, search)
        small, parts = side // at.scale, []
        for some in np.array_split(
            corners, 1 + (len(corners) - 1) // max(1, _SHRUNK_PIXELS // small**2)
        ):
            strip: Pixels = extended_twin(backend).shrink_tiles(pixels, some, side, at.scale)
            if (
                pixels.dtype.char in "ef"
            ):  # float32's rounding must not pass for detail (reading 22)
                strip = strip.astype(np.float32)
            tops = np.outer(np.arange(len(some)), (small, 0))
            parts.append(measure(strip.reshape(-1, small), tops, at, search))
        return np.concatenate(parts)

    def rows(corners: Ints, unit: float) -> Floats:
        parts = [at_scale(corners, at, unit) for at in _scales(parameters, side, features)]
        return parts[0] if len(parts) == 1 else np.hstack([np.empty((len(corners), 0)), *parts])

    if not parameters.invariant:
        return rows(corners, 1.0)
    units = np.broadcast_to(unit, len(corners))
    responses = np.array([column.response for column in tile_columns(parameters, side, features)])
    if parameters.acceptable_error or parameters.bounds:  # the search itself depends on the unit
        values = np.empty((len(corners), len(responses)))
        for each in np.unique(units):
            values[units == each] = rows(corners[units == each], float(each))
    else:
        values = rows(corners, 1.0)
    values[:, responses == "gain"] /= units[:, None]
    values[:, responses == "root"] /= units[:, None] ** ROOT
    values[:, responses == "sign"] = np.abs(values[:, responses == "sign"])
    return values
