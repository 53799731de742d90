"""The texture experiment of Janaszewski and Kącki (section 6, Tables 2 and 3)."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from selfsim.backends import Backend
from selfsim.classical import FisherSelector
from selfsim.classical.selection import DISTANCES, Distance
from selfsim.experiments import timing
from selfsim.experiments.report import Report, TwoPlaces
from selfsim.experiments.testing_sets import (
    TESTING_SETS,
    calibrations,
    feature_names,
    testing_sets,
)
from selfsim.experiments.tiles import evenly, labelled_classes, read_tiles
from selfsim.experiments.validation import CLASSIFIERS, Design, Outcome, validate
from selfsim.files import Channel
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.pictures.confusion import Confusion
from selfsim_spec.checks import flag, one_of, whole_number

PAPER_TILES = 16
ENOUGH_TILES = 1000
"""Tiles of one image are alike, so in a large folder more of them add time and little else."""

PAPER = {
    "MT": (100, 83),
    "PFT": (97, 60),
    "MST": (97, 57),
    "CT": (94, 52),
    "MSCT": (100, 60),
    "CMST": (93, 60),
    "PF&MT": (100, 90),
    "MS&MT": (100, 90),
    "C&MT": (97, 83),
    "MSC&MT": (100, 80),
    "CMS&MT": (100, 87),
}
"""Tables 2 and 3: per cent of the foam and of the angiosarcoma that each testing set recognised."""


def reproduce_textures(
    folder: StrPath,
    *,
    tile: int = 64,
    tiles_per_image: int | None = None,
    features: int = 2,
    distance: Distance = "euclidean",
    keep: float = 0.9,
    shuffle_labels: bool = False,
    seed: int = 0,
    channel: Channel = None,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Report:
    """Validate the paper's eleven testing sets on a labelled folder, and time the variants.

    Args:
        tile, tiles_per_image: The side of a sample, and the most that are cut from one image.
            None is up to 16, or as many as keep the whole within 1000 tiles, and at least one.
        features, distance: How many features `FisherSelector` keeps, and by which distance.
        keep: The share of ranges that keep their best domain under mMax, dMax and bMax.
        shuffle_labels: Permute the images' labels first. Every honest figure should fall to chance.
        seed: Of the folds, and of that permutation.
    """
    seed = whole_number("seed", seed, 0)
    paths, labels = labelled_classes(folder)
    if tiles_per_image is None:
        tiles_per_image = min(PAPER_TILES, max(1, ENOUGH_TILES // len(paths)))
    most = whole_number("tiles_per_image", tiles_per_image, 1)
    by_image = read_tiles(paths, tile, most, channel, n_jobs)
    tiles = [one for some in by_image for one in some]
    size = whole_number("features", features, 1, len(feature_names("PFT", len(tiles[0]))))
    selector = FisherSelector(size, distance=one_of("distance", distance, DISTANCES))

    names, classes = np.unique(labels, return_inverse=True)
    if flag("shuffle_labels", shuffle_labels):
        classes = np.random.default_rng([seed, 1]).permutation(classes)
    design = Design.of(classes, np.repeat(range(len(paths)), list(map(len, by_image))), seed)
    learnt = calibrations(tiles, design, keep, backend, n_jobs)
    halves = testing_sets(tiles, learnt, backend, n_jobs)
    times = timing.time_variants(evenly(tiles, timing.IMAGES), keep, backend)
    sets = {
        name: [halves[fold % 2][name] for fold in range(design.fold_count)] for name in TESTING_SETS
    }
    outcomes = validate(sets, design, selector, n_jobs)

    tables = {
        "accuracy": _accuracy(outcomes, design),
        "selection": _selection(outcomes, len(tiles[0])),
        **times.tables,
    }
    splits = (
        "leaving one image out" if design.fold_count == len(paths) else "in ten folds of images"
    )
    notes = [
        f"{len(tiles)} tiles of {tile} px from {len(paths)} images in {len(names)} classes"
        f"{' with SHUFFLED labels' if shuffle_labels else ''}, validated {splits} (seed {seed}). "
        f"Each set keeps {size} feature(s) by the {distance} Fisher coefficient. "
        f"The largest class has {np.bincount(design.truth).max() / len(tiles):.1%} of the tiles.",
        "'honest' chooses bounds, features, scaling and the classifier without the test images; "
        "'s.e.' is its standard error over images. 'optimistic' picks the best classifier after "
        "testing, as the paper does. 'foam' and 'sarcoma' are the paper's Tables 2 and 3, on its "
        "own images.",
        "M is the classical features; PF, MS, C, MSC and CMS are PFA, PFAMS, PFAIC, PFAMSC and "
        "PFACMS. NM is nearest mode, and NFS the neuro-fuzzy system.",
        *times.notes,
    ]
    confusions = {
        name.replace("&", "-"): Confusion.of(
            f"{name}: {np.mean(found.honest == design.truth):.1%} of tiles recognised (honest)",
            names[design.truth],
            names[found.honest],
        )
        for name, found in outcomes.items()
    }
    rows = [[name, *_scores(found, design).values()] for name, found in outcomes.items()]
    each = Table("Tiles recognised by each classifier (%)", ["set", *CLASSIFIERS], rows)
    return Report(tables, notes, confusions, {"classifiers": each})


def _accuracy(outcomes: Mapping[str, Outcome], design: Design) -> Table:
    rows = []
    for name, found in outcomes.items():
        hits = 100.0 * (found.honest == design.truth)
        by_image = np.bincount(design.images, hits - hits.mean())  # an image's tiles err together
        error = by_image.std(ddof=1) * np.sqrt(len(by_image)) / len(hits)
        scores = _scores(found, design)
        best = max(scores, key=scores.__getitem__)
        chosen = Counter(found.choices).most_common(1)[0][0]
        honest = TwoPlaces(hits.mean()), TwoPlaces(error), chosen
        rows.append([name, *honest, scores[best], best, *PAPER.get(name, (None, None))])
    columns = "set", "honest", "s.e.", "most chosen", "optimistic", "best", "foam", "sarcoma"
    return Table("Tiles recognised (%)", columns, rows)


def _scores(found: Outcome, design: Design) -> dict[str, float]:
    shares = (100.0 * (found.predictions == design.truth)).mean(axis=1)
    return dict(zip(CLASSIFIERS, map(TwoPlaces, shares), strict=True))


def _selection(outcomes: Mapping[str, Outcome], side: int) -> Table:
    rows = []
    for name, found in outcomes.items():
        names = feature_names(name, side)
        columns, folds = Counter(found.selections).most_common(1)[0]
        with_similarity = sum(
            any(names[column].startswith("C_") for column in kept) for kept in found.selections
        )
        rows.append([name, with_similarity, folds, ", ".join(names[column] for column in columns)])
    heads = "set", "folds with C_ij", "folds with these", "features most often selected"
    return Table("Selected features", heads, rows)
