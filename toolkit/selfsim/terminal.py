"""Results go to standard output, and messages to standard error. Neither can steer a terminal."""

import re
import sys

from selfsim_runtime.progress import paused

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""One line, with control characters and undecodable bytes spelled out.

    >>> print(printable("a\x1b[31m.png"))
    a\x1b[31m.png
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def say(message: str) -> None:
    with paused():
        print(_lines(message), file=sys.stderr)


def show(result: object) -> None:
    """Print text, or fit a table to the terminal. Piped output is never wrapped."""
    with paused():
        if hasattr(result, "__rich__") and sys.stdout.isatty():
            import rich

            rich.print(result)
        else:
            print(_lines(str(result)))
