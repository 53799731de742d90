"""A process that reads a line and writes a line, and may do anything else instead."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Literal, TypeAlias

from selfsim_spec.errors import SelfsimError

Kind: TypeAlias = Literal["wrong", "failed", "crashed", "hung", "garbled"]

MAX_LINE = 1 << 29
_TICK = 0.05

THREAD_VARIABLES = [
    f"{each}_NUM_THREADS" for each in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON", "JULIA")
]
"""How a program is told the number of threads that it may use."""

_GREETING = re.compile(rb'\{.*"(id|operations|failure)"\s*:.*', re.DOTALL)


class ImplementationError(SelfsimError):
    """An implementation that cannot be started, or that gives no usable answer."""

    def __init__(self, message: str, kind: Kind = "crashed") -> None:
        super().__init__(message)
        self.kind = kind


class Child:
    """A running command. After an error it is of no more use, and must be closed."""

    def __init__(self, command: Sequence[str], threads: int | None = None) -> None:
        pipe = subprocess.PIPE
        settings = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else None
        try:
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, env=settings
            )
        except OSError as error:
            raise ImplementationError(
                f"Cannot start {command[0]}: {error.strerror}. "
                "Give a program on the PATH, or a path such as ./adapter."
            ) from None
        self._said: deque[bytes] = deque(maxlen=8)
        self._starting = True
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        stream = self._process.stderr
        assert stream
        with stream:
            self._said.extend(iter(lambda: stream.readline(300), b""))

    def _talk(self, line: str, heard: list[bytes]) -> None:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin
        assert stdout
        with suppress(OSError, ValueError):  # a child that has died may still have answered
            stdin.write(line.encode() + b"\n")
            stdin.flush()
        with suppress(OSError, ValueError):
            heard.extend(islice(self._answers(stdout), 1))

    def _answers(self, stdout: IO[bytes]) -> Iterator[bytes]:
        """Blank lines are no answers, and nor is a banner or a prompt before the first."""
        for line in iter(lambda: stdout.readline(MAX_LINE), b""):
            if self._starting and (greeting := _GREETING.search(line)):
                self._starting, line = False, greeting[0]
            if self._starting:
                self._said.append(line[:300])
            elif not line.isspace():
                yield line

    def exchange(self, line: str, timeout: float) -> str:
        heard: list[bytes] = []
        talker = threading.Thread(target=self._talk, args=(line, heard), daemon=True)
        talker.start()
        waited = 0.0  # in ticks, so that the time of a suspended run does not count
        while talker.is_alive() and waited < timeout:
            talker.join(_TICK)
            waited += _TICK
        if talker.is_alive():
            raise self._ended(
                "hung",
                f"no answer within {timeout:g} s. End each answer with a newline and flush "
                "it, or raise the timeout",
            )
        if not any(heard):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise self._ended("crashed", f"it {self._fate()} without answering")
        return heard[0].decode("utf-8-sig", "replace")

    def _fate(self) -> str:
        status = self._process.returncode
        if status is None:
            return "closed its output"
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def _ended(self, kind: Kind, cause: str) -> ImplementationError:
        self._kill()
        self._listener.join(1)
        said = b"".join(self._said.copy()).decode(errors="replace").rstrip()
        return ImplementationError(cause + f". Its last messages:\n{said}" * bool(said), kind)

    def _kill(self) -> None:
        """End the command and whatever it started."""
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def close(self, politely: bool) -> None:
        """Politely, the child first sees the end of its input and gets a moment to finish."""
        stdin = self._process.stdin
        assert stdin
        if politely:
            with suppress(OSError, subprocess.TimeoutExpired):
                stdin.close()
                self._process.wait(2)
        self._kill()
        # Closing waits for a blocked reader, and a process that left the group can keep it blocked.
        threading.Thread(target=self._close_pipes, daemon=True).start()

    def _close_pipes(self) -> None:
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
