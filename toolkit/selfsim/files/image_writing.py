"""Writing grey images, without changing a pixel, and figures. Each carries our mark."""

import io
import warnings
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from selfsim.files.outputs import IMAGE, MARK
from selfsim.files.writing import StrPath, replacing
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PILLOW_FORMATS = {
    ".png": ("PNG", ("bool", "uint8", "uint16")),
    ".pgm": ("PPM", ("uint8", "uint16")),
    ".bmp": ("BMP", ("bool", "uint8")),
}


def write_image(path: StrPath, pixels: NDArray[Any]) -> None:
    """Write a 2-D array in the format that the name ends in, if that format holds its type."""
    suffix = file_path("The output", path).suffix.lower()
    fitting = [end for end, (_, types) in _PILLOW_FORMATS.items() if pixels.dtype.name in types]
    if suffix not in (*fitting, ".tif", ".tiff", ".npy"):
        raise FileError(
            f"Cannot write {pixels.dtype.name} pixels to {path} without loss. "
            f"End the name in {', '.join([*fitting, '.tif'])} or .npy."
        )
    with replacing(path, IMAGE) as file:
        if suffix == ".npy":
            np.save(file, pixels)
        elif suffix in fitting:
            file.write(_encoded(pixels, _PILLOW_FORMATS[suffix][0]))
        else:
            import tifffile

            tifffile.imwrite(file, pixels, photometric="minisblack", software=MARK)
        if suffix in (".npy", ".bmp"):  # they have no comments, and readers stop at the last pixel
            file.write(MARK.encode())


def write_figure(file: IO[bytes], figure: "Figure", file_format: str) -> None:
    """Draw a figure as "png", "pdf" or "svg"."""
    metadata = {"Software" if file_format == "png" else "Creator": MARK}
    with warnings.catch_warnings():  # a letter that the font lacks is drawn as a box
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(file, format=file_format, dpi="figure", metadata=metadata)


def _encoded(pixels: NDArray[Any], pillow_format: str) -> bytes:
    from PIL import Image, PngImagePlugin

    encoded, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Software", MARK)
    Image.fromarray(pixels).save(encoded, pillow_format, pnginfo=notes)
    if pillow_format == "PPM":
        return encoded.getvalue().replace(b"\n", f"\n# {MARK}\n".encode(), 1)
    return encoded.getvalue()
