"""`selfsim demo`."""

from pathlib import Path
from typing import Annotated

import typer

from selfsim.backends import Backend

app = typer.Typer()


@app.command(epilog="Example: selfsim demo -o demo.pdf")
def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .png, .pdf or .svg file to write.")
    ] = Path("selfsim-demo.png"),
    backend: Annotated[
        Backend, typer.Option(help="The twin that runs the first two parts. The third runs both.")
    ] = "reference",
) -> None:
    """Run both main jobs on generated images, compare the twins and save a picture."""
    from selfsim.demo import run_demo

    run_demo(output, backend)
