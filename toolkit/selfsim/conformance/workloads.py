"""What the benchmark asks, and how it checks an answer that the reference is too slow to give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selfsim.backends import similarity_twin
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.cases.patterns import photograph
from selfsim.conformance.cases.pifs import random_code
from selfsim.conformance.cases.shapes import silhouette_of
from selfsim.conformance.judges.fractals import hausdorff_by_trees
from selfsim.conformance.twins import (
    Pixels,
    as_image,
    as_sent,
    in_grey_levels,
    on_canvas,
    optimized,
    reference,
)
from selfsim.conformance.wire import inputs_of
from selfsim_reference.pifs.blocks import block
from selfsim_reference.pifs.search import domain_corners, transformed_domains, trials
from selfsim_reference.similarity.blocks import prepare_domains, range_block
from selfsim_reference.similarity.features import errors_of
from selfsim_spec.arrays import Bools
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import (
    Array,
    Declaration,
    Mask,
    Message,
)
from selfsim_spec.errors import ParameterError
from selfsim_spec.similarity import TOLERANCE, SimilarityParameters

_SAMPLED_PIXELS = 2**21
"""A sampled range is compared with as many of its domains as hold this many pixels."""


@dataclass(frozen=True)
class Subject:
    """What a request is made from."""

    size: int
    pixels: Pixels | None
    """The user's image. Without one, an input is generated."""
    options: SimilarityParameters

    @property
    def square(self) -> Pixels:
        """The middle of the image."""
        if self.pixels is None:
            return (255 * photograph((self.size, self.size), 1)).astype(np.uint8)
        top, left = ((side - self.size) // 2 for side in self.pixels.shape)
        return self.pixels[top : top + self.size, left : left + self.size]

    def mask(self, seed: int = 0) -> Bools:
        """The object in the image, scaled so that the picture's longer side has this size."""
        if self.pixels is None:
            return silhouette_of((self.size * 3 // 4, self.size), seed)
        mask = self.pixels if self.pixels.dtype == bool else reference.binarise(self.pixels, "auto")
        step = max(mask.shape) / self.size
        kept = (np.arange(0, side - 0.5, step).astype(int) for side in mask.shape)
        return np.asarray(mask[np.ix_(*kept)])

    def points(self, seed: int) -> Array:
        return Array.of(np.random.default_rng(seed).random((self.size, 2)))

    @property
    def coded(self) -> dict[str, Any]:
        canvas, choose = (self.size, self.size), Chooser.seeded("", Declaration(operations=[]))
        return {"canvas": canvas, "code": random_code(choose, canvas, vars(requests.Divided()))}


_FERN = Array.of(
    np.array(
        [
            [0, 0, 0, 0.16, 0, 0],
            [0.85, 0.04, -0.04, 0.85, 0, 1.6],
            [0.2, -0.26, 0.23, 0.22, 0, 1.6],
            [-0.15, 0.28, 0.26, 0.24, 0, 0.44],
        ]
    )
)


def _levels(subject: Subject) -> requests.Levels:
    if subject.size & (subject.size - 1):
        raise ParameterError(f"The features need a power of two as the size, not {subject.size}.")
    deepest, _ = subject.options.levels(subject.size)[-1]
    options = replace(subject.options, max_level=deepest)
    return requests.Levels(**as_sent(subject.square, options))


class SampleError(Exception):
    """The optimized twin's answer does not stand up to the reference on a sample."""


def _sample(count: int, pixels: int, winner: int) -> Any:
    """Ascending places among `count`, the winner's included."""
    most = max(8, _SAMPLED_PIXELS // pixels)
    return np.union1d(np.random.default_rng(0).permutation(count)[:most], [winner])


def _sampled_features(request: requests.Levels) -> list[float]:
    image, options, unit = in_grey_levels(request.image.values, vars(request))
    twin, random = similarity_twin(optimized.backend), np.random.default_rng(0)
    found, slack = twin.search(image, options, None), TOLERANCE * image.span
    for (i, j), matches in found.items():
        domains = prepare_domains(request.image.values, i, j)
        for k in random.choice(4**i, 2, replace=False).tolist():
            R, pool = range_block(image.pixels, i, k), twin.domain_pool(image, options, (i, j), k)
            winner = (
                matches.domain_rows.flat[k] * len(domains.grid) + matches.domain_columns.flat[k]
            )
            if len(pool):
                pool = pool[_sample(len(pool), R.size, int(np.searchsorted(pool, winner)))]
            errors, E = errors_of(R, domains[pool], options.error), matches.errors.flat[k]
            own = errors[np.searchsorted(pool, winner)]
            if abs(own - E) > slack or max(options.acceptable_error, errors.min()) < E - slack:
                raise SampleError(f"range {k} of C_{i}_{j}")
    return [float(matches.errors.mean()) / unit for matches in found.values()]


def _sampled_code(request: requests.Encoding) -> Any:
    image, partition = on_canvas(**inputs_of(request))
    code, size = optimized.encode(**inputs_of(request)), request.range_size
    corners = domain_corners(partition, np.zeros(2, int))
    for k in np.random.default_rng(0).choice(len(partition.ranges), 16).tolist():
        row, column, mapping, a7, a8 = (each[k] for each in code)
        tried = np.vstack([(row, column), corners[_sample(len(corners), 16 * size**2, 0)]])
        g = transformed_domains(image.pixels, tried, size, request.isometries)
        h = block(image.pixels, partition.ranges[k], size).ravel()
        contrast, brightness, errors = trials(g, h, request.max_contrast)
        gaps = errors[mapping] - errors.min(), brightness[mapping] - a8
        if max(map(abs, gaps)) > 1e-6 * image.span or abs(contrast[mapping] - a7) > 1e-6:
            raise SampleError(f"range {k}")
    return code


def _sampled_orbit(request: requests.Game) -> Any:
    orbit = optimized.chaos_game(**inputs_of(request))
    start = reference.chaos_game(**inputs_of(replace(request, count=10_000)))
    if not np.allclose(orbit[: len(start)], start, rtol=0, atol=1e-9):
        raise SampleError("the first 10,000 points")
    return orbit


@dataclass(frozen=True)
class Workload:
    """How one operation is timed."""

    request: Callable[[Subject], Message]
    sizes: tuple[int, ...]
    generated: str
    """What to call the input if it is not the user's."""
    takes_images: bool = False
    sampled: Callable[[Any], object] | None = None
    """Gives the right answer quickly, for sizes at which the reference would take too long."""


_POINTS, _CANVASES = (1_000, 10_000, 100_000), (64, 128, 256)

WORKLOADS = {
    "features": Workload(_levels, (16, 32, 64, 128), "photo", True, _sampled_features),
    "hausdorff": Workload(
        lambda s: requests.TwoSets(first=s.points(0), second=s.points(1)),
        _POINTS,
        "uniform",
        sampled=lambda request: hausdorff_by_trees(**inputs_of(request)),
    ),
    "hutchinson": Workload(
        lambda s: requests.SystemAndSet(maps=_FERN, points=s.points(0)), _POINTS, "fern"
    ),
    "chaos_game": Workload(
        lambda s: requests.Game(maps=_FERN, weights=None, count=s.size, seed=0),
        _POINTS,
        "fern",
        sampled=_sampled_orbit,
    ),
    "encode": Workload(
        lambda s: requests.Encoding(image=as_image(s.square), padding=s.size % 8 > 0),
        (32, 64, 128),
        "photo",
        True,
        _sampled_code,
    ),
    "apply": Workload(
        lambda s: requests.Application(**s.coded, pixels=Array.of(s.square / 1)),
        _CANVASES,
        "random code",
    ),
    "fixed_point": Workload(
        lambda s: requests.Decoding(**s.coded, tolerance=0.01), _CANVASES, "random code"
    ),
    "graph": Workload(lambda s: requests.Coded(**s.coded), _CANVASES, "random code"),
    "orientations": Workload(
        lambda s: requests.Silhouette(mask=Mask.of(s.mask())), (128, 256, 512), "lobes", True
    ),
    "encode_shape": Workload(
        lambda s: requests.NormalisedShape(mask=Mask.of(silhouette_of((128, 128)))), (128,), "lobes"
    ),
    "shape_distance": Workload(
        lambda s: requests.TwoShapes(query=Mask.of(s.mask()), stored=Mask.of(s.mask(1))),
        (128, 256, 512),
        "lobes",
        True,
    ),
}
