"""`selfsim compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from selfsim.cli.conformance import BoundsOption
from selfsim.cli.options import ChannelOption
from selfsim.cli.texture_options import searching, with_options
from selfsim.terminal import show
from selfsim_spec.conformance.messages import Precision

app = typer.Typer()


@app.command(epilog="Example: selfsim compare theirs.csv --variant pfams --stage 3")
@with_options(searching)
def compare(
    table: Annotated[Path, typer.Argument(help="A CSV file with columns path, C_1_1, C_1_0, ...")],
    images: Annotated[
        Path | None, typer.Option(help="The images' folder.", show_default="the table's")
    ] = None,
    channel: ChannelOption = None,
    precision: Annotated[Precision, typer.Option(help="Of your program's arithmetic.")] = "float64",
    bounds: BoundsOption = None,
    **options: Any,
) -> None:
    """Check a table of C_ij that your own program printed, and name the likely misreading.

    Each image is taken as one square. The exit status is 0 if every value agrees, and 1 if not.
    """
    from selfsim import conformance

    result = conformance.compare(
        table, images=images, channel=channel, precision=precision, bounds=bounds, **options
    )
    if result.differences:
        show(result.table())
        show("")
    show(result.summary())
    if not result.passed:
        raise typer.Exit(1)
