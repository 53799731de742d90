"""The same batch on a Dask cluster. A task is a small file, or some regions of a large one."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from selfsim.terminal import say
from selfsim.textures.batches.rows import Findings, Job, Recipe, measure_jobs, split
from selfsim.version import build
from selfsim_runtime.progress import track
from selfsim_runtime.threads import WAIT_SECONDS
from selfsim_spec.errors import ParameterError, SelfsimError

try:
    from distributed import Client, KilledWorker
except ImportError as missing:
    raise ParameterError(
        'A scheduler needs the dask extra. In selfsim\'s folder, pip install ".[dask]".'
    ) from missing

_CONNECT_SECONDS = 10
_TASKS_A_THREAD = 8

_Answer = tuple[list[Findings], list[Job]]
"""A job's findings, or else the parts that it was split into."""


def measure_on_cluster(
    jobs: Iterable[Job], recipe: Recipe, n_jobs: int | None, scheduler: str
) -> Generator[Findings, None, None]:
    """What `measure_jobs` gives. The scheduler runs a lost worker's tasks again on another."""
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ParameterError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        try:
            if not client.nthreads():
                say(f"Waiting for a worker to join {scheduler}.")
            yield from _Cluster(client, recipe, 1 if n_jobs is None else n_jobs).findings(jobs)
        except (OSError, CancelledError) as error:
            raise SelfsimError(f"Lost the Dask scheduler at {scheduler}: {error}") from error


class _Cluster:
    def __init__(self, client: Client, recipe: Recipe, n_jobs: int) -> None:
        self._client, self._settings = client, (recipe, n_jobs)

    def findings(self, jobs: Iterable[Job]) -> Iterator[Findings]:
        for job, (findings, parts) in self._answers(jobs, may_split=True):
            for found in findings:
                yield found._replace(job=job, last=False)
            answers = self._answers(parts, may_split=False)
            for _, (findings, _) in track(answers, "Regions", len(parts)):
                yield from (found._replace(job=job, last=False) for found in findings)
            yield Findings(job, last=True)

    def _answers(self, jobs: Iterable[Job], may_split: bool) -> Iterator[tuple[Job, _Answer]]:
        """In order, with a few tasks ahead for each thread of the cluster."""
        pending: deque[tuple[Job, Any]] = deque()
        window, task = 0, _portable_task()
        for count, job in enumerate(jobs):
            if count % 64 == 0:  # workers come and go
                window = _TASKS_A_THREAD * max(1, sum(self._client.nthreads().values()))
            call = pickle.dumps((_answer, job, *self._settings, may_split))
            pending.append((job, self._client.submit(task, build(), call, pure=False)))
            while len(pending) > window:
                yield _collect(*pending.popleft())
        while pending:
            yield _collect(*pending.popleft())


def _answer(job: Job, recipe: Recipe, n_jobs: int, may_split: bool) -> _Answer:
    if may_split and not job.complete and len(parts := split(job, recipe)) > 1:
        return [], parts
    return list(measure_jobs([job], recipe, n_jobs)), []


def _portable_task() -> Callable[[str, bytes], tuple[str, bytes]]:
    """Dask sends an inner function as code, so a machine without selfsim can still say so."""

    def selfsim_features(wanted: str, call: bytes) -> tuple[str, bytes]:
        try:
            from selfsim.version import build
        except ImportError:
            return "no selfsim, or an older one", b""
        if build() != wanted:
            return f"selfsim {build()}", b""
        function, *arguments = pickle.loads(call)
        try:
            return "", pickle.dumps(function(*arguments))
        except ImportError as error:
            return f"no {error.name}", b""

    return selfsim_features


def _collect(job: Job, future: Any) -> tuple[Job, _Answer]:
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=WAIT_SECONDS)
        has, answer = future.result()
    except KilledWorker:
        failure = f"{job.case.name}: Each worker that tried it died. Give them more memory."
        return job, ([Findings(job, failures=[failure])], [])
    if has:
        raise SelfsimError(
            f"A Dask worker has {has}, and this machine has selfsim {build()}. "
            "Install the same on every worker."
        )
    return job, pickle.loads(answer)
