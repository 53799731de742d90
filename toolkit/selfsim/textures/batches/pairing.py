"""Which mask in a folder belongs to which image, by the names that common tools give them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from selfsim.files import bare_name
from selfsim.files.folders import listed_images, listed_masks
from selfsim.files.formats import format_of
from selfsim.terminal import say
from selfsim_spec.errors import FileError


def _affix(words: str) -> re.Pattern[str]:
    """One of the words as a name's end, as its start, or as all of it."""
    return re.compile(rf"[-_ .]({words})$|^({words})([-_ .]|(?=\d)|$)", re.IGNORECASE)


_MASK = _affix("cp_masks|masks?|labels?|lbl|segmentation|seg|roi|gt|anno")
_IMAGE = _affix("images?|imaging|img|volume|scan")
_MODALITY = _affix("t1|t1ce|t1c|t1n|t1w|t2|t2f|t2w|flair|adc|dwi|ct|mri?|pet")
_NNUNET_CHANNEL = re.compile(r"_00\d\d$")
_CELLPOSE_EXTRA = re.compile(
    r"_(seg\.npy|flows\.tif|dP\.tif|cp_output\.png|outlines(_cp_masks)?\.png)$"
)


class MaskFolder:
    """Finds the mask whose path within the folder is the longest end of an image's path."""

    def __init__(self, root: Path, inputs: Sequence[Path]) -> None:
        self._root, self._real = root, root.resolve()
        self._holds_images = any(place(path).is_relative_to(self._real) for path in inputs)
        self._whole_folders = any(map(os.path.isdir, inputs))
        self._listing, self._folders_of = cache(self._list), cache(self._folders)
        self._real_folder: Callable[[Path], Path] = cache(Path.resolve)

    def pairs(self, found: Sequence[Path]) -> Iterator[tuple[Path, Path | FileError]]:
        """Each image with its mask, or with why it has none. What is left over is told."""
        extras = {path for path in found if _is_cellpose_extra(path)}
        held = {path for path in found if path not in extras and self._holds(path)}
        images = [path for path in found if path not in extras and path not in held]
        names = {(image.parent, bare_name(image)) for image in images}
        crowds = Counter(image.parent for image in images)
        candidates = [
            self._candidates(image, names) or self._lone(image, crowds[image.parent] == 1)
            for image in images
        ]
        claimants = defaultdict(set)
        for image, masks in zip(images, candidates, strict=True):
            for mask in masks:
                claimants[mask].add(self._real_folder(image.parent))
        _tell("that Cellpose saved beside its masks", extras)
        if self._whole_folders:
            folders = {mask.parent for mask in claimants}
            listed = {mask for f in folders for each in self._listing(f).values() for mask in each}
            unused = {self._place(mask): mask for mask in held | listed}
            claimed = set(map(self._place, claimants))
            _tell("named like a mask of no image", {unused[m] for m in unused.keys() - claimed})
        for image, masks in zip(images, candidates, strict=True):
            yield (
                image,
                self._only(image, masks, is_shared=any(len(claimants[m]) > 1 for m in masks)),
            )

    def _only(self, image: Path, masks: Sequence[Path], is_shared: bool) -> Path | FileError:
        if not masks:
            name = f"{bare_name(image)}_mask"
            return FileError(
                f"It has no mask in {self._root}. Add one named {name}, or use --list."
            )
        if len(masks) > 1:
            return FileError(f"Its mask could be {masks[0]} or {masks[1]}. Keep one of them.")
        if is_shared:
            return FileError(
                f"Images in several folders have the name of the mask {masks[0]}. "
                "Give the masks the same sub-folders as the images."
            )
        return masks[0]

    def _place(self, path: Path) -> Path:
        return self._real_folder(path.parent) / path.name

    def _holds(self, path: Path) -> bool:
        return self._is_mask(path) and self._place(path).is_relative_to(self._real)

    def _is_mask(self, path: Path) -> bool:
        """In a folder that also holds the images, only a word or its format marks a mask."""
        if not self._holds_images or path.name.lower().endswith(".seg.nrrd"):
            return True
        return bool(_MASK.search(bare_name(path)) or self._is_mask_folder(path.parent))

    def _is_mask_folder(self, folder: Path) -> bool:
        is_named = bool(_MASK.fullmatch(folder.name))
        return is_named and not (self._holds_images and self._real_folder(folder) == self._real)

    def _list(self, folder: Path) -> dict[str, list[Path]]:
        """The masks in a folder, by the name of the image that they would serve."""
        by_name: dict[str, list[Path]] = defaultdict(list)
        if folder.is_dir():
            images = set(listed_images(folder) if self._holds_images else ())
            for mask in listed_masks(folder):
                is_mask = mask not in images or self._is_mask(mask)
                if is_mask and not (mask.is_dir() or _is_cellpose_extra(mask)):
                    for name in {bare_name(mask), _without(_MASK, bare_name(mask))}:
                        by_name[name].append(mask)
        return by_name

    def _beside(self, folder: Path) -> list[Path]:
        """The folders such as `mask` in this one, which lie in ours."""
        with suppress(OSError):
            named = (f for f in sorted(folder.iterdir()) if self._is_mask_folder(f))
            return [f for f in named if self._real_folder(f).is_relative_to(self._real)]
        return []

    def _folders(self, home: Path) -> list[Path]:
        """Where the masks of a folder's images may be, the likeliest first."""
        parts = Path(os.path.normpath(home.absolute())).parts[1:]
        mirrors = [self._root.joinpath(*parts[start:]) for start in range(len(parts) + 1)]
        return mirrors + self._beside(home) + self._beside(home.parent)

    def _candidates(self, image: Path, images: set[tuple[Path, str]]) -> list[Path]:
        names = list(_served_names(image, images))
        for listing in map(self._listing, self._folders_of(image.parent)):
            for name in filter(listing.__contains__, names):
                return listing[name]
        return []

    def _lone(self, image: Path, is_alone: bool) -> list[Path]:
        """For the only series in a folder, the RTSTRUCT or SEG in or beside it, by any name."""
        if not os.path.isdir(image):  # noqa: PTH112
            return []
        near = [image, *([image.parent, *self._beside(image.parent)] if is_alone else [])]
        ours = (f for f in near if self._real_folder(f).is_relative_to(self._real))
        masks = {mask for f in ours for each in self._listing(f).values() for mask in each}
        return sorted(mask for mask in masks if format_of(mask) == "dicom")


