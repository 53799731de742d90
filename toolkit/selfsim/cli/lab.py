"""`selfsim lab`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import selfsim
from selfsim.cli.options import ChannelOption, PageOption
from selfsim_spec.errors import SelfsimError

app = typer.Typer()


@app.command(epilog="Example: selfsim lab bark.png")
def lab(
    image: Annotated[
        Path | None, typer.Argument(help="An image to explore.", show_default="a photograph")
    ] = None,
    channel: ChannelOption = None,
    page: PageOption = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to serve on.", show_default="a free one")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Explore both methods in your browser. Only this machine can reach the page."""
    if find_spec("bokeh") is None:
        raise SelfsimError('The lab needs an extra. In the clone, run: pip install ".[lab]"')
    from selfsim.lab.server import serve

    if image is None:
        serve(None, "The cameraman", port, browser)
    else:
        serve(selfsim.read_image(image, channel=channel, page=page), image.name, port, browser)
