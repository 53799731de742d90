"""The search as a whole: levels are cut into tasks for the threads, and each takes a route."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.similarity.best import Limits
from selfsim_optimized.similarity.blocks import unit_pixels
from selfsim_optimized.similarity.fitting import MEASURES, workspace
from selfsim_optimized.similarity.pools import (
    MAX_RANGES,
    Classifier,
    Pass,
    interval_ends,
    statistics,
)
from selfsim_optimized.similarity.tasks import (
    EXHAUSTIVE,
    SPECTRUM,
    SPHERE,
    TILES,
    Results,
    Task,
    run,
    run_by_spectrum,
)
from selfsim_runtime.threads import map_threads, stoppable, thread_count
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage, grey_image
from selfsim_spec.similarity import (
    ALGORITHMS,
    STRIDES,
    Level,
    Matches,
    SimilarityParameters,
    thresholds,
)


class Setting:
    """An image and the options, ready for any task."""

    def __init__(self, image: GreyImage, parameters: SimilarityParameters) -> None:
        self.image, self.parameters = image, parameters
        self.side, self.pixels = len(image.pixels), unit_pixels(image)
        self.measure = 1.0
        flat, tie, acceptable, self._bounds = thresholds(image, parameters, self.measure)
        self.limits = Limits(flat, tie, acceptable, MEASURES[parameters.error])
        self._kept: dict[object, Floats] = {}

    def task(self, level: Level, first: int, count: int) -> Task:
        i, j = level
        return Task(self.side, self.side >> i, 1 << i - j, first, count, self._bounds is None)

    def classifier(self, task: Task) -> Classifier | None:
        if self._bounds is None:
            return None
        of_ranges, of_domains = (
            self._shared(side, partial(statistics, self.pixels, self.side, side, self.limits.flat))
            for side in (task.side, task.side * task.factor)
        )
        reach = np.array([min(max(bound, 0.0), 1e300) for bound in self._bounds])

        def ends() -> Floats:
            along = np.arange(task.first, task.first + task.ranges) * task.side
            corners = along + along // self.side * self.side * (task.side - 1)
            return interval_ends(of_ranges, corners, reach)

        sorted_ends = self._shared((task.side, task.first), ends)
        thins_own_list = ALGORITHMS[self.parameters.variant].steps == ("classify", "shift")
        return Classifier(of_ranges, of_domains, reach, sorted_ends, thins_own_list)

    def _shared(self, key: object, make: Callable[[], Floats]) -> Floats:
        """What several levels need. Beyond 512 px it is large, and cheap beside the search."""
        found = self._kept[key] if key in self._kept else make()
        if self.side <= 512:
            self._kept[key] = found
        return found

    def results(self, level: Level, passes: int) -> Results:
        shape = 2 ** level[0], 2 ** level[0]
        fits, corners = np.empty((passes, 3, *shape)), np.empty((passes, 2, *shape), np.int64)
        return Results(fits, corners, self.image.low, self.image.unit, self.measure)

    def route(self, task: Task) -> int:
        if task.side * task.factor == self.side:  # one domain
            return EXHAUSTIVE
        if task.side == 2:
            return SPHERE
        return SPECTRUM if task.side >= 64 and self.parameters.error != "lad" else TILES

    def run(self, task: Task, route: int, passes: Sequence[Pass], results: Results) -> None:
        given = self.pixels, task, self.limits, self.classifier(task), np.array(passes), results
        if route == SPECTRUM:
            run_by_spectrum(*given)
            return
        work = workspace(self.parameters.error, task.side)
        stoppable(partial(run, *given, route, work), is_long=self.side > 64 or work is not None)


def _tasks(setting: Setting, levels: list[Level], threads: int) -> list[tuple[Level, Task]]:
    """Small enough that a task's probes stay in the second-level cache. Long ones come first."""
    tasks = []
    for level in sorted(levels, key=lambda level: (-level[1], level[0])):
        ranges = 4 ** level[0]
        size = min(ranges, MAX_RANGES, max(64, 2**18 * ranges // setting.side**2))
        if setting.side > 64:
            size = min(size, max(16, ranges >> (threads // 4).bit_length()))
        tasks += [(level, setting.task(level, first, size)) for first in range(0, ranges, size)]
    return tasks


def _search(
    setting: Setting, passes: Sequence[Pass], n_jobs: int | None, only: Level | None = None
) -> list[dict[Level, Matches]]:
    """The matches after each pass. A pass adds its entries to the pools of those before it."""
    levels = [only] if only else setting.parameters.levels(setting.side)
    results = {level: setting.results(level, len(passes)) for level in levels}

    def run_task(item: tuple[Level, Task]) -> None:
        level, task = item
        setting.run(task, setting.route(task), passes, results[level])

    def matches(found: Results, done: int) -> Matches:
        fits, corners = found.fits[done], found.corners[done]
        errors = fits[0]
        feature = float(np.add.reduce(errors, axis=None)) / errors.size
        return Matches(feature, errors, corners[0], corners[1], fits[1], fits[2])

    threads = thread_count(n_jobs) if setting.side > 16 else 1
    map_threads(run_task, _tasks(setting, levels, threads), threads)
    return [
        {level: matches(results[level], done) for level in levels} for done in range(len(passes))
    ]


def search(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[Level, Matches]:
    return _search(Setting(image, parameters), [Pass(0, parameters.stride)], n_jobs)[0]


def search_level(image: GreyImage, parameters: SimilarityParameters, level: Level) -> Matches:
    passes = [Pass(0, parameters.stride)]
    return _search(Setting(image, parameters), passes, None, only=level)[0][level]


def tile_features(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    n_jobs: int | None = None,
) -> Floats:
    def row(corner: list[int]) -> list[float]:
        top, left = corner
        found = search(grey_image(pixels[top : top + side, left : left + side]), parameters, n_jobs)
        return [matches.feature for matches in found.values()]

    rows = map_threads(row, corners.tolist(), n_jobs)
    return np.reshape(rows, (len(corners), len(parameters.levels(side))))


def search_stages(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[int, dict[Level, Matches]]:
    """Each stage's pool holds the one before, so a stage only searches the entries in between."""
    first, *later = STRIDES.values()
    passes = [Pass(0, first), *(Pass(stride, 2 * stride) for stride in later)]
    return dict(zip(STRIDES, _search(Setting(image, parameters), passes, n_jobs), strict=True))
