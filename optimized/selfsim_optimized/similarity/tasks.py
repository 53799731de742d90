"""One task from pixels to results: some ranges of one level, against that level's domains.

A task is a single kernel call, so that threads seldom meet at the GIL even on small tiles.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import bare_kernel, kernel
from selfsim_optimized.simd import lowest_bit
from selfsim_optimized.similarity import exhaustive, spectrum, sphere, tiles
from selfsim_optimized.similarity.best import Best, Limits, nothing_yet
from selfsim_optimized.similarity.blocks import Domains, Ranges, prepare_domains, prepare_ranges
from selfsim_optimized.similarity.fitting import fit
from selfsim_optimized.similarity.pools import (
    Classifier,
    Pass,
    classify,
    list_candidates,
    pool_words,
)
from selfsim_optimized.similarity.repeats import without_repeats
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.similarity import NO_DOMAIN

EXHAUSTIVE, SPHERE, TILES, SPECTRUM = range(4)


class Task(NamedTuple):
    image_side: int
    side: int
    """Of a range."""
    factor: int
    """A domain's side over a range's."""
    first: int
    ranges: int
    """How many, from number `first` on. A power of two."""
    ignores_brightness: bool


class Results(NamedTuple):
    """One level's results after each pass, and the grey scale to give them in."""

    fits: Floats
    """E, a and b."""
    corners: Ints
    """The winner's row and column."""
    low: float
    unit: float
    measure: float


@kernel
def prepare(pixels: Floats, task: Task, limits: Limits) -> tuple[Best, Ranges, Domains]:
    image_side, side, factor, first, count, shifted = task
    merge = factor > 1  # else a range's place matters, through reading 7
    ranges = prepare_ranges(pixels, image_side, side, first, count, merge, shifted)
    domains = prepare_domains(pixels, image_side, side, factor, limits.flat)
    return nothing_yet(len(ranges.length), limits), ranges, domains


@bare_kernel
def _report(
    best: Best,
    ranges: Ranges,
    domains: Domains,
    work: Floats | None,
    results: Results,
    done: int,
    first: int,
) -> None:
    fits, corners, bits = results.fits[done], results.corners[done], domains.image_bits
    across = fits.shape[1]
    for number, row in enumerate(ranges.row):
        position = best.winner[row]
        a, offset, error = fit(ranges, row, domains, position, best.measure, work, np.inf)
        b = ranges.mean[number] + offset - a * domains.mean[max(position, 0)]
        y, x = (first + number) >> lowest_bit(across), (first + number) & across - 1
        fits[0, y, x] = error * results.unit / results.measure if error > best.tie else 0.0
        fits[1, y, x], fits[2, y, x] = a, b * results.unit + (1 - a) * results.low
        corners[0, y, x] = position >> bits if position >= 0 else NO_DOMAIN
        corners[1, y, x] = position & (1 << bits) - 1 if position >= 0 else NO_DOMAIN


@kernel
def run(
    pixels: Floats,
    task: Task,
    limits: Limits,
    classifier: Classifier | None,
    passes: Ints,
    results: Results,
    route: int,
    work: Floats | None,
    stop: Flag,
) -> None:
    """Any route but `SPECTRUM`. Each row of `passes` is a `Pass`."""
    best, ranges, domains = prepare(pixels, task, limits)
    for done in range(len(passes)):
        entries = Pass(passes[done, 0], passes[done, 1])
        candidates, thinning = list_candidates(domains, classifier, entries)
        thins = thinning.step > 1
        if route == TILES and not thins:
            candidates = tiles.samples_first(without_repeats(domains, classifier, candidates))
        classes = classify(classifier, ranges, candidates, thinning)
        if route == EXHAUSTIVE or len(candidates) == 0:
            words = pool_words(len(candidates))
            exhaustive.search(best, ranges, domains, classes, work, candidates, words)
        elif route == SPHERE:
            sphere.search(best, ranges, domains, classes, work, candidates, thins, stop)
        else:
            tiles.search(best, ranges, domains, classes, work, candidates, stop)
        _report(best, ranges, domains, work, results, done, task.first)


def run_by_spectrum(
    pixels: Floats,
    task: Task,
    limits: Limits,
    classifier: Classifier | None,
    passes: Ints,
    results: Results,
) -> None:
    """`run` for the route that calls NumPy's FFT, which a kernel cannot."""
    best, ranges, domains = prepare(pixels, task, limits)
    for done, entries in enumerate(passes.tolist()):
        candidates, thinning = list_candidates(domains, classifier, Pass(*entries))
        candidates = without_repeats(domains, classifier, candidates)
        classes = classify(classifier, ranges, candidates, thinning)
        spectrum.search(best, ranges, domains, classes, candidates)
        _report(best, ranges, domains, None, results, done, task.first)
