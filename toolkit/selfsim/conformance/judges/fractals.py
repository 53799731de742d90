"""Tolerances of attractors and codes."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.judges.windows import Answers, Quantity, largest
from selfsim.conformance.twins import on_canvas, reference
from selfsim_reference.pifs import block
from selfsim_reference.pifs.search import domain_corners, transformed_domains, trials
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.conformance import requests
from selfsim_spec.pifs import Partition

CONTRAST_TOLERANCE = 1e-6
FINER = 16
"""An attractor is judged against the reference's at a tolerance this many times smaller."""


def contractivity(request: requests.System, answers: Answers) -> Iterator[Quantity]:
    """The closed form loses half its digits where the two singular values are equal."""
    yield answers.near("values", answers.relative**0.5 / 10)


def attractor(request: requests.SystemToTolerance, answers: Answers) -> Iterator[Quantity]:
    """Any set that is near enough is right, however it was found."""
    points = answers.got["values"]
    if len(points) % 2 or not len(points):
        yield answers.near("values")
        return
    fine = reference.attractor(request.maps.values, request.tolerance / FINER)
    distance = np.array([reference.hausdorff(points.reshape(-1, 2), fine)])
    limit = request.tolerance * (1 + 1 / FINER)
    yield Quantity("Hausdorff distance from the attractor", np.zeros(1), distance, 0, limit)


def fixed_point(request: requests.Decoding, answers: Answers) -> Iterator[Quantity]:
    size = largest(answers.expected["values"], request.code.brightness)
    rounding = answers.relative * size / (1 - largest(request.code.contrast))
    yield answers.near("values", 2 * request.tolerance + rounding)


class Candidates:
    """The reference's trials of single ranges, in the order that settles ties."""

    def __init__(self, pixels: Floats, partition: Partition, noise: float) -> None:
        self._pixels, self._partition, self._noise = pixels, partition, noise
        self._size, self._turns = partition.parameters.range_size, partition.parameters.isometries
        self._in_sub_image = cache(self._list)

    def _list(self, top: int, left: int) -> tuple[Ints, Floats]:
        corners = domain_corners(self._partition, np.array([top, left]))
        choices = np.array([(*each, turn) for each in corners for turn in range(self._turns)])
        return choices, transformed_domains(
            self._pixels, corners, self._size, self._turns, self._noise
        )

    def of(self, k: int, max_contrast: float | None) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """For each candidate of range k: its row, column and mapping, g, a7, a8 and its error."""
        corner, sub_shape = self._partition.ranges[k], self._partition.sub_shape
        choices, g = self._in_sub_image(*corner // sub_shape * sub_shape)
        return choices, g, *trials(g, block(self._pixels, corner, self._size).ravel(), max_contrast)


def encoding(request: requests.Encoding, answers: Answers) -> Iterator[Quantity]:
    """In float32, a near-tied winner stands, and a7 and a8 are judged as that winner's."""
    rounding, chosen = (
        Rounding.of(answers, request.image),
        ("domain_rows", "domain_columns", "mappings"),
    )
    a7, a8 = (answers.expected[name].copy() for name in ("contrast", "brightness"))
    of_a7, stands = np.full(len(a7), CONTRAST_TOLERANCE), np.zeros(len(a7), bool)
    if answers.may_be_near_tie:
        inputs: dict[str, Any] = vars(request) | {"image": request.image.values}
        grey, partition = on_canvas(**inputs)
        candidates = Candidates(grey.pixels, partition, grey.noise)
        for k, got in enumerate(np.column_stack([answers.got[name] for name in chosen])):
            choices, g, contrast, brightness, errors = candidates.of(k, request.max_contrast)
            for n in np.flatnonzero((choices == got).all(axis=1)):
                excess = errors[n] ** 2 - errors.min() ** 2
                same_turn = g[n % request.isometries : n : request.isometries]
                repeats = (same_turn == g[n]).all(axis=1).any()
                stands[k] = excess <= rounding.grey * rounding.magnitude and not repeats
                of_domain = spread(g[n], 0.0, axis=0)
                a7[k], a8[k] = contrast[n], brightness[n]
                of_a7[k] += rounding.deviation(of_domain) / of_domain
    for name in chosen:
        yield answers.pardoned(name, stands) if stands.any() else answers.near(name)
    of_a8 = rounding.grey + of_a7 * rounding.magnitude
    yield Quantity("contrast", a7, answers.got["contrast"], a7 - of_a7, a7 + of_a7)
    yield Quantity("brightness", a8, answers.got["brightness"], a8 - of_a8, a8 + of_a8)
