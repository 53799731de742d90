"""The timing of the five variants by stage (Janaszewski and Kącki, section 7)."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from selfsim.backends import Backend
from selfsim.experiments.report import Report, TwoPlaces
from selfsim.experiments.tiles import evenly, read_tiles
from selfsim.files import Channel, find_images
from selfsim.files.raster import Pixels
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.similarity import choose_bounds, similarity_features, similarity_stages
from selfsim_runtime.progress import track
from selfsim_spec.checks import whole_number
from selfsim_spec.similarity import CLASSIFYING, SHIFTING, STRIDES, VARIANTS

IMAGES = 4
MAX_LEVEL = 5
ROUNDS, PATIENCE = 5, 5.0
"""Each time is the least of so many rounds, or of those that start within so many seconds."""

PAPER_SPEED_UPS: dict[tuple[str, int | str | None], str] = {
    ("pfams", 1): "20",
    ("pfams", 5): "2",
    ("pfaic", None): "2 to 3",
    ("pfamsc", 1): "40",
    ("pfamsc", 5): "1.5",
    ("pfacms", 1): "12",
    ("pfacms", 5): "1.5",
}


def reproduce_timing(
    folder: StrPath,
    *,
    tile: int = 64,
    images: int = IMAGES,
    keep: float = 0.9,
    channel: Channel = None,
    backend: Backend = "optimized",
) -> Report:
    """Time every variant and stage on one thread, on a tile from each of a few images."""
    paths = evenly(list(find_images(folder)), whole_number("images", images, 1))
    return time_variants([one for (one,) in read_tiles(paths, tile, 1, channel, 1)], keep, backend)


def time_variants(tiles: Sequence[Pixels], keep: float, backend: Backend) -> Report:
    side = len(tiles[0])
    deepest = min(MAX_LEVEL, side.bit_length() - 2)
    shared: dict[str, Any] = {"max_level": deepest, "backend": backend, "n_jobs": 1}
    chosen = choose_bounds(tiles, keep=keep, **shared)
    runs: dict[tuple[str, int | str | None], Callable[[Pixels], object]] = {}
    for variant in VARIANTS:
        bounds = chosen.bounds if variant in CLASSIFYING else None
        run = partial(similarity_features, variant=variant, bounds=bounds, **shared)
        if variant in SHIFTING:
            runs |= {(variant, stage): partial(run, stage=stage) for stage in STRIDES}
            runs[variant, "all"] = partial(similarity_stages, **run.keywords)
        else:
            runs[variant, None] = run

    for warm_up in runs.values():  # compiling and loading are not timed
        warm_up(tiles[0])
    seconds = dict.fromkeys(runs, float("inf"))
    began = time.perf_counter()
    for _ in range(ROUNDS):
        for setting, timed in track(runs.items(), "Timing", len(runs)):
            start = time.perf_counter()
            for tile in tiles:
                timed(tile)
            seconds[setting] = min(seconds[setting], (time.perf_counter() - start) / len(tiles))
        if time.perf_counter() - began > PATIENCE:
            break

    rows = []
    for (name, stage), took in seconds.items():
        figures = TwoPlaces(1000 * took), TwoPlaces(seconds["pfa", None] / took)
        rows.append([name.upper(), stage, *figures, PAPER_SPEED_UPS.get((name, stage))])
    title = f"Time per {side}×{side} tile, {backend} twin, one thread"
    table = Table(title, ["variant", "stage", "ms", "speed-up", "paper"], rows)
    note = (
        f"Times are means over {len(tiles)} tile(s) with Nmin = 1, Nmax = {deepest} and AErr = 0, "
        "and speed-ups are over PFA. Each stage starts afresh; 'all' is the five in one call. "
        f"The timed bounds accept {chosen.domains_accepted:.0%} of the domains, and "
        f"{chosen.ranges_kept:.0%} of the ranges keep their best."
    )
    return Report({"timing": table}, [note])
