"""The same batch on a Dask cluster: a task for each file, and the results in order."""

import pickle
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from typing import Any

from selfsim.terminal import say
from selfsim.textures.batches.rows import Findings, Job, Recipe, measure_jobs
from selfsim_spec.errors import ParameterError, SelfsimError

try:
    from distributed import Client, KilledWorker
except ImportError as missing:
    raise ParameterError(
        'A scheduler needs the dask extra. In selfsim\'s folder, pip install ".[dask]".'
    ) from missing

_CONNECT_SECONDS = 10
_TASKS_A_THREAD = 8


def measure_on_cluster(
    jobs: Iterable[Job], recipe: Recipe, n_jobs: int | None, scheduler: str
) -> Generator[Findings, None, None]:
    """What `measure_jobs` gives. The scheduler runs a lost worker's tasks again on another."""
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ParameterError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    pending: deque[tuple[Job, Any]] = deque()
    with client:
        try:
            if not client.nthreads():
                say(f"Waiting for a worker to join {scheduler}.")
            window = 0
            for count, job in enumerate(jobs):
                if count % 64 == 0:  # workers come and go
                    window = _TASKS_A_THREAD * max(1, sum(client.nthreads().values()))
                pending.append(
                    (job, client.submit(_task, pickle.dumps((job, recipe, n_jobs)), pure=False))
                )
                while len(pending) > window:
                    yield from _collect(*pending.popleft())
            while pending:
                yield from _collect(*pending.popleft())
        except (OSError, CancelledError) as error:
            raise SelfsimError(f"Lost the Dask scheduler at {scheduler}: {error}") from error


def _task(pickled: bytes) -> list[Findings]:
    job, recipe, n_jobs = pickle.loads(pickled)  # as bytes, or Dask would take them apart
    return list(measure_jobs([job], recipe, n_jobs or 1))


def _collect(job: Job, future: Any) -> list[Findings]:
    try:
        return list(future.result())
    except KilledWorker:
        failure = f"{job.case.name}: Each worker that tried it died. Give them more memory."
        return [Findings(job, failures=[failure], last=True)]
