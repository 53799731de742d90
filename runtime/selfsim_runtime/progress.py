"""Progress that appears by itself.

Long work opens a `task` and counts in it, from any thread. Tasks that have been open for two
seconds share one line of standard error, each with its estimate, if that is a terminal or a
notebook. Anywhere else a task is only a counter.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import timedelta
from typing import Self, TextIO, TypeVar

T = TypeVar("T")

DELAY = 2.0
"""Seconds before a task is shown."""
_TICK = 0.2
_BAR = 20


class task:
    """Work of `total` units, each of which should take about as long as any other.

    Count with `advance`, or give `done`, which is asked how many units are finished.
    """

    def __init__(
        self, label: str, total: float | None = None, done: Callable[[], float] | None = None
    ) -> None:
        self.label, self.total = label, total
        self._counted, self._done = 0.0, done
        self._first_seen: tuple[float, float] | None = None

    def advance(self, units: float = 1) -> None:
        self._counted += units

    def __enter__(self) -> Self:
        self.started = time.monotonic()
        if _is_watched(sys.stderr):
            self.context = copy_context()  # it tells Jupyter which cell the line belongs to
            _line.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        if self in _line.tasks:
            _line.remove(self)

    def status(self, now: float, bar: bool) -> str:
        done = float(self._done()) if self._done else self._counted
        if not (done and self.total):
            steps = (
                f" 0 of {self.total:,}" if isinstance(self.total, int) and self.total > 1 else ""
            )
            return f"{self.label}{steps}, {now - self.started:.0f} s so far"
        # The first units often wait for a compiler or a disk, so later ones set the pace.
        self._first_seen = self._first_seen or (now, done)
        since, before = self._first_seen if done > self._first_seen[1] else (self.started, 0.0)
        left = max(self.total - done, 0) * (now - since) / (done - before)
        share = min(done / self.total, 1)
        drawn = f" [{'#' * int(share * _BAR):-<{_BAR}}]" if bar else ""
        return f"{self.label}{drawn} {int(100 * share)}%, {timedelta(seconds=round(left))} left"


def track(items: Iterable[T], label: str, total: float | None = None) -> Iterator[T]:
    """The items, as a task with a unit for each."""
    with task(label, len(items) if total is None and isinstance(items, Sized) else total) as work:
        for item in items:
            yield item
            work.advance()


@contextmanager
def paused() -> Iterator[None]:
    """Wipe the line, and keep it away while the block prints."""
    with _line.lock:
        _line.write("")
        yield


def _is_watched(stream: TextIO | None) -> bool:
    if stream is None or os.environ.get("SELFSIM_PROGRESS") == "0":
        return False
    if type(stream).__module__.startswith(("ipykernel", "marimo")):
        return True
    processes = sys.modules.get("multiprocessing")  # a pool's workers would write over each other
    return stream.isatty() and not (processes and processes.parent_process())


class _Line:
    """The open tasks, oldest first. A thread draws them, and ends when there are none."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.tasks: dict[task, None] = {}
        self.lock = threading.RLock()
        self._drawing = False
        self._width = 0

    def add(self, work: task) -> None:
        with self.lock:
            self.tasks[work] = None
            if not self._drawing:
                self._drawing = True
                with suppress(RuntimeError):  # the work goes on where no thread can start
                    threading.Thread(target=self._draw, daemon=True).start()

    def remove(self, work: task) -> None:
        with self.lock:
            del self.tasks[work]
            if not self.tasks:
                self.write("")

    def write(self, text: str) -> None:
        if text or self._width:
            with suppress(OSError, ValueError):  # a terminal that has been closed
                sys.stderr.write(f"\r{text:<{self._width}}" + ("" if text else "\r"))
                sys.stderr.flush()
            self._width = len(text)

    def _draw(self) -> None:
        while True:
            time.sleep(_TICK)
            with self.lock:
                if not self.tasks:
                    self._drawing = False
                    return
                next(iter(self.tasks)).context.run(self.write, self._text(time.monotonic()))

    def _text(self, now: float) -> str:
        oldest: dict[str, task] = {}
        for work in list(self.tasks):
            if now - work.started >= DELAY:
                oldest.setdefault(work.label, work)
        columns = 80
        with suppress(OSError, ValueError):
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or columns
        parts = [work.status(now, bar=len(oldest) == 1) for work in oldest.values()]
        while len(parts) > 1 and len(" | ".join(parts)) >= columns:  # those with no estimate first
            parts.remove(min(reversed(parts), key=lambda part: part.endswith("left")))
        return " | ".join(parts)[: columns - 1]


_line = _Line()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_line.reset)
