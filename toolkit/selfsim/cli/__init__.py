"""The command line. Each module declares its commands' options and calls the toolkit."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from selfsim.cli import (
    benchmark,
    compare,
    conformance,
    demo,
    explain,
    features,
    ifs,
    lab,
    map,
    pifs,
    reproduce,
    shapes,
)
from selfsim.terminal import say, show
from selfsim.version import VERSION
from selfsim_spec.errors import SelfsimError

app = typer.Typer(
    help="Texture features and shape recognition from self-similarity.",
    epilog="Example: selfsim demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _commands in (
    *(demo, features, map, shapes, pifs, ifs, explain, lab, reproduce),
    *(compare, conformance, benchmark),
):
    app.add_typer(_commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"selfsim {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(200_000)  # importing numba makes many objects and no garbage
    atexit.register(gc.freeze)  # and the last collection before exit would walk them all
    sys.stdout = sys.stdout or io.StringIO()  # it is None if the shell closed it
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"  # as in our files
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        try:
            app(prog_name="selfsim")
        finally:
            _flush_results()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.exit(1)
    except (SelfsimError, MemoryError, OSError) as error:
        say(f"Error: {_explained(error)}")
        sys.exit(1)


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python tries again as it exits
        raise OSError(error.errno, error.strerror, "standard output") from error


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        return f"There is too little memory{detail}. Use a smaller input or fewer --jobs."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Input or output failed'}: {error.strerror}."
    return str(error)
