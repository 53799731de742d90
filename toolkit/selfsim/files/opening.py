"""Opening a file with its format's reader, which is imported on first use."""

import importlib
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from selfsim.files.formats import FOREIGN_SUFFIXES, format_of
from selfsim.files.stack import Stack
from selfsim.files.writing import StrPath
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError, ParameterError

_MODULES = {"jpeg": "pillow", "gif": "pillow", "webp": "pillow", "npy": "arrays"}
_WITH_AXES = ("tiff", "npy")
_DETACHED = (".nhdr", ".mhd", ".hdr", ".ome.tif", ".ome.tiff", ".ome.btf")


def open_file(path: Path, axes: str | None = None) -> AbstractContextManager[Stack]:
    kind = format_of(path)
    if path.name.lower().endswith(FOREIGN_SUFFIXES) and kind in (None, "tiff"):
        raise FileError(f"{path.suffix} files are not read. Export it as OME-TIFF, NIfTI or PNG")
    if kind == "geojson":
        raise FileError("it holds outlines, and no image. Pass it with --mask or --labels")
    if kind is None:
        raise FileError(
            "it is not a PNG, TIFF, JPEG, BMP, GIF, WebP, PNM, NPY, DICOM, NIfTI, NRRD "
            "or MetaImage image"
        )
    if axes and axes not in ("YX", "YXS", "ZYX") and kind not in _WITH_AXES:
        raise ParameterError("--axes is for TIFF and .npy files. This file names its own axes")
    reader = importlib.import_module(f"selfsim.files.readers.{_MODULES.get(kind, kind)}")
    arguments = (path, axes) if kind in _WITH_AXES else (path,)
    opened: AbstractContextManager[Stack] = getattr(reader, f"open_{kind}")(*arguments)
    return opened


def files_of(path: StrPath) -> tuple[Path, ...]:
    """Every file that an image or a mask is read from. Reading it names any trouble."""
    path = file_path("path", path)
    if path.is_file() and not path.name.lower().endswith(_DETACHED):
        return (path,)
    with suppress(Exception):
        if format_of(path) == "series":
            from selfsim.files.readers.series import slices_of

            return tuple(header.path for header in slices_of(path))
        with open_file(path) as stack:
            return tuple(dict.fromkeys([path, *stack.files]))
    return (path,)
