"""Finding the images in folders, and their class labels."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from selfsim.files.formats import FOREIGN_SUFFIXES, OUTLINE_SUFFIXES, SUFFIXES, format_of
from selfsim.files.opening import files_of
from selfsim.files.writing import StrPath
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError

_NUMBERED = re.compile(r"(.+)[-_ ]\d+|(.*\D)\d+")
_COPIED = re.compile(r"( ?\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)
_ENDINGS = SUFFIXES + FOREIGN_SUFFIXES + OUTLINE_SUFFIXES
_PLAIN_SUFFIXES = tuple(set(SUFFIXES + FOREIGN_SUFFIXES) - {".dcm", ".dicom", ".ima"})
_UNSURE = (None, "geojson", "bmp", "pnm")  # text may begin with "BM" or "P1"


def find_images(paths: StrPath | Iterable[StrPath]) -> Iterator[Path]:
    """The files named, and the images anywhere under the folders named, sorted by name.

    DICOM slices are given as their series: the folder, or `folder/series=3` if it holds several.
    Hidden files and non-images in a folder are passed over. A named file is always given, as is an
    image of a kind that is not read, so that reading it says what is wrong. It is an error if
    nothing is found at all.
    """
    named = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    empty, found = [], False
    for path in (file_path("An image or a folder", one) for one in named):
        for image in _walk(path, ()) if _is_folder(path) else [path]:
            found = True
            yield image
        if not found:
            empty.append(str(path))
    if not found:
        raise FileError(
            f"There are no images in {', '.join(empty) or 'an empty list'}. "
            f"Their names end in one of {' '.join(SUFFIXES)}."
        )


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    try:
        for path in _listed(folder, masks=False):
            is_below = path != folder and _is_folder(path)
            yield from _walk(path, (*ancestors, real)) if is_below else [path]
    except OSError:
        yield folder  # reading it names the cause, and the rest of a batch goes on


def listed_images(folder: Path) -> Iterator[Path]:
    """The images and sub-folders directly in a folder, but not a series that the folder names."""
    return (path for path in _listed(folder, masks=False) if path != folder)


def listed_masks(folder: Path) -> Iterator[Path]:
    """As `listed_images`, with the files that only hold regions: RTSTRUCT, SEG and GeoJSON."""
    return (path for path in _listed(folder, masks=True) if path != folder)


def _listed(folder: Path, masks: bool) -> list[Path]:
    with os.scandir(folder) as entries:
        paths = [folder / name for name in sorted(e.name for e in entries) if name[0] != "."]
    kinds = {path: _kind(path) for path in paths}
    wanted = ("image", "dicom", "outlines") if masks else ("image", "dicom")
    found = [path for path, kind in kinds.items() if kind in wanted]
    if "dicom" in kinds.values():
        with suppress(ImportError):  # reading each file names the extra
            from selfsim.files.readers.series import dicom_folder

            dicom = dicom_folder(folder)
            left_out = dicom.slices | dicom.records | (set() if masks else dicom.masks)
            found = [*dicom.series, *(path for path in found if path not in left_out)]
    further: set[Path] = set()  # the first file of an OME set reads the rest
    for path in found:
        if ".ome." in path.name.lower() and path not in further:
            further.update(folder / other.name for other in files_of(path)[1:])
    return [path for path in found if path not in further]


def _kind(path: Path) -> str | None:
    name = path.name.lower()
    if name.endswith(OUTLINE_SUFFIXES):
        return "outlines"
    if name.endswith(_PLAIN_SUFFIXES) or _is_folder(path):
        return "image"
    with suppress(OSError):  # scanners write names such as IM0001, beside an index called DICOMDIR
        kind = format_of(path) if path.is_file() and name != "dicomdir" else None
        if kind not in _UNSURE:
            return "dicom" if kind == "dicom" else "image"
    return "image" if name.endswith(SUFFIXES) else None


def _is_folder(path: Path) -> bool:
    """`Path.is_dir` raises without permission. A Zarr folder is one image."""
    return os.path.isdir(path) and not path.name.lower().endswith(".zarr")  # noqa: PTH112


def bare_name(path: StrPath) -> str:
    """A file's name without its image suffix, with accents in one form on every system."""
    name = file_path("path", path).name
    suffix = next((s for s in _ENDINGS if name.lower().endswith(s)), "")
    return unicodedata.normalize("NFC", name[: len(name) - len(suffix)])


def labelled_images(folder: StrPath) -> tuple[list[Path], list[str]]:
    """A folder's images and their labels: sub-folder names, or else `apple` of `apple-3.png`."""
    root = file_path("folder", folder)
    if not root.is_dir():
        raise FileError(f"{root} is not a folder. Name a folder of labelled images.")
    paths = list(find_images(root))
    return paths, [_label(path.relative_to(root)) or root.resolve().name for path in paths]


def _label(path: Path) -> str:
    if len(path.parts) > 1:
        return unicodedata.normalize("NFC", path.parts[0])
    return label_of_name(bare_name(path))


def label_of_name(name: str) -> str:
    """A name without the number, and the word "copy", that tell its file from the rest."""
    name = _COPIED.sub("", name) or name
    numbered = _NUMBERED.fullmatch(name)
    return (numbered[1] or numbered[2]) if numbered else name
