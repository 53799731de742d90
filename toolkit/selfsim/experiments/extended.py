"""How well the extended texture features classify, and what each group of them adds."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from selfsim.backends import Backend
from selfsim.experiments import baselines, protocols
from selfsim.experiments.report import Report, TwoPlaces
from selfsim.experiments.tiles import SIDES, labelled_classes, read_parts
from selfsim.files import Channel
from selfsim.files.raster import Pixels
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.textures import SimilarityFeatures
from selfsim.textures.extended import tile_columns
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import flag, one_of, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.extended import ROOT, FeatureSet
from selfsim_spec.similarity import SimilarityParameters

SCALES = (1, 2, 4)

OURS = {
    "extended": FeatureSet(True),
    "rotation-invariant": FeatureSet(True, True),
    "extended, scales": FeatureSet(True, False, SCALES),
    "rotation-invariant, scales": FeatureSet(True, True, SCALES),
}
CLASSICAL = "LBP + co-occurrence"

# Each protocol's rows, as blocks of columns joined by " + ".
_UPRIGHT = "C_ij", "LBP", "co-occurrence", CLASSICAL, "extended", "extended, invariant"
_UPRIGHT_ROWS = *_UPRIGHT, f"extended + {CLASSICAL}", *list(OURS)[1:]
_TURNED_ROWS = CLASSICAL, "LBP + averaged", "extended", *list(OURS)[1::2]
_SCALED = (f"LBP, scales{more}" for more in (" + co-occurrence, scales", " + averaged, scales", ""))
_PATIENT_ROWS = CLASSICAL, *_SCALED, *OURS


def reproduce_extended(
    folder: StrPath,
    *,
    tile: int = 64,
    corners: bool = False,
    turned: bool = False,
    by_patient: bool = False,
    crop: int | None = None,
    seed: int = 0,
    channel: Channel = None,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Report:
    """Classify images by the extended features and by baselines, and leave out each group in turn.

    By default the centre of each image is classified.

    Args:
        corners: Validate the squares of each corner in turn and average, in place of the centre's.
        turned: Train on centres turned by 5°, and test on centres turned by random angles.
        by_patient: Classify whole images, leaving one patient out at a time. A file's patient is
            its name up to the first underscore.
        crop: The side of the squares, which are covered with tiles. None is one tile.
        seed: Of the angles, and of the first shuffle of the folds. The others take the next seeds.
    """
    seed, tile = whole_number("seed", seed, 0, 2**31), one_of("tile", tile, SIDES)
    if flag("corners", corners) + flag("turned", turned) + flag("by_patient", by_patient) > 1:
        raise ParameterError("corners, turned and by_patient are three protocols. Choose one.")
    if by_patient and crop is not None:
        raise ParameterError("by_patient measures whole images. Leave crop out.")
    side = tile if crop is None else whole_number("crop", crop, tile)
    paths, labels = labelled_classes(folder)
    read = partial(read_parts, paths, channel=channel, n_jobs=n_jobs)
    rows: Sequence[str]
    if by_patient:
        protocol = protocols.by_patient(read, labels, side, paths)
        rows, ablated = _PATIENT_ROWS, "rotation-invariant, scales"
    elif turned:
        protocol = protocols.turned(read, labels, side, seed)
        rows, ablated = _TURNED_ROWS, "rotation-invariant"
    else:
        protocol = protocols.upright(read, labels, side, seed, corners)
        rows, ablated = _UPRIGHT_ROWS, "extended"

    block = _blocks([image for view in protocol.views for image in view], tile, backend, n_jobs)
    compared = {row: np.hstack([*map(block, row.split(" + "))]) for row in track(rows, "Measuring")}
    groups = np.array([c.group for c in tile_columns(SimilarityParameters(), tile, OURS[ablated])])
    ablation = {"all groups": block(ablated)}
    for how, compare in ("without", np.not_equal), ("only", np.equal):
        for group in dict.fromkeys(groups):
            ablation[f"{how} {group}"] = block(ablated)[:, compare(groups, group)]

    shuffles = len(protocol.runs)
    heads = ["recognised"] if shuffles == 1 else [f"seed {seed}", f"{shuffles} seeds"]

    def scored(name: str, values: Floats) -> list[object]:
        scores = [protocol.accuracy(values, labels, splits) for splits in protocol.runs]
        figures = [scores[0], float(np.mean(scores))][: len(heads)]
        return [name, values.shape[1], *map(TwoPlaces, figures)]

    def table(title: str, sets: dict[str, Floats]) -> Table:
        done = stream_threads(lambda name: scored(name, sets[name]), sets, n_jobs)
        return Table(
            title, ["features", "columns", *heads], [*track(done, "Validating", len(sets))]
        )

    tables = {
        "accuracy": table("Images recognised (%)", compared),
        "ablation": table(f"The same, by group of '{ablated}'", ablation),
    }
    notes = [
        f"{len(paths)} images in {len(set(labels))} classes, in tiles of {tile} px. "
        f"{protocol.note} One mistake costs {100 / len(paths) / len(protocol.pairs):.2f} points.",
        f"{baselines.NOTE} 'averaged' is co-occurrence averaged over the directions. "
        "'scales' are 1, 2 and 4. C_ij is taken to the fourth root.",
    ]
    return Report(tables, notes)


def _blocks(
    images: Sequence[Pixels], tile: int, backend: Backend, n_jobs: int | None
) -> Callable[[str], Floats]:
    """Gives a named block of columns, with a row for each image, and measures it only once."""

    def ours(**options: Any) -> Floats:
        return SimilarityFeatures(tile, backend=backend, n_jobs=n_jobs, **options).transform(images)

    @cache
    def patterns(scale: int) -> Floats:
        return baselines.binary_patterns([baselines.shrunk(one, scale) for one in images])

    @cache
    def cooccurrence(scale: int) -> Floats:
        return baselines.cooccurrence([baselines.shrunk(one, scale) for one in images], n_jobs)

    makers: dict[str, Callable[[], Floats]] = {
        **{name: partial(ours, **vars(features)) for name, features in OURS.items()},
        "extended, invariant": partial(ours, extended=True, invariant=True),
        "C_ij": lambda: ours() ** ROOT,
        "LBP": lambda: patterns(1),
        "LBP, scales": lambda: np.hstack([patterns(s) for s in SCALES]),
        "co-occurrence": lambda: cooccurrence(1),
        "co-occurrence, scales": lambda: np.hstack([cooccurrence(s) for s in SCALES]),
        "averaged": lambda: cooccurrence(1).mean(axis=2),
        "averaged, scales": lambda: np.hstack([cooccurrence(s).mean(axis=2) for s in SCALES]),
    }
    return cache(lambda name: makers[name]().reshape(len(images), -1))
