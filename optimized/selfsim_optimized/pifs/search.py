"""The exhaustive search's result, from a screen over distinct blocks in order of length.

Small sub-images go to the threads whole, many at a time. They share the ranges of a large one,
and each prepares its domains for itself.
"""

import math
from functools import partial

import numpy as np

from selfsim_optimized.pifs.blocks import Canvas
from selfsim_optimized.pifs.steps import Code, Room, Share, encode_share, new_room
from selfsim_runtime.progress import task
from selfsim_runtime.threads import map_threads, stoppable, thread_count
from selfsim_spec.arrays import Floats
from selfsim_spec.images import FINEST, ROUNDINGS, TINY, GreyImage
from selfsim_spec.pifs import Partition, Pifs

JOB_WORK = 2**27
"""Products of a range's pixel and a domain's that are worth a thread: about two milliseconds."""

_PREPARING = 128
"""Preparing a domain costs about as much as comparing it with this many ranges."""

_DOMAINS_HELD = 2**25
"""The most domains that all threads together hold, at about 100 bytes each."""

_idle: dict[tuple[object, ...], Room] = {}


def canvas_of(image: GreyImage, partition: Partition) -> Canvas:
    options, doubt = partition.parameters, 0.0
    if image.dtype.kind == "f" or image.span > 2**30:  # otherwise only a constant is flat
        noise = ROUNDINGS * image.epsilon * (abs(image.low) + image.span)
        doubt = max(noise, FINEST * image.span, TINY)
    of_image = image.pixels.ravel(), image.pixels.shape[1], image.epsilon, doubt
    (height, width), size, step = partition.sub_shape, options.range_size, options.domain_step
    transposes = options.isometries == 8
    return Canvas(*of_image, height, width, size, step, transposes, options.max_contrast)


def encode(image: GreyImage, partition: Partition, n_jobs: int | None = None) -> Pifs:
    canvas, done = canvas_of(image, partition), np.zeros(1)
    count, area = image.pixels.size // canvas.size**2, canvas.sub_height * canvas.sub_width
    whole = np.empty((count, 2), np.int64), np.empty(count, np.int64)
    code, subs = Code(*whole, np.empty(count), np.empty(count)), image.pixels.size // area
    domains, ranges = area // canvas.step**2 + 1, count // subs * (1 + canvas.transposes)
    work = domains * (ranges + _PREPARING) * canvas.size**2
    if work * subs <= JOB_WORK:
        _at_once(canvas, Share(0, subs, 0, 1), code, done)
        return Pifs.found(partition, image, *code)

    def run(share: Share) -> None:
        job = partial(encode_share, canvas, share, new_room(canvas), code, done)
        stoppable(job, is_long=work > 50 * JOB_WORK)

    threads = min(thread_count(n_jobs), max(_DOMAINS_HELD // domains, 1))
    together, jobs = max(JOB_WORK // work, 1), 1
    if together == 1 and subs < 4 * threads:  # so that the jobs divide evenly among the threads
        jobs = min(threads // math.gcd(threads, subs), ranges // _PREPARING + 1)
    ends = [(first, min(first + together, subs)) for first in range(0, subs, together)]
    with task("Encoding", subs, done=lambda: float(done[0])):
        map_threads(run, [Share(*some, job, jobs) for some in ends for job in range(jobs)], threads)
    return Pifs.found(partition, image, *code)


def _at_once(canvas: Canvas, share: Share, code: Code, done: Floats) -> None:
    """Making the room is an eighth of so small a job, so it is kept for the next of its layout."""
    layout = canvas[Canvas._fields.index("sub_height") :]
    room = _idle.pop(layout, None) or new_room(canvas)
    encode_share(canvas, share, room, code, done, np.zeros(1, bool))
    _idle.clear()
    _idle[layout] = room