def _served_names(image: Path, images: set[tuple[Path, str]]) -> Iterator[str]:
    """Its own name, and then the name of its case, unless that is another image's."""
    yield (name := bare_name(image))
    cases = [_without(_IMAGE, name), _without(_MODALITY, name)]
    if (image.parent, _NNUNET_CHANNEL.sub("_0000", name)) in images:
        cases.append(_NNUNET_CHANNEL.sub("", name))
    yield from (case for case in cases if (image.parent, case) not in images)


def _without(affix: re.Pattern[str], name: str) -> str:
    """If the name has it at both ends, only the last goes."""
    *_, last = None, *affix.finditer(name)
    return name[: last.start()] + name[last.end() :] if last else name


def _is_cellpose_extra(path: Path) -> bool:
    if not (extra := _CELLPOSE_EXTRA.search(path.name)):
        return False
    stem = path.name[: extra.start()]
    endings = "_masks.png", "_masks.tif", "_cp_masks.png", "_cp_masks.tif"
    return any(path.with_name(stem + ending).exists() for ending in endings)


def _tell(what: str, paths: set[Path]) -> None:
    if paths:
        named = ", ".join(map(str, sorted(paths)[:5])) + ", …" * (len(paths) > 5)
        say(f"Passed over {len(paths)} file(s) {what}: {named}")


def place(path: Path) -> Path:
    """Where a file is listed, which for a link is not where it leads."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 (`Path.is_dir` raises for a long name)
    return path.resolve() if is_folder else path.parent.resolve() / path.name
