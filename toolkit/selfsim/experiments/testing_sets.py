"""The features behind the eleven testing sets of Janaszewski and Kącki (Table 1).

Each algorithm runs at five settings: the five stages if it shifts, else five acceptable errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress

import numpy as np

from selfsim.backends import Backend
from selfsim.classical import ClassicalFeatures
from selfsim.classical.features import NAMES as CLASSICAL_NAMES
from selfsim.classical.features import GreyRange
from selfsim.experiments.tiles import evenly
from selfsim.experiments.validation import Design
from selfsim.files.raster import Pixels
from selfsim.similarity import choose_bounds, feature_name, similarity_features, similarity_stages
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import (
    ALGORITHMS,
    CLASSIFYING,
    SHIFTING,
    STRIDES,
    Bounds,
    SimilarityParameters,
    Variant,
)

ACCEPTABLE_ERRORS = (0, 1, 2, 5, 10)
"""In 255ths of the grey range. The paper does not list its five; it times 0 and 5."""

CALIBRATION_TILES = 40

TESTING_SETS: dict[str, tuple[str, ...]] = {
    "MT": ("classical",),
    **{f"{each.symbol}T": (variant,) for variant, each in ALGORITHMS.items()},
    **{f"{each.symbol}&MT": ("classical", variant) for variant, each in ALGORITHMS.items()},
}
"""The sources that each set selects its features from."""


@dataclass(frozen=True)
class Calibration:
    """What has to be learnt from images before features can be computed."""

    grey_range: GreyRange
    bounds: Bounds

    @classmethod
    def of(
        cls, tiles: Sequence[Pixels], keep: float, backend: Backend, n_jobs: int | None
    ) -> "Calibration":
        low, high = 0.0, 255.0
        if tiles[0].dtype != np.uint8:
            low, high = float(min(t.min() for t in tiles)), float(max(t.max() for t in tiles))
        some = evenly(tiles, CALIBRATION_TILES)
        chosen = choose_bounds(some, keep=keep, backend=backend, n_jobs=n_jobs)
        return cls((low, high if high > low else low + 1), chosen.bounds)


def calibrations(
    tiles: Sequence[Pixels], design: Design, keep: float, backend: Backend, n_jobs: int | None
) -> list[Calibration]:
    """For the even folds, from the images that the odd ones test; then the other way round.

    So no fold's calibration has seen its test images, and features are computed only twice.
    """
    parity = design.folds[design.images] % 2
    return [
        Calibration.of(list(compress(tiles, parity != half)), keep, backend, n_jobs)
        for half in track((0, 1), "Choosing bounds", 2)
    ]


def feature_names(name: str, side: int) -> list[str]:
    """The columns of a testing set."""
    names: list[str] = []
    for source in TESTING_SETS[name]:
        if source == "classical":
            names += CLASSICAL_NAMES
            continue
        option, values = ("stage", STRIDES) if source in SHIFTING else ("AErr", ACCEPTABLE_ERRORS)
        levels = SimilarityParameters().levels(side)
        names += [f"{feature_name(at)} ({option} {value})" for value in values for at in levels]
    return names


def testing_sets(
    tiles: Sequence[Pixels], halves: Sequence[Calibration], backend: Backend, n_jobs: int | None
) -> list[dict[str, Floats]]:
    """Under each calibration, every testing set's (tiles, features) array."""

    @cache
    def classical(grey_range: GreyRange) -> Floats:
        transformer = ClassicalFeatures(grey_range=grey_range, n_jobs=n_jobs)
        return transformer.transform(tiles)

    @cache
    def similarity(variant: Variant, grey_step: float, bounds: Bounds | None) -> Floats:
        row = partial(_five_settings, variant, grey_step, bounds, backend)
        rows = stream_threads(row, tiles, n_jobs)
        return np.array(list(track(rows, f"{variant.upper()} features", len(tiles))))

    by_half = []
    for half in halves:
        low, high = half.grey_range
        sources = {"classical": classical(half.grey_range)}
        for variant in ALGORITHMS:
            grey_step = 0.0 if variant in SHIFTING else (high - low) / 255
            bounds = half.bounds if variant in CLASSIFYING else None
            sources[variant] = similarity(variant, grey_step, bounds)
        by_half.append(
            {name: np.hstack([sources[s] for s in used]) for name, used in TESTING_SETS.items()}
        )
    return by_half


def _five_settings(
    variant: Variant, grey_step: float, bounds: Bounds | None, backend: Backend, tile: Pixels
) -> Floats:
    search = partial(similarity_features, variant=variant, bounds=bounds, backend=backend)
    if variant in SHIFTING:
        found = [*similarity_stages(tile, **search.keywords).values()]
    else:
        found = [search(tile, acceptable_error=steps * grey_step) for steps in ACCEPTABLE_ERRORS]
    return np.array([value for features in found for value in features.values()])
