"""How well the extended texture features classify, and what each group of them adds."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from selfsim.backends import Backend
from selfsim.classical import ClassicalFeatures
from selfsim.experiments.report import Report, TwoPlaces
from selfsim.experiments.tiles import labelled_classes, read_tiles
from selfsim.files import Channel
from selfsim.files.raster import Pixels
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.terminal import progress
from selfsim.textures import SimilarityFeatures
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import flag, whole_number
from selfsim_spec.extended import ROOT, columns
from selfsim_spec.similarity import SimilarityParameters

GROUPS = "contrast", "brightness", "error", "sign", "direction", "neighbourhood"
FOLDS = 9
SHUFFLES = 5

CENTRE, CORNERS = [(1, 1)], [(0, 0), (0, 2), (2, 0), (2, 2)]
"""Where a tile lies, in halves of the room that the image leaves down and across."""

CLASSICAL = ("LBP", "co-occurrence")
COMPARED: dict[str, tuple[str, ...]] = {
    "C_ij": ("C_ij",),
    "LBP": ("LBP",),
    "co-occurrence": ("co-occurrence",),
    "LBP + co-occurrence": CLASSICAL,
    "extended": GROUPS,
    "extended, invariant": ("invariant",),
    "extended + LBP + co-occurrence": GROUPS + CLASSICAL,
}
ABLATED: dict[str, tuple[str, ...]] = {
    "all groups": GROUPS,
    **{f"without {out}": tuple(group for group in GROUPS if group != out) for out in GROUPS},
    **{f"only {group}": (group,) for group in GROUPS},
}


def reproduce_extended(
    folder: StrPath,
    *,
    tile: int = 64,
    corners: bool = False,
    seed: int = 0,
    channel: Channel = None,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Report:
    """Classify one tile of each image by the extended features and by baselines, and ablate.

    Args:
        corners: Validate the tiles of each corner in turn and average, in place of the centre's.
        seed: Of the first shuffle of the folds. The others take the next seeds.
    """
    seed = whole_number("seed", seed, 0, 2**31)
    places = CORNERS if flag("corners", corners) else CENTRE
    paths, labels = labelled_classes(folder)
    sizes = Counter(labels)
    folds = min(FOLDS, *sizes.values())
    by_image = read_tiles(paths, tile, len(places), channel, n_jobs, partial(_cut, places))
    measured = [_blocks(tiles, backend, n_jobs) for tiles in zip(*by_image, strict=True)]

    def row(names: Sequence[str]) -> list[object]:
        tables = [np.hstack([blocks[name] for name in names]) for blocks in measured]
        scores = [
            np.mean([_accuracy(table, labels, folds, shuffle) for table in tables])
            for shuffle in range(seed, seed + SHUFFLES)
        ]
        return [tables[0].shape[1], TwoPlaces(scores[0]), TwoPlaces(np.mean(scores))]

    sets = list(dict.fromkeys([*COMPARED.values(), *ABLATED.values()]))
    done = progress(stream_threads(row, sets, n_jobs), "Validating", len(sets))
    rows = dict(zip(sets, done, strict=True))
    heads = "features", "columns", f"seed {seed}", f"{SHUFFLES} seeds"
    tables = {
        name: Table(title, heads, [[label, *rows[names]] for label, names in listed.items()])
        for name, title, listed in [
            ("accuracy", "Tiles recognised (%)", COMPARED),
            ("ablation", "The same, by group of the extended features", ABLATED),
        ]
    }
    where = "in each corner, validated corner by corner" if corners else "at the centre"
    notes = [
        f"The {tile} px tile {where}, of {len(paths)} images in {len(sizes)} classes. "
        f"StandardScaler and SVC(C=100), in {folds} stratified, shuffled folds. "
        f"One tile is {100 / len(paths) / len(places):.2f}%.",
        "C_ij is taken to the fourth root. LBP is uniform patterns at radii 1, 2 and 3. "
        "Co-occurrence has 32 grey levels and distances 1, 3 and 5.",
    ]
    return Report(tables, notes)


def _cut(places: Sequence[tuple[int, int]], image: Pixels, side: int) -> list[Pixels]:
    down, across = (size - side for size in image.shape)
    return [image[down * r // 2 :, across * c // 2 :][:side, :side] for r, c in places]


def _blocks(tiles: Sequence[Pixels], backend: Backend, n_jobs: int | None) -> dict[str, Floats]:
    """Each named block of columns, with a row for each tile."""
    side = len(tiles[0])

    def ours(**options: Any) -> Floats:
        return SimilarityFeatures(side, backend=backend, n_jobs=n_jobs, **options).transform(tiles)

    values = ours(extended=True)
    groups = np.array([column.group for column in columns(SimilarityParameters(), side)])
    return {
        **{group: values[:, groups == group] for group in GROUPS},
        "invariant": ours(extended=True, invariant=True),
        "C_ij": ours() ** ROOT,
        "LBP": np.array([_binary_patterns(tile) for tile in tiles]),
        "co-occurrence": _cooccurrence(tiles, n_jobs),
    }


def _binary_patterns(tile: Pixels) -> Floats:
    """Histograms of rotation-invariant uniform patterns (Ojala, Pietikäinen & Mäenpää 2002)."""
    codes = {r: local_binary_pattern(tile, 8 * r, r, "uniform").astype(int) for r in (1, 2, 3)}
    counts = [np.bincount(each.ravel(), minlength=8 * r + 2) for r, each in codes.items()]
    return np.concatenate(counts) / tile.size


def _cooccurrence(tiles: Sequence[Pixels], n_jobs: int | None) -> Floats:
    """Eleven features in four directions at three distances. All tiles share 32 grey levels."""
    low, high = float(np.min(tiles)), float(np.max(tiles))
    grey_range = (low, high) if low < high else None
    classical = ClassicalFeatures(matrix_bits=5, grey_range=grey_range, n_jobs=n_jobs)
    wanted = [bool(re.search("_d[135]_", name)) for name in classical.get_feature_names_out()]
    return classical.transform(tiles)[:, wanted]


def _accuracy(table: Floats, labels: Sequence[str], folds: int, seed: int) -> float:
    model = make_pipeline(StandardScaler(), SVC(C=100))
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
    return 100 * float(cross_val_score(model, table, labels, cv=splits).mean())
