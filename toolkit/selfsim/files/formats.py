"""Which reader opens a file. Its first bytes decide, and a reader is imported on first use."""

import importlib
import re
from contextlib import AbstractContextManager
from pathlib import Path

from selfsim.files.raster import Loaders
from selfsim_spec.errors import FileError

SUFFIXES = (
    *(".png", ".tif", ".tiff", ".btf", ".svs", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif"),
    *(".webp", ".pbm", ".pgm", ".ppm", ".pnm", ".npy"),
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".nrrd", ".nhdr"),
)
"""What counts as an image in a folder, in either case."""

_SIGNATURES = re.compile(
    rb"(?P<dicom>.{128}DICM)|(?P<png>\x89PNG)|(?P<tiff>II[*+]\0|MM\0[*+])|(?P<pnm>P[1-6][\s#])"
    rb"|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<bmp>BM)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<npy>\x93NUMPY)|(?P<nrrd>NRRD)",
    re.DOTALL,
)
_MODULES = dict.fromkeys(["jpeg", "gif", "webp"], "pillow")
_MEDICAL = ("dicom", "nifti", "nrrd")


def check_not_image(output: Path) -> None:
    """Refuse to write a table or an index under an image's name, as `-o *.png` would."""
    if output.name.lower().endswith(SUFFIXES):
        raise FileError(f"Cannot write {output}: that is an image's name. End it in .csv or .npz.")


def format_of(path: Path) -> str | None:
    with path.open("rb", buffering=0) as file:
        start = file.read(132)
    name = path.name.lower()
    if name.endswith((".nii", ".nii.gz")):
        return "nifti"
    if match := _SIGNATURES.match(start):
        return match.lastgroup
    return "dicom" if name.endswith((".dcm", ".dicom")) else None  # its preamble is optional


def open_file(path: Path) -> AbstractContextManager[Loaders]:
    if path.exists() and not (path.is_file() or path.is_dir()):  # reading might never end
        raise FileError("it is a pipe or a device. Save the image to a file")
    kind = format_of(path)
    if kind is None:
        raise FileError(
            "it is not a PNG, TIFF, JPEG, BMP, GIF, WebP, PNM, NPY, DICOM, NIfTI or NRRD image"
        )
    try:
        reader = importlib.import_module(f"selfsim.files.{_MODULES.get(kind, kind)}")
    except ImportError as error:
        if kind not in _MEDICAL:
            raise
        raise FileError(
            'it needs the medical extra. In selfsim\'s folder, pip install ".[medical]"'
        ) from error
    opened: AbstractContextManager[Loaders] = getattr(reader, f"open_{kind}")(path)
    return opened
