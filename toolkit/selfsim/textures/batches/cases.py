"""The cases of a batch: each image with its mask, from paths or from a list."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from selfsim.files import bare_name, files_of, find_images
from selfsim.textures.batches.pairing import MaskFolder, place
from selfsim_spec.errors import FileError

if TYPE_CHECKING:
    from selfsim.files.sheets import Sheet, SheetRow

_LIKE_A_MASK = re.compile("mask|label|seg|roi|contour|anno", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Case:
    """An image and its mask or label file. Paths are absolute, for other machines' sake."""

    name: str
    """The image's path as the user gave it."""
    image: Path
    mask: Path | None = None
    mask_name: str = ""
    by_label: bool = False
    """Whether each label of the mask is a region of its own."""
    label: int | None = None
    """The only label to measure."""
    roi: str | None = None
    """The only named region to measure."""
    carried: Mapping[str, str] = field(default_factory=dict)
    """The other cells of its row in a list."""
    problem: str | None = None
    """Why it cannot be measured, if that is known before reading it."""

    def files(self) -> Iterator[Path]:
        for path in filter(None, (self.image, self.mask)):
            yield from files_of(path)


def found_cases(paths: Sequence[Path], masks: Path | None, by_label: bool) -> list[Case]:
    """The images under `paths`. `masks` is one file for all of them, or a folder."""
    images = list(find_images(paths))
    if masks is None:
        return [Case(str(image), image.absolute()) for image in images]
    pairs = _pairs(images, masks, paths).items()
    if not pairs:
        raise FileError(f"There are no images apart from the masks in {masks}.")
    return [_paired(Case(str(image), image.absolute()), mask, by_label) for image, mask in pairs]


def _pairs(images: list[Path], masks: Path, paths: Sequence[Path]) -> dict[Path, Path | FileError]:
    """A mask that lies among the images is left out, but an image may be its own mask."""
    if not _exists(masks):
        raise FileError(f"There is no {masks}. Name a mask file, or a folder of them.")
    if masks.is_dir() and (masks in images or not _is_one_image(masks)):
        return dict(MaskFolder(masks, paths).pairs(images))
    others = (i for i in images if i.name != masks.name or place(i) != place(masks))
    return dict.fromkeys(images if len(images) == 1 else others, masks)


def _exists(path: Path) -> bool:
    return any(map(os.path.exists, [path, *files_of(path)]))


def _is_one_image(folder: Path) -> bool:
    with suppress(FileError):
        return list(islice(find_images(folder), 2)) == [folder]
    return False


def _paired(case: Case, mask: Path | FileError | None, by_label: bool) -> Case:
    if isinstance(mask, Path):
        return replace(case, mask=mask.absolute(), mask_name=str(mask), by_label=by_label)
    problem = str(mask or "It is named like a mask.")
    problem = problem if _exists(case.image) else "No such file or folder."
    return replace(case, by_label=by_label, problem=problem)


def listed_cases(path: Path, masks: Path | None = None, by_label: bool = False) -> list[Case]:
    """A case for each row of a CSV list. `masks` serves a list that names none."""
    from selfsim.files.sheets import read_sheet

    sheet = read_sheet(path, ["image"])
    if not len(sheet):
        raise FileError(f"{path} has no rows under its header.")
    has_masks = "mask" in sheet or "labels" in sheet
    if has_masks and masks:
        raise FileError(f"{path} names its masks itself. Leave out --mask and --labels.")
    if not has_masks:
        _check_no_masks(sheet)
    masked = has_masks or masks is not None
    labels = set(map(_label, sheet)) - {None}
    picks = masked and bool(labels) and 0 not in labels  # otherwise the column holds classes
    ours = "image", "mask", "labels", *["roi"] * masked, *["label"] * picks
    own = {sheet.position(name) for name in ours if name in sheet}
    carried = [(name, n) for n, name in enumerate(sheet.columns) if n not in own]
    images = [image for row in sheet if (image := row.path("image"))] if masks else []
    pairs = _pairs(list(dict.fromkeys(images)), masks, images) if masks else {}
    cases = []
    for row in sheet:
        case = Case(row["image"], Path(), carried={name: row.cells[n] for name, n in carried})
        try:
            case = _listed(case, row, has_masks, picks)
            if masks:
                case = _paired(
                    case, pairs.get(row.path("image") or Path()), by_label or case.by_label
                )
            cases.append(replace(case, roi=row["roi"]) if masked and row["roi"] else case)
        except FileError as error:
            cases.append(replace(case, name=case.name or "A row", problem=str(error)))
    return cases


def _check_no_masks(sheet: Sheet) -> None:
    """Masks under another heading would be carried along, and the whole images measured."""
    for name in filter(_LIKE_A_MASK.search, sheet.columns):
        files = (Path(row[name]) for row in sheet)
        if any(len(bare_name(file)) <= len(file.stem) < len(file.name) for file in files):
            raise FileError(
                f"The column {name} of {sheet.path} names files. Call it mask or labels."
            )


def _listed(case: Case, row: SheetRow, has_masks: bool, picks: bool) -> Case:
    column = "labels" if row["labels"] else "mask"
    image, mask, label = row.path("image"), row.path(column), _label(row) if picks else None
    if image is None:
        raise row.error("its image is blank")
    if row["mask"] and row["labels"]:
        raise row.error("it has both a mask and labels. Keep one")
    if has_masks and mask is None:
        raise row.error("its mask is blank. List whole images in a file without that column")
    if picks and row["label"] and label is None:
        raise row.error(f"its label is {row['label']!r}, which is not a whole number")
    return replace(
        case,
        image=image.absolute(),
        mask=mask and mask.absolute(),
        mask_name=row[column],
        by_label=column == "labels" or label is not None,
        label=label,
    )


def _label(row: SheetRow) -> int | None:
    with suppress(FileError):
        if (number := row.number("label")).is_integer():
            return int(number)
    return None
