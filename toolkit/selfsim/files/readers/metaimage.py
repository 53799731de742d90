"""MetaImage (`.mha`, `.mhd`) through SimpleITK."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from selfsim.files.failures import TRUNCATED
from selfsim.files.geometry import Geometry
from selfsim.files.raster import check_size, check_volume
from selfsim.files.readers.arrays import DecodedArray, array_stack
from selfsim.files.stack import Stack
from selfsim.files.units import spacing_of
from selfsim_spec.errors import FileError


@contextmanager
def open_metaimage(path: Path) -> Iterator[Stack]:
    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    files = _data_files(path)
    _by_itk(reader.ReadImageInformation)
    sizes, channels = reader.GetSize(), reader.GetNumberOfComponents()
    check_size(sizes[1], sizes[0])
    check_volume(sizes)
    directions = np.reshape(reader.GetDirection(), (len(sizes), -1))
    steps = (directions * reader.GetSpacing()).T[:3, :3]
    geometry = Geometry.regular(steps, reader.GetOrigin()[:3], (*sizes, 1)[2])
    shape = sizes[::-1] + (channels,) * (channels > 1)
    volume = DecodedArray(shape, lambda: SimpleITK.GetArrayFromImage(_by_itk(reader.Execute)))
    axes = "XYZT"[: len(sizes)][::-1] + "C" * (channels > 1)
    spacing = spacing_of(*geometry.lengths[1::-1]) if geometry else None
    yield replace(array_stack(volume, axes, spacing=spacing), geometry=geometry, files=files)


def _by_itk(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except RuntimeError as error:  # ITK's message is about its own source code
        raise FileError("it is truncated or damaged. Copy or export it again") from error


def _data_files(path: Path) -> list[Path]:
    """The files that the header's last field names: one, a list, or a numbered pattern."""
    with path.open("rb") as file:
        field = next((line for line in file if line.lstrip().startswith(b"ElementDataFile")), None)
        if field is None:
            raise FileError(TRUNCATED)
        names = [field.partition(b"=")[2].strip().decode()]
        if names[0].upper() == "LOCAL":
            return []
        if names[0].startswith("LIST"):
            names = [line.strip().decode() for line in file if line.strip()]
    if "%" in names[0]:
        return sorted(path.parent.glob(re.sub(r"%\d*d", "*", names[0].split()[0])))
    for name in names:
        if not (path.parent / name).exists():
            raise FileError(f"its pixels are in {name}, which is missing. Put it beside the header")
    return [path.parent / name for name in names]
