"""`selfsim features`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from selfsim.cli.texture_options import measuring, numbers, reading, searching, with_options
from selfsim.terminal import say

app = typer.Typer()


def _table(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Files and folders.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv or .parquet file.", show_default="stdout"),
    ] = None,
    cases: Annotated[
        Path | None,
        Option(
            "--list", help="In place of paths, a CSV with the columns image, and mask or labels."
        ),
    ] = None,
    mask: Annotated[
        Path | None, Option(help="A mask, or a folder of masks named like their images.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="A label image, or a folder of them: a row for each label.")
    ] = None,
    label: Annotated[
        list[int] | None, Option(metavar="N", help="Measure only this label. May be repeated.")
    ] = None,
    per_slice: Annotated[
        bool, Option("--per-slice", help="Give each slice of a region its own row.")
    ] = False,
    resume: Annotated[bool, Option("--resume", help="Keep an earlier run's rows.")] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    tile: Annotated[
        object,
        Option(
            parser=numbers(int),
            metavar="N[,N...]",
            help="The side of a tile in pixels, a power of two. Each of several has its columns.",
            show_default="64, and for regions 64,32,16,8,4",
        ),
    ] = None,
) -> None:
    """Which rows the table has, and where it goes."""


@app.command(epilog="Example: selfsim features scans --mask masks -o features.csv")
@with_options(_table, measuring, reading, searching)
def features(**options: Any) -> None:
    """Write a table of texture features, with a row for each image, page or region."""
    from selfsim.textures import write_features

    report = write_features(**options)
    if report.failures:
        say(f"Wrote {report.rows} row(s). {report.failures} failed, as named above.")
        raise typer.Exit(1)
    if options["output"]:
        say(f"Wrote {report.rows} row(s) to {options['output']}.")
