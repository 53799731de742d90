"""`selfsim features`."""

from pathlib import Path
from typing import Annotated

import typer

from selfsim.cli.texture_options import searching, tiling, with_options
from selfsim.terminal import say

app = typer.Typer()


@app.command(epilog="Example: selfsim features scans --mask masks --tile 32 -o features.csv")
@with_options(tiling, searching)
def features(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files and folders.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV file.", show_default="stdout")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(help="A mask, or a folder of masks named like their images.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="A label image, or a folder of them: a row for each label.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep an earlier run's rows.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    **options: object,
) -> None:
    """Write a table of texture features, with a row for each image, page or label."""
    from selfsim.textures import write_features

    report = write_features(**context.params)
    if report.failures:
        say(f"Wrote {report.rows} row(s). {report.failures} failed, as named above.")
        raise typer.Exit(1)
    if output:
        say(f"Wrote {report.rows} row(s) to {output}.")
