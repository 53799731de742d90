"""Threads for serial kernels.

No thread outlives the call that started it, so calls survive `fork`. A call made from inside a
job runs in that job's thread, so a batch never oversubscribes. Ctrl-C or an error ends every job
at its next `checkpoint`.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from itertools import chain, count, islice
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from selfsim_runtime.cores import usable_cores
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError

T = TypeVar("T")
R = TypeVar("R")

Flag: TypeAlias = NDArray[np.bool_]
"""One element, which turns True when a job should stop. Kernels can read it."""

WAIT_SECONDS = 0.1
"""Windows delivers Ctrl-C only between waits, so none is longer than this."""

_stop: ContextVar[Flag | None] = ContextVar("stop", default=None)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` means here: None and -1 are all cores, -2 all but one."""
    if n_jobs is not None and whole_number("n_jobs", n_jobs, -1024, 1024) == 0:
        raise ParameterError("n_jobs cannot be 0. Give a number of threads, or -1 for all cores.")
    if _stop.get() is not None:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, usable_cores() + 1 + (n_jobs or -1))


def result_of(future: Future[R]) -> R:
    """`future.result()`, which Ctrl-C can interrupt on Windows too."""
    while not future.done():
        wait([future], WAIT_SECONDS)
    return future.result()


def checkpoint() -> None:
    """Call between kernels in a long job: raises if the job's caller has given up."""
    stop = _stop.get()
    if stop is not None and stop[0]:
        raise CancelledError


def stoppable(work: Callable[[Flag], None], is_long: bool) -> None:
    """Run a kernel that returns early once its flag is set.

    The main thread cannot hear Ctrl-C inside a kernel, so it hands a long one to another.
    """
    stop = _stop.get()
    stop = np.zeros(1, bool) if stop is None else stop
    if is_long and threading.current_thread() is threading.main_thread():
        with ThreadPoolExecutor(1) as pool:
            try:
                result_of(pool.submit(work, stop))
            except BaseException:
                stop[0] = True
                raise
    else:
        work(stop)
    checkpoint()


def _as_job(stop: Flag, function: Callable[[T], R], item: T) -> R:
    def run() -> R:
        _stop.set(stop)
        return function(item)

    return copy_context().run(run)


def map_threads(function: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> list[R]:
    """`[function(item) for item in items]`, with the calling thread as one of the workers."""
    given, positions = list(items), count()
    threads = min(thread_count(n_jobs), len(given))
    if threads <= 1:
        return list(_in_this_thread(function, given, n_jobs))
    results: dict[int, R] = {}
    failures: list[BaseException] = []
    stop = np.zeros(1, bool)

    def work(_: None) -> None:
        try:
            while not stop[0] and (position := next(positions)) < len(given):
                results[position] = function(given[position])
        except BaseException as failure:
            failures.append(failure)
            stop[0] = True

    helpers = [
        threading.Thread(target=_as_job, args=(stop, work, None)) for _ in range(threads - 1)
    ]
    try:
        for helper in helpers:
            helper.start()
        _as_job(stop, work, None)
        for helper in helpers:
            while helper.is_alive():
                helper.join(WAIT_SECONDS)
    finally:
        stop[0] = True
    if failures:
        raise min(failures, key=lambda failure: isinstance(failure, CancelledError))  # the cause
    return [results[position] for position in range(len(given))]


def stream_threads(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None
) -> Generator[R, None, None]:
    """`map(function, items)` in order, holding only a few items and results at a time."""
    threads = thread_count(n_jobs)
    rest = iter(items)
    first = list(islice(rest, 2))
    if threads == 1 or len(first) < 2:
        yield from _in_this_thread(function, chain(first, rest), n_jobs)
        return
    stop = np.zeros(1, bool)
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in chain(first, rest):
            pending.append(pool.submit(_as_job, stop, function, item))
            if len(pending) > 4 * threads:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    finally:
        stop[0] = True
        pool.shutdown(cancel_futures=True)


def _in_this_thread(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None
) -> Iterator[R]:
    """A lone item may start threads of its own, unless one thread was asked for."""
    stop = _stop.get()
    if stop is None and thread_count(n_jobs) == 1:
        stop = np.zeros(1, bool)
    for item in items:
        checkpoint()
        yield function(item) if stop is None else _as_job(stop, function, item)
