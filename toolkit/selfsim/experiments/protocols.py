"""What the extended features are trained and tested on: tiles, turned crops, or new patients."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from selfsim.experiments.tiles import Cut
from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.errors import FileError

FOLDS = 9
SHUFFLES = 5
TRAINING_ANGLE = 5
"""Training crops are turned too, so that they are as blurred by interpolation as the others."""

Splits = list[tuple[Ints, Ints]]
Read = Callable[[int, Cut], list[list[Pixels]]]
"""Gives what is cut from each image, which must be at least so many pixels high and wide."""


@dataclass(frozen=True)
class Protocol:
    views: Sequence[Sequence[Pixels]]
    """Each view has an array for every image."""
    pairs: Sequence[tuple[int, int]]
    """The view to train on and the view to test, for each validation that is averaged."""
    runs: Sequence[Splits]
    """The images to train on and to test in each fold, for each shuffle."""
    classifier: Callable[[], Any]
    note: str

    def accuracy(self, values: Floats, labels: Sequence[str], splits: Splits) -> float:
        """Per cent recognised, from a row of `values` for each array of each view."""
        by_view, truth, hits = np.split(values, len(self.views)), np.array(labels), 0
        for trained, tested in self.pairs:
            for known, unknown in splits:
                model = make_pipeline(StandardScaler(), self.classifier())
                model.fit(by_view[trained][known], truth[known])
                hits += np.sum(model.predict(by_view[tested][unknown]) == truth[unknown])
        return 100 * hits / len(self.pairs) / len(truth)


def _in_folds(
    views: Sequence[Sequence[Pixels]],
    pairs: Sequence[tuple[int, int]],
    labels: Sequence[str],
    seed: int,
    note: str,
) -> Protocol:
    folds = min(FOLDS, *Counter(labels).values())
    shuffles = (
        StratifiedKFold(folds, shuffle=True, random_state=seed + n) for n in range(SHUFFLES)
    )
    runs = [list(shuffle.split(labels, labels)) for shuffle in shuffles]
    note += f" StandardScaler and SVC(C=100), in {folds} stratified, shuffled folds."
    return Protocol(views, pairs, runs, lambda: SVC(C=100), note)


def _square(image: Pixels, side: int, down: int = 1, across: int = 1) -> Pixels:
    """`down` and `across` count halves of the room that the image leaves."""
    top, left = (image.shape[0] - side) * down // 2, (image.shape[1] - side) * across // 2
    return image[top : top + side, left : left + side]


def upright(read: Read, labels: Sequence[str], side: int, seed: int, corners: bool) -> Protocol:
    places = [(0, 0), (0, 2), (2, 0), (2, 2)] if corners else [(1, 1)]
    by_image = read(side, lambda image: [_square(image, side, *place) for place in places])
    where = "in each corner, validated corner by corner" if corners else "at the centre"
    pairs = [(view, view) for view in range(len(places))]
    views = list(zip(*by_image, strict=True))
    return _in_folds(views, pairs, labels, seed, f"The {side} px square {where}.")


def _turned(image: Pixels, degrees: float, side: int) -> Pixels:
    low = float(image.min())  # Pillow interpolates in float32, which a large offset would use up
    picture = Image.fromarray((image.astype(float) - low).astype(np.float32))
    values = _square(np.array(picture.rotate(degrees, Image.Resampling.BICUBIC), float), side) + low
    return values if image.dtype.kind == "f" else np.rint(values)


def turned(read: Read, labels: Sequence[str], side: int, seed: int) -> Protocol:
    room = 2 * math.ceil(side / math.sqrt(2)) + 4
    centres = [image for (image,) in read(room, lambda image: [_square(image, room)])]
    angles = np.random.default_rng(seed).uniform(0, 360, len(centres))
    views = [
        [_turned(image, TRAINING_ANGLE, side) for image in centres],
        [_turned(image, angle, side) for image, angle in zip(centres, angles, strict=True)],
    ]
    note = (
        f"Trained on the central {side} px of images turned by {TRAINING_ANGLE}°, and tested on "
        "those of other images turned by random angles (bicubic)."
    )
    return _in_folds(views, [(0, 1)], labels, seed, note)


def by_patient(read: Read, labels: Sequence[str], side: int, paths: Sequence[Path]) -> Protocol:
    patients = [path.stem.partition("_")[0] for path in paths]
    count = len(set(patients))
    if not 1 < count < len(paths):
        raise FileError(
            f"The {len(paths)} images belong to {count} patient(s), judging by what comes before "
            "the first _ of each name. Name them like patient01_a.png and patient01_b.png."
        )
    splits = list(LeaveOneGroupOut().split(labels, labels, patients))
    for known, unknown in splits:
        if len({labels[image] for image in known}) < 2:
            raise FileError(f"Without {patients[unknown[0]]}, one class is left. Add patients.")
    images = [image for (image,) in read(side, lambda image: [image])]
    note = (
        f"Whole images, leaving out one of {count} patients at a time. "
        "StandardScaler and logistic regression."
    )
    return Protocol([images], [(0, 0)], [splits], lambda: LogisticRegression(max_iter=5000), note)
