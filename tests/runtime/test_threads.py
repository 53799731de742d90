import signal
import threading
from concurrent.futures import CancelledError
from contextlib import suppress

import pytest

from selfsim_runtime.threads import (
    checkpoint,
    map_threads,
    stoppable,
    stream_threads,
    thread_count,
)

MAPS = [map_threads, lambda *arguments: list(stream_threads(*arguments))]


@pytest.mark.parametrize("mapper", MAPS)
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_results_keep_their_order_and_jobs_start_no_threads(mapper, n_jobs):
    results = mapper(lambda item: (item, thread_count(8)), range(50), n_jobs)
    assert results == [(item, 1) for item in range(50)]


@pytest.mark.parametrize("mapper", MAPS)
def test_a_lone_item_may_use_the_threads(mapper):
    assert mapper(thread_count, [4], 4) == [4]


@pytest.mark.parametrize("mapper", MAPS)
def test_an_error_ends_the_other_jobs(mapper):
    both, cancelled = threading.Barrier(2), threading.Event()

    def job(item):
        both.wait()
        if item == 0:
            raise KeyError(item)
        try:
            while True:
                checkpoint()
        except CancelledError:
            cancelled.set()
            raise

    with pytest.raises(KeyError):
        mapper(job, [0, 1], 2)
    assert cancelled.is_set()


def test_the_cause_is_raised_though_a_cancelled_job_ends_first():
    both, cancelled = threading.Barrier(2), threading.Event()

    def job(item):
        both.wait()
        if item == 0:
            cancelled.set()
            raise CancelledError
        cancelled.wait()
        with suppress(CancelledError):
            while True:
                checkpoint()
        raise KeyError(item)

    with pytest.raises(KeyError):
        map_threads(job, [0, 1], 2)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_raises_the_flag_of_a_long_kernel():
    flags = []

    def work(stop):
        flags.append(stop)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while not stop[0]:
            pass

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            stoppable(work, is_long=True)
    finally:
        signal.signal(signal.SIGINT, before)
    assert flags[0][0]


def test_the_default_follows_numba_num_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, -9, 2)] == [5, 5, 4, 1, 2]
