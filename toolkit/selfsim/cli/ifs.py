"""`selfsim ifs`."""

from pathlib import Path
from typing import Annotated

import typer

import selfsim
from selfsim.cli.options import BackendOption
from selfsim.files.image_writing import write_image
from selfsim.files.outputs import IMAGE
from selfsim.files.writing import check_output
from selfsim.terminal import show
from selfsim_spec.ifs import Method

app = typer.Typer()


@app.command(epilog="Example: selfsim ifs fern -o fern.png")
def ifs(
    system: Annotated[
        str,
        typer.Argument(
            help="A JSON or Fractint .ifs file, or one of sierpinski-triangle, sierpinski-carpet, "
            "koch-curve, fern and dragon."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .png, .tif, .pgm, .bmp or .npy file to write."),
    ],
    name: Annotated[str | None, typer.Option(help="Which system of a .ifs file to draw.")] = None,
    size: Annotated[int, typer.Option(help="Pixels on the picture's long side.")] = 800,
    method: Annotated[
        Method, typer.Option(help="The chaos game, or iteration of the Hutchinson operator.")
    ] = "chaos",
    points: Annotated[
        int | None, typer.Option(help="Points of the chaos game.", show_default="8 x size x size")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="Stop this close to the attractor, in its own units.",
            show_default="one pixel for iteration",
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the chaos game.", show_default="0")] = None,
    backend: BackendOption = "optimized",
) -> None:
    """Draw the attractor of an iterated function system, and list its maps."""
    check_output(output, IMAGE, [system])
    loaded = selfsim.ifs.load(system, name)
    picture = selfsim.ifs.draw(
        loaded, size, method=method, count=points, tolerance=tolerance, seed=seed, backend=backend
    )
    write_image(output, picture)
    show(selfsim.ifs.describe(loaded, backend=backend))
