"""Times, the conditions that they were taken under, and their table."""

import json
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeAlias

from selfsim.files import outputs
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath, replacing
from selfsim.version import VERSION
from selfsim_runtime.threads import thread_count

BENCHMARK = outputs.marked("a benchmark", (), b'"format": "selfsim benchmark"')

Check: TypeAlias = Literal["reference", "sampled", "unchecked", "wrong", "failed", "too slow"]
"""Whether the reference checked an answer in full or on a sample, or why it has no time."""

_LEAST_RUNS, _MOST_RUNS = 5, 100
_LEAST_SECONDS, _MOST_SECONDS = 0.2, 3.0


def repeat_runs(run: Callable[[], float], repeats: int | None = None) -> tuple[float, ...]:
    """The seconds that `run` reports each time, after one run that may compile or fill caches.

    Without a number of `repeats`, it runs at least five times, more often if it is quick, and
    less often if that would take over three seconds.
    """
    run()
    start, seconds = time.perf_counter(), [run()]
    while len(seconds) < (repeats or _MOST_RUNS):
        patience = _MOST_SECONDS if len(seconds) < _LEAST_RUNS else _LEAST_SECONDS
        if repeats is None and time.perf_counter() - start > patience:
            break
        seconds.append(run())
    return tuple(seconds)


def repeated(call: Callable[[], object], repeats: int | None = None) -> tuple[float, ...]:
    """The seconds of several runs of a function, as in `repeat_runs`."""

    def run() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return repeat_runs(run, repeats)


@dataclass(frozen=True)
class Timing:
    """The runs of one implementation on one input."""

    operation: str
    input: str
    size: int
    """An image's side, or a number of points."""
    implementation: str
    seconds: tuple[float, ...] = ()
    """Of each run. An answer that is wrong or missing has none."""
    variant: str | None = None
    threads: int | None = None
    """How many it was allowed, if that could be set."""
    checked: Check = "unchecked"
    note: str = ""
    unit: str = "px"

    @property
    def panel(self) -> str:
        """What was timed, at whatever size and by whom."""
        return ", ".join(filter(None, [self.operation, self.variant, self.input]))

    @property
    def median(self) -> float | None:
        return statistics.median(self.seconds) if self.seconds else None

    @property
    def spread(self) -> float | None:
        """The seconds between the first and the third quartile, if there were several runs."""
        if len(self.seconds) < 2:
            return None
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return high - low


def conditions() -> dict[str, Any]:
    """The processor, its cores and their load, the system and the versions of what runs on it."""
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    versions = {"selfsim": VERSION, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "llvmlite")}
    return {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "usable_cores": thread_count(None),
        "load": os.getloadavg()[0] if hasattr(os, "getloadavg") else None,
        "system": platform.platform(),
        "date": time.strftime("%Y-%m-%d"),
        "versions": versions,
    }


_COLUMNS = (
    *("operation", "input", "size", "variant", "threads", "implementation"),
    *("median ms", "spread ms", "runs", "ratio", "checked"),
)


def _rounded(value: float | None, scale: float = 1.0) -> float | None:
    return None if value is None else float(f"{value * scale:.3g}")


@dataclass(frozen=True, repr=False, init=False)
class Benchmark(Table):
    """A table of timings. `ratio` is a median over the least median on the same input."""

    timings: Sequence[Timing] = field(default=())
    conditions: dict[str, Any] = field(default_factory=dict)

    def __init__(self, timings: Sequence[Timing]) -> None:
        rows = []
        for each in timings:
            task = each.operation, each.input, each.size, each.variant
            rivals = (t for t in timings if (t.operation, t.input, t.size, t.variant) == task)
            least = min(filter(None, (rival.median for rival in rivals)), default=None)
            times = _rounded(each.median, 1000), _rounded(each.spread, 1000), len(each.seconds)
            ratio = least and _rounded(each.median, 1 / least)
            rows.append([*task, each.threads, each.implementation, *times, ratio, each.checked])
        super().__init__("Time of one answer", _COLUMNS, rows)
        vars(self).update(timings=list(timings), conditions=conditions())

    @property
    def passed(self) -> bool:
        """Something was timed, and no answer was wrong or failed to come."""
        faulty = any(each.checked in ("wrong", "failed") for each in self.timings)
        return any(each.seconds for each in self.timings) and not faulty

    def summary(self) -> str:
        """What follows the table: the conditions, and the notes on single timings."""
        found = self.conditions
        versions = ", ".join(f"{name} {number}" for name, number in found["versions"].items())
        notes = (f"{t.implementation}: {t.note}" for t in self.timings if t.note)
        machine = f"{found['processor']}, {found['usable_cores']} usable cores, {found['system']}"
        return "\n".join([machine, versions, *dict.fromkeys(notes)])

    def document(self) -> dict[str, Any]:
        """The benchmark as JSON values. Times are in seconds."""
        timings = [asdict(t) | {"median": t.median, "spread": t.spread} for t in self.timings]
        about = {"format": "selfsim benchmark", "passed": self.passed}
        return about | {"conditions": self.conditions, "timings": timings}

    def write_json(self, path: StrPath) -> None:
        with replacing(path, BENCHMARK, keep_earlier=not self.passed) as file:
            file.write(json.dumps(self.document(), indent=1).encode() + b"\n")
