"""Serving the lab to this machine alone."""

import webbrowser
from typing import Any

from bokeh.document import Document
from bokeh.server.server import Server
from numpy.typing import NDArray
from skimage import data

from selfsim.lab.page import Page, usable
from selfsim.terminal import say
from selfsim_spec.errors import ParameterError

MAX_UPLOAD = 256 << 20
"""The bytes of a file that the page can send."""


def serve(image: NDArray[Any] | None, name: str, port: int, browse: bool) -> None:
    """Run until Ctrl-C. Without an image, the lab opens a photograph from scikit-image."""
    first = data.camera()[20:276, 100:356] if image is None else usable(image)

    def page(document: Document) -> None:
        Page(document, first, name)

    try:
        server = Server(
            {"/": page},
            address="127.0.0.1",
            port=port,
            websocket_max_message_size=MAX_UPLOAD * 4 // 3 + 4096,  # it travels as base 64
        )
    except OSError as error:
        raise ParameterError(
            f"Cannot use port {port}: {error.strerror}. Leave --port out to get a free one."
        ) from None
    Page(Document(), first, name).recognition.try_every_method()  # no control waits to compile
    server.start()
    address = f"http://localhost:{server.port}/"
    say(f"The lab is at {address} until you press Ctrl-C.")
    if browse:
        server.io_loop.add_callback(webbrowser.open, address)
    server.io_loop.start()
