"""The lab's page: four screens on one image, and the way to open another."""

import base64
import html
import tempfile
from pathlib import Path
from typing import Any

from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models import FileInput, TabPanel, Tabs
from numpy.typing import NDArray

from selfsim.files import read_image
from selfsim.lab.attractor import AttractorScreen
from selfsim.lab.decoding import DecodingScreen
from selfsim.lab.recognition import RecognitionScreen
from selfsim.lab.similarity import SimilarityScreen
from selfsim.lab.views import paragraph
from selfsim_spec.errors import ImageError, SelfsimError
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import MIN_SIDE


def usable(image: NDArray[Any]) -> NDArray[Any]:
    """The image, if every screen can show it."""
    if min(grey_image(image).pixels.shape) < MIN_SIDE:
        raise ImageError(f"The image needs at least {MIN_SIDE} pixels each way.")
    return image


class Page:
    """What one browser tab shows."""

    def __init__(self, document: Document, image: NDArray[Any], name: str) -> None:
        self.similarity, self.attractor = SimilarityScreen(), AttractorScreen()
        self.decoding, self.recognition = DecodingScreen(), RecognitionScreen()
        self.status = paragraph()
        self.upload: Any = FileInput()
        self.upload.on_change("value", self._on_upload)
        self.show(image, name)
        screens = {
            "Similarity": self.similarity,
            "Attractor of an IFS": self.attractor,
            "Decoding a PIFS": self.decoding,
            "Shape recognition": self.recognition,
        }
        tabs = Tabs(tabs=[TabPanel(child=each.layout, title=t) for t, each in screens.items()])
        document.title = "selfsim lab"
        document.add_root(column(row(self.upload, self.status), tabs, margin=12))

    def show(self, image: NDArray[Any], name: str) -> None:
        for screen in self.similarity, self.decoding, self.recognition:
            screen.open(image)
        self.status.text = html.escape("{}, {}×{} pixels".format(name, *image.shape))

    def _on_upload(self, attr: str, old: str, new: str) -> None:
        """A file's bytes and its name arrive as two changes, so this waits for both."""
        self.upload.document.add_next_tick_callback(
            lambda: self.open_file(self.upload.filename, base64.b64decode(new))
        )

    def open_file(self, name: str, content: bytes) -> None:
        """Show a file that the browser sent. If it is refused, the last image stays."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            path.write_bytes(content)
            try:
                self.show(usable(read_image(path)), name)
            except SelfsimError as error:
                cause = html.escape(str(error).replace(str(path), name))
                self.status.text = f'<span style="color: #B00020">{cause}</span>'
