"""`selfsim map`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from selfsim.cli.options import PageOption
from selfsim.cli.texture_options import measuring, reading, searching, with_options
from selfsim.terminal import say

app = typer.Typer()


@app.command("map", epilog="Example: selfsim map slide.tif --tile 32 --feature C_3_2 -o map.png")
@with_options(measuring, reading, searching)
def map_features(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image file.")],
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="A picture (.png, .pdf, .svg) or the arrays (.npz, .ome.tif). May be repeated.",
            show_default="NAME-map.png and NAME-map.npz",
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", help="Such as C_3_2. May be repeated.", show_default="all"),
    ] = None,
    step: Annotated[
        int | None, typer.Option(help="Pixels between windows.", show_default="tile / 4")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="Measure only windows inside it.")] = None,
    label: Annotated[
        int | None, typer.Option(metavar="N", help="Take only this value of the mask.")
    ] = None,
    page: PageOption = None,
    tile: Annotated[int, typer.Option(help="The side of a window in pixels, a power of two.")] = 64,
    **options: Any,
) -> None:
    """Map the texture features over a sliding window, as arrays and as a picture."""
    from selfsim.textures import write_map

    written = write_map(**context.params | options)  # a list that was not given is None in options
    say(f"Wrote {' and '.join(map(str, written))}.")
