"""`selfsim map`."""

from pathlib import Path
from typing import Annotated

import typer

from selfsim.cli.options import PageOption
from selfsim.cli.texture_options import searching, tiling, with_options
from selfsim.terminal import say

app = typer.Typer()


@app.command("map", epilog="Example: selfsim map slide.tif --tile 32 --feature C_3_2 -o map.png")
@with_options(tiling, searching)
def map_features(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image file.")],
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="A picture (.png, .pdf, .svg) or the arrays (.npz). May be repeated.",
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
    page: PageOption = None,
    **options: object,
) -> None:
    """Map the texture features over a sliding window, as arrays and as a picture."""
    from selfsim.textures import write_map

    say(f"Wrote {' and '.join(map(str, write_map(**context.params)))}.")
