"""Finding the images in folders, and their class labels."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from selfsim.files.formats import SUFFIXES, format_of
from selfsim.files.writing import StrPath
from selfsim_spec.errors import FileError

_NUMBERED = re.compile(r"(.+)[-_ ]\d+|(.*\D)\d+")


def find_images(paths: StrPath | Iterable[StrPath]) -> Iterator[Path]:
    """The files named, and the images anywhere under the folders named, sorted by name.

    Hidden files and non-images in a folder are passed over. A named file is always given, so
    that reading it says what is wrong with it. It is an error if nothing is found at all.
    """
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    empty, found = [], False
    for path in map(Path, named):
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
        for path in listed_images(folder):
            yield from _walk(path, (*ancestors, real)) if _is_folder(path) else [path]
    except OSError:
        yield folder  # reading it names the cause, and the rest of a batch goes on


def listed_images(folder: Path) -> Iterator[Path]:
    """The images and sub-folders directly in a folder, sorted by name."""
    with os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if not entry.name.startswith("."))
    for name in names:
        path = folder / name
        if name.lower().endswith(SUFFIXES) or _is_folder(path) or _is_unnamed_dicom(path):
            yield path


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (`Path.is_dir` raises without permission)


def _is_unnamed_dicom(path: Path) -> bool:
    """Scanners write names such as IM0001 and 1.2.840.7, beside an index called DICOMDIR."""
    with suppress(OSError):
        return path.name.upper() != "DICOMDIR" and path.is_file() and format_of(path) == "dicom"
    return False


def bare_name(path: Path) -> str:
    """A file's name without its image suffix, with accents in one form on every system."""
    suffix = next((s for s in SUFFIXES if path.name.lower().endswith(s)), "")
    return unicodedata.normalize("NFC", path.name[: len(path.name) - len(suffix)])


def labelled_images(folder: StrPath) -> tuple[list[Path], list[str]]:
    """A folder's images and their labels: sub-folder names, or else `apple` of `apple-3.png`."""
    root = Path(folder)
    if not root.is_dir():
        raise FileError(f"{root} is not a folder. Name a folder of labelled images.")
    paths = list(find_images(root))
    return paths, [_label(path.relative_to(root)) for path in paths]


def _label(path: Path) -> str:
    if len(path.parts) > 1:
        return unicodedata.normalize("NFC", path.parts[0])
    name = bare_name(path)
    numbered = _NUMBERED.fullmatch(name)
    return (numbered[1] or numbered[2]) if numbered else name
