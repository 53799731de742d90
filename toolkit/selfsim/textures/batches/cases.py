"""The cases of a batch: each image file with its mask."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from selfsim.files import bare_name, find_images
from selfsim.files.folders import listed_images
from selfsim_spec.errors import FileError

_MASK_ENDING = re.compile(r"[-_ .](mask|labels?|seg|roi)$", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """An image file and its mask or label file. Paths are absolute, for other machines' sake."""

    name: str
    """The image's path as the user gave it."""
    image: Path
    mask: Path | None = None
    problem: str | None = None
    """Why it has no mask, if it should have one."""


class Cases:
    """The images under `paths`. `masks` is one file for all of them, or a folder."""

    def __init__(self, paths: Sequence[Path], masks: Path | None) -> None:
        if masks is not None and not masks.exists():
            raise FileError(f"There is no {masks}. Name a mask file, or a folder of them.")
        self._paths = paths
        self._file = masks if masks and not masks.is_dir() else None
        self._folder = _MaskFolder(masks, paths) if masks and masks.is_dir() else None
        if next(self._images(), None) is None:
            raise FileError(f"There are no images apart from the masks in {masks}.")
        if self._folder:
            self._folder.note_shared_masks(self._images)

    def __iter__(self) -> Iterator[Case]:
        for image in self._images():
            try:
                mask = self._folder.mask_of(image) if self._folder else self._file
                yield Case(str(image), image.absolute(), mask and mask.absolute())
            except FileError as error:
                yield Case(str(image), image.absolute(), problem=str(error))

    def _images(self) -> Iterator[Path]:
        """Masks that lie among the images are left out, but an image may be its own mask."""
        for image in find_images(self._paths):
            is_mask = self._file and _place(image) == _place(self._file) and self._paths != [image]
            if not (is_mask or (self._folder and self._folder.holds(image))):
                yield image


class _MaskFolder:
    """Finds the mask whose path within the folder is the longest end of an image's path."""

    def __init__(self, root: Path, inputs: Sequence[Path]) -> None:
        self._root, self._real = root, root.resolve()
        self._holds_images = any(_place(path).is_relative_to(self._real) for path in inputs)
        self._shared: set[Path] = set()
        self._listing = lru_cache(32)(self._list)

    def holds(self, path: Path) -> bool:
        return self._is_mask(path) and _place(path).is_relative_to(self._real)

    def mask_of(self, image: Path) -> Path:
        masks = self._candidates(image)
        if not masks:
            raise FileError(f"It has no mask in {self._root}. Add one named {bare_name(image)}.")
        if len(masks) > 1:
            raise FileError(f"Its mask could be {masks[0]} or {masks[1]}. Keep one of them.")
        if masks[0] in self._shared:
            raise FileError(
                f"Images in several folders have the name of the mask {masks[0]}. "
                "Give the masks the same sub-folders as the images."
            )
        return masks[0]

    def note_shared_masks(self, images: Callable[[], Iterator[Path]]) -> None:
        """Find masks that images of different folders claim. Names are held only where some may."""

        def claims() -> Iterator[tuple[Path, Path]]:
            return ((m, _place(i).parent) for i in images() for m in self._candidates(i))

        served = Counter(home for home, _ in {(mask.parent, folder) for mask, folder in claims()})
        owners: dict[str, str] = {}
        for mask, folder in claims() if max(served.values(), default=0) > 1 else ():
            if owners.setdefault(str(mask), str(folder)) != str(folder):
                self._shared.add(mask)

    def _is_mask(self, path: Path) -> bool:
        """In a folder that also holds the images, only the ending of its name marks a mask."""
        return not self._holds_images or bool(_MASK_ENDING.search(bare_name(path)))

    def _list(self, parts: tuple[str, ...]) -> dict[str, list[str]]:
        """The masks in a sub-folder, by the name of the image that they would serve."""
        by_name = defaultdict(list)
        folder = self._root.joinpath(*parts)
        for mask in listed_images(folder) if folder.is_dir() else ():
            if self._is_mask(mask) and not mask.is_dir():
                for name in {bare_name(mask), _MASK_ENDING.sub("", bare_name(mask))}:
                    by_name[name].append(mask.name)
        return by_name

    def _candidates(self, image: Path) -> list[Path]:
        folders = Path(os.path.normpath(image.absolute())).parts[1:-1]
        for start in range(len(folders) + 1):
            if names := self._listing(folders[start:]).get(bare_name(image)):
                return [self._root.joinpath(*folders[start:], name) for name in names]
        return []


def _place(path: Path) -> Path:
    """Where a file is listed, which for a link is not where it leads."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name
