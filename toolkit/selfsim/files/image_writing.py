"""Writing a grey image without changing a pixel."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.files.writing import StrPath, atomic_write
from selfsim_spec.errors import FileError

_PILLOW_FORMATS = {
    ".png": ("PNG", ("bool", "uint8", "uint16")),
    ".pgm": ("PPM", ("uint8", "uint16")),
    ".bmp": ("BMP", ("bool", "uint8")),
}


def write_image(path: StrPath, pixels: NDArray[Any]) -> None:
    """Write a 2-D array in the format that the name ends in, if that format holds its type."""
    suffix = Path(path).suffix.lower()
    fitting = [end for end, (_, types) in _PILLOW_FORMATS.items() if pixels.dtype.name in types]
    if suffix not in (*fitting, ".tif", ".tiff", ".npy"):
        raise FileError(
            f"Cannot write {pixels.dtype.name} pixels to {path} without loss. "
            f"End the name in {', '.join([*fitting, '.tif'])} or .npy."
        )
    with atomic_write(path) as file:
        if suffix == ".npy":
            np.save(file, pixels)
        elif suffix in fitting:
            from PIL import Image

            Image.fromarray(pixels).save(file, _PILLOW_FORMATS[suffix][0])
        else:
            import tifffile

            tifffile.imwrite(file, pixels, photometric="minisblack")
