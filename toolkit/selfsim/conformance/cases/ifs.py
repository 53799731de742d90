"""Inputs for iterated function systems."""

import numpy as np

from selfsim.conformance.cases.chooser import Chooser
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Array


def _maps(choose: Chooser) -> Array:
    """Entries up to 0.4 keep a matrix's factor within 0.8."""
    count = choose.pick([1, 2, 3])
    limits = np.array([40, 40, 40, 40, 100, 100])
    return Array.of(choose.generator().integers(-limits, limits + 1, (count, 6)) / 100)


def _points(choose: Chooser) -> Array:
    count, steps = choose.pick([1, 2, 3, 5, 12]), choose.pick([1, 10])
    return Array.of(choose.generator().integers(-9 * steps, 9 * steps, (count, 2)) / steps)


def system(choose: Chooser) -> requests.System:
    return requests.System(maps=_maps(choose))


def two_sets(choose: Chooser) -> requests.TwoSets:
    return requests.TwoSets(first=_points(choose), second=_points(choose))


def system_and_set(choose: Chooser) -> requests.SystemAndSet:
    return requests.SystemAndSet(maps=_maps(choose), points=_points(choose))


def system_to_tolerance(choose: Chooser) -> requests.SystemToTolerance:
    return requests.SystemToTolerance(maps=_maps(choose), tolerance=choose.pick([0.5, 0.2]))


def game(choose: Chooser) -> requests.Game:
    maps = _maps(choose)
    weights = [1.0 + choose.below(9) for _ in maps.values] if choose.below(2) else None
    count = choose.pick([1, 5, 13])
    return requests.Game(maps=maps, weights=weights, count=count, seed=choose.below(2**31))
