import io
import re
import sys
import threading
import time

import pytest

from selfsim.terminal import say
from selfsim_runtime import progress
from selfsim_runtime.progress import task, track


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def screen(monkeypatch):
    def install(kind=Terminal, delay=0):
        monkeypatch.setattr(progress, "DELAY", delay)
        monkeypatch.setattr(progress, "_TICK", 0.002)
        monkeypatch.setattr(sys, "stderr", kind())
        return sys.stderr

    return install


def wait_for(pattern, stream):
    deadline = time.monotonic() + 20
    while not re.search(pattern, stream.getvalue()):
        assert time.monotonic() < deadline, stream.getvalue()[-200:]
        time.sleep(0.002)


def visible(stream):
    """What a terminal would be left showing."""
    lines = []
    for written in stream.getvalue().split("\n"):
        line = ""
        for part in written.split("\r"):
            line = part + line[len(part) :]
        lines.append(line.rstrip())
    return lines


@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_a_long_task_appears_with_its_estimate_and_is_wiped(screen, kind):
    stream = screen(kind)
    for item in track(range(4), "Tiles"):
        if item == 2:
            wait_for(r"Tiles \[#{10}-{10}\] 50%, 0:00:\d\d left", stream)
            say("A message")
    assert visible(stream) == ["A message", ""]


def test_a_kernels_counter_is_shown_beside_the_task_around_it(screen):
    stream = screen()
    with task("Files", 1), task("Searching", 8, done=lambda: 2):
        wait_for(r"Files, \d+ s so far \| Searching 25%, .* left", stream)


def test_the_estimate_ignores_a_slow_start():
    with task("Tiles", 100) as work:
        work.advance(10)
        assert work.status(work.started + 20, bar=False) == "Tiles 10%, 0:03:00 left"
        work.advance(30)
        assert work.status(work.started + 23, bar=False) == "Tiles 40%, 0:00:06 left"


def test_a_short_task_is_never_shown(screen):
    stream = screen(delay=3600)
    with task("Tiles", 2):
        time.sleep(0.02)
    assert stream.getvalue() == ""


@pytest.mark.parametrize(("kind", "setting"), [(io.StringIO, ""), (Terminal, "0")])
def test_a_log_gets_nothing_and_costs_no_thread(screen, monkeypatch, kind, setting):
    stream = screen(kind)
    monkeypatch.setenv("SELFSIM_PROGRESS", setting)
    monkeypatch.setattr(threading, "Thread", None)
    with task("Tiles", 2):
        time.sleep(0.02)
    assert stream.getvalue() == ""
