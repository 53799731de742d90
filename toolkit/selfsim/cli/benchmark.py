"""`selfsim benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from selfsim.cli.conformance import BoundsOption, CommandArgument, ModuleOption, TimeoutOption
from selfsim.terminal import say, show
from selfsim_spec.errors import ParameterError
from selfsim_spec.similarity import ErrorMeasure

app = typer.Typer()


def _list(*names: str, help: str, default: str) -> Any:
    return typer.Option(*names, help=f"{help} Repeat it, or use commas.", show_default=default)


def _words(given: list[str] | None) -> Any:
    return [word.strip() for each in given for word in each.split(",")] if given else None


def _numbers(option: str, given: list[str] | None) -> list[int] | None:
    try:
        return (given and list(map(int, _words(given)))) or None
    except ValueError:
        raise ParameterError(f"{option} takes whole numbers, such as 32,64.") from None


@app.command(epilog="Example: selfsim benchmark --size 32,64,128 --plot scaling.png -- ./adapter")
def benchmark(
    command: CommandArgument = None,
    module: ModuleOption = None,
    operation: Annotated[
        list[str] | None,
        _list(
            "--operation", "--only", help="What to time.", default="all of yours, or the searches"
        ),
    ] = None,
    size: Annotated[
        list[str] | None, _list(help="An image's side, or a number of points.", default="a few")
    ] = None,
    variant: Annotated[list[str] | None, _list(help="Of the features.", default="pfa")] = None,
    threads: Annotated[
        list[str] | None, _list(help="How many to allow.", default="all cores")
    ] = None,
    backend: Annotated[list[str] | None, _list(help="A twin to time.", default="both")] = None,
    image: Annotated[
        list[Path] | None, typer.Option(help="Time on the middle of this image. May be repeated.")
    ] = None,
    stage: Annotated[
        int | None, typer.Option(help="For the variants that take one.", show_default="3")
    ] = None,
    bounds: BoundsOption = None,
    acceptable_error: Annotated[float, typer.Option(help="AErr.")] = 0.0,
    error: Annotated[ErrorMeasure, typer.Option(help="How a fit's error is measured.")] = "mae",
    repeats: Annotated[
        int | None, typer.Option(help="Runs for each timing.", show_default="5 or more if quick")
    ] = None,
    timeout: TimeoutOption = 30.0,
    report: Annotated[
        Path | None, typer.Option("--report", "--json", help="Write every run's time as JSON.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the table, as .csv or .parquet.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw time against size, as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Time both twins, and your own implementation beside them. Every answer is checked.

    The exit status is 1 if an answer was wrong, or if nothing could be timed.
    """
    from selfsim import conformance
    from selfsim.backends import BACKENDS
    from selfsim.conformance.timing import BENCHMARK
    from selfsim.files import outputs
    from selfsim.files.writing import check_output, real_path

    if command and module:
        raise ParameterError("Give either -- COMMAND or --module NAME.")
    table = outputs.table("operation", "median ms")
    for path, kind in (report, BENCHMARK), (output, table), (plot, outputs.PICTURE):
        if path is not None:
            check_output(path, kind, image or [])
    if report and real_path(report) in map(real_path, filter(None, (output, plot))):
        raise ParameterError("Give the report a name of its own.")
    result = conformance.benchmark(
        command or module,
        operations=_words(operation),
        sizes=_numbers("--size", size),
        variants=_words(variant) or "pfa",
        threads=_numbers("--threads", threads),
        images=image,
        backends=_words(backend) or BACKENDS,
        repeats=repeats,
        timeout=timeout,
        keep_going=True,
        stage=stage,
        bounds=bounds,
        acceptable_error=acceptable_error,
        error=error,
    )
    show(result)
    show(f"\n{result.summary()}")
    if report is not None:
        result.write_json(report)
    if output is not None:
        result.write(output, keep_earlier=not result.passed)
    if plot is not None and any(each.seconds for each in result.timings):
        from selfsim.pictures.scaling import scaling_figure

        scaling_figure(result.timings, result.conditions["processor"]).save(plot)
    if not result.passed:
        say("FAILED: an answer was wrong or missing." if result.timings else "Nothing was timed.")
        raise typer.Exit(1)
