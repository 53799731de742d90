"""The exhaustive search's result, from a screen over distinct blocks in order of length.

Small sub-images go to the threads whole, many at a time. The threads share a large one.
"""

from functools import partial

import numpy as np

from selfsim_optimized.pifs import steps
from selfsim_optimized.pifs.blocks import Blocks, Canvas, measure
from selfsim_runtime.progress import task
from selfsim_runtime.threads import map_threads, stoppable, thread_count
from selfsim_spec.arrays import Floats
from selfsim_spec.images import FINEST, ROUNDINGS, TINY, GreyImage
from selfsim_spec.pifs import Partition, Pifs

SMALL_WORK = 2**28
"""Products of a range's pixel and a domain's that take about a millisecond."""

_PREPARING = 512
"""Preparing a domain costs about as much as comparing it with this many ranges."""

_JOB_RANGES = 2048
"""A job packs the domains for itself, so it takes as many ranges as its cache can hold."""


def canvas_of(image: GreyImage, partition: Partition) -> Canvas:
    options, doubt = partition.parameters, 0.0
    if image.dtype.kind == "f" or image.span > 2**30:  # otherwise only a constant is flat
        noise = ROUNDINGS * image.epsilon * (abs(image.low) + image.span)
        doubt = max(noise, FINEST * image.span, TINY)
    of_image = image.pixels.ravel(), image.pixels.shape[1], image.epsilon, doubt
    of_search = options.range_size, options.domain_step, options.isometries == 8
    return Canvas(*of_image, *partition.sub_shape, *of_search, options.max_contrast)


def encode(image: GreyImage, partition: Partition, n_jobs: int | None = None) -> Pifs:
    canvas, done = canvas_of(image, partition), np.zeros(1)
    count, area = image.pixels.size // canvas.size**2, canvas.sub_height * canvas.sub_width
    code = steps.Code(
        np.empty((count, 2), np.int64), np.empty(count, np.int64), np.empty(count), np.empty(count)
    )
    subs, threads = image.pixels.size // area, thread_count(n_jobs)
    work = (area // canvas.step**2 + 1) * (
        area * (1 + canvas.transposes) + _PREPARING * canvas.size**2
    )
    together = SMALL_WORK // work

    def small(first: int) -> None:
        steps.all_steps(canvas, first, min(first + together, subs), code, done, np.zeros(1, bool))

    if together >= subs:
        small(0)
        return Pifs.found(partition, image, *code)
    with task("Encoding", subs, done=lambda: float(done[0])):
        if together:
            map_threads(small, range(0, subs, together), n_jobs)
        elif subs >= 2 * threads:
            map_threads(partial(_large, canvas, code, done, 1), range(subs), n_jobs)
        else:
            for sub in range(subs):
                _large(canvas, code, done, threads, sub)
    return Pifs.found(partition, image, *code)


def _large(canvas: Canvas, code: steps.Code, done: Floats, threads: int, sub: int) -> None:
    ranges, domains = steps.cut(canvas, sub)
    piece = max(1, 2**20 // canvas.size**2)

    def measure_some(item: tuple[Blocks, int]) -> None:
        blocks, first = item
        parts = np.zeros((4, len(blocks.weights)))
        measure(canvas, blocks, parts, first, min(first + piece, len(blocks.lengths)))

    pieces = [(each, at) for each in (domains, ranges) for at in range(0, len(each.lengths), piece)]
    map_threads(measure_some, pieces, threads if len(pieces) > 2 else 1)
    arranged = steps.arrange(canvas, ranges, domains)
    blocks = len(arranged.ranges) * (1 + canvas.transposes)
    work = (blocks + _PREPARING) * len(arranged.domains) * canvas.size**2
    sharing = min(threads, blocks // 64 + 1)
    jobs = sharing * (blocks // (sharing * _JOB_RANGES) + 1)

    def search_some(job: int) -> None:
        run = partial(steps.search, ranges, domains, arranged, job, jobs, done)
        stoppable(run, is_long=work > 200 * SMALL_WORK * jobs)

    map_threads(search_some, range(jobs), threads)
    steps.report(canvas, ranges, domains, arranged, code)
