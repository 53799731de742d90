"""The cases of a batch: each image file with its mask."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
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


def found_cases(paths: Sequence[Path], masks: Path | None) -> list[Case]:
    """The images under `paths`. `masks` is one file for all of them, or a folder."""
    if masks is not None and not masks.exists():
        raise FileError(f"There is no {masks}. Name a mask file, or a folder of them.")
    if masks and masks.is_dir():
        cases = _MaskFolder(masks, paths).cases(find_images(paths))
    else:  # a mask that lies among the images is left out, but an image may be its own mask
        cases = [
            Case(str(image), image.absolute(), masks and masks.absolute())
            for image in find_images(paths)
            if not masks or _place(image) != _place(masks) or paths == [image]
        ]
    if not cases:
        raise FileError(f"There are no images apart from the masks in {masks}.")
    return cases


class _MaskFolder:
    """Finds the mask whose path within the folder is the longest end of an image's path."""

    def __init__(self, root: Path, inputs: Sequence[Path]) -> None:
        self._root, self._real = root, root.resolve()
        self._holds_images = any(_place(path).is_relative_to(self._real) for path in inputs)
        self._listing = lru_cache(32)(self._list)

    def cases(self, found: Iterable[Path]) -> list[Case]:
        pairs = [(image, self._candidates(image)) for image in found if not self._holds(image)]
        claimants = defaultdict(set)
        for image, masks in pairs:
            for mask in masks:
                claimants[mask].add(_place(image).parent)
        shared = {mask for mask, folders in claimants.items() if len(folders) > 1}
        return [self._case(image, masks, shared) for image, masks in pairs]

    def _case(self, image: Path, masks: list[Path], shared: set[Path]) -> Case:
        if not masks:
            problem = f"It has no mask in {self._root}. Add one named {bare_name(image)}."
        elif len(masks) > 1:
            problem = f"Its mask could be {masks[0]} or {masks[1]}. Keep one of them."
        elif masks[0] in shared:
            problem = (
                f"Images in several folders have the name of the mask {masks[0]}. "
                "Give the masks the same sub-folders as the images."
            )
        else:
            return Case(str(image), image.absolute(), masks[0].absolute())
        return Case(str(image), image.absolute(), problem=problem)

    def _holds(self, path: Path) -> bool:
        return self._is_mask(path) and _place(path).is_relative_to(self._real)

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
