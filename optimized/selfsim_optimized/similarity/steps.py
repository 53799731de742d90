"""Single steps of the search, through the code that the search itself runs."""

import numpy as np

from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.similarity.best import Limits, overlaps
from selfsim_optimized.similarity.blocks import Domains, Ranges, unit_pixels
from selfsim_optimized.similarity.features import Setting
from selfsim_optimized.similarity.fitting import MEASURES, fit, workspace
from selfsim_optimized.similarity.pools import (
    Classes,
    Pass,
    classify,
    in_pool,
    list_accepted,
    list_candidates,
    pool_words,
    statistics,
)
from selfsim_optimized.similarity.tasks import Task, prepare
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import ErrorMeasure, Fit, Level, SimilarityParameters, Statistics


def norm(block: Floats) -> float:
    return float(np.linalg.norm(block.ravel(), 1)) / block.size


@bare_kernel
def _fit_each(
    ranges: Ranges, domains: Domains, measure: int, work: Floats | None, chosen: Ints, out: Floats
) -> None:
    for at, position in enumerate(chosen):
        out[at, 0], out[at, 1], out[at, 2] = fit(
            ranges, 0, domains, position, measure, work, np.inf
        )


def _whole(block: GreyImage, side: int) -> tuple[Ranges, Domains]:
    """A block as its own only domain, shrunk to this side, and its first range of that side."""
    size, limits = len(block.pixels), Limits(block.noise / block.unit, 0.0, 0.0, 0)
    return prepare(unit_pixels(block), Task(size, side, size // side, 0, 1, False), limits)[1:]


def similarity_test(range_block: GreyImage, domain: GreyImage, error: ErrorMeasure) -> Fit:
    side = len(range_block.pixels)
    (ranges, _), (_, domains) = _whole(range_block, side), _whole(domain, side)
    out = np.empty((1, 3))
    _fit_each(ranges, domains, MEASURES[error], workspace(error, side), np.zeros(1, np.int64), out)
    slope, offset, residual = out[0] * range_block.unit
    a = slope / domain.unit
    mean = range_block.low + ranges.mean[0] * range_block.unit
    b = mean + offset - slope * domains.mean[0] - a * domain.low
    return Fit(float(a), float(b), float(residual))


def block_statistics(image: GreyImage, side: int) -> Statistics:
    size, places = len(image.pixels), len(image.pixels) - side + 1
    found = statistics(unit_pixels(image), size, side, image.noise / image.unit)
    mean, deviation, skewness = found[:, : size * size].reshape(3, size, size)[:, :places, :places]
    return Statistics(image.low + image.unit * mean, image.unit * deviation, skewness)


@bare_kernel
def _mark_pool(
    ranges: Ranges, domains: Domains, classes: Classes | None, chosen: Ints, words: Ints, out: Bools
) -> None:
    list_accepted(classes, 0, len(chosen), words)
    for at, position in enumerate(chosen):
        out[at] = in_pool(classes, words, at) and not overlaps(ranges, 0, domains, position)


def domain_pool(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Ints:
    setting = Setting(image, parameters)
    task = setting.task(level, k, 1)
    _, ranges, domains = prepare(setting.pixels, task, setting.limits)
    classifier = setting.classifier(task)
    chosen, thinning = list_candidates(domains, classifier, Pass(0, parameters.stride))
    inside, classes = np.empty(len(chosen), bool), classify(classifier, ranges, chosen, thinning)
    _mark_pool(ranges, domains, classes, chosen, pool_words(len(chosen)), inside)
    top, left = np.divmod(chosen[inside], setting.side)
    return np.asarray(top * (setting.side - task.side * task.factor + 1) + left)


def error_map(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Floats:
    setting = Setting(image, parameters)
    task = setting.task(level, k, 1)
    best, ranges, domains = prepare(setting.pixels, task, setting.limits)
    work, places = (
        workspace(parameters.error, task.side),
        setting.side - task.side * task.factor + 1,
    )
    every = np.add.outer(np.arange(places) * setting.side, np.arange(places)).ravel()
    out, at_once = np.empty((len(every), 3)), 2**22 // task.side**2
    for start in range(0, len(every), at_once):
        checkpoint()
        some = slice(start, start + at_once)
        _fit_each(ranges, domains, best.measure, work, every[some], out[some])
    return out[:, 2].reshape(places, places) * image.unit / setting.measure
