"""Measure the tables and the plot of docs/performance.md, and rewrite them.

    python -m tests.benchmarks.report [TABLE...]

Each time is the shortest of several runs on all cores, after a warm-up. The longest run once.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from skimage import data

import selfsim
from selfsim import ifs
from selfsim.conformance import benchmark
from selfsim.conformance.timing import Timing, conditions, repeated
from selfsim.pictures.scaling import scaling_figure
from selfsim.testing.strategies import pattern
from selfsim.textures import feature_map
from tests.benchmarks.c_baseline import c_features, c_tiles
from tests.benchmarks.test_ifs_speed import FERN, plain_chaos_game
from tests.benchmarks.test_pifs_speed import matrix_product_search

PAGE = Path(__file__).parents[2] / "docs/performance.md"
PLOT = PAGE.parent / "figures/scaling.png"
IMAGES = {
    "photograph": data.camera(),
    "texture": data.grass(),
    "noise": pattern("noise", (512, 512)),
}


def middle(side, kind="photograph"):
    start = (512 - side) // 2
    return IMAGES[kind][start : start + side, start : start + side]


def runs(call, *arguments, repeats=None, **options):
    time.sleep(0.05)  # the other side's threads stop spinning
    return repeated(partial(call, *arguments, **options), repeats)


def seconds(call, *arguments, **options):
    return min(runs(call, *arguments, **options))


def once(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def duration(time):
    unit, scale = ("s", 1) if time >= 1 else ("ms", 1e3) if time >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{time * scale:.3g}'):g} {unit}"


def ratio(slow, fast):
    return f"{slow / fast:.1f}×" if slow < 20 * fast else f"{float(f'{slow / fast:.2g}'):,.0f}×"


def tiles():
    yield "Tile", "selfsim", "C", "Gain", "On the texture", "On noise", "With `extended`"
    for tile in 4, 8, 16, 32, 64:
        plain, extended = (selfsim.SimilarityFeatures(tile, extended=e) for e in (False, True))
        ours = [seconds(plain.fit([image]).transform, [image]) for image in IMAGES.values()]
        c = seconds(c_tiles, middle(512), tile, repeats=2)  # its time is the same on any image
        more = seconds(extended.fit([middle(512)]).transform, [middle(512)])
        yield (
            f"{tile} px",
            duration(ours[0]),
            duration(c),
            *(ratio(c, t) for t in ours),
            duration(more),
        )


def features():
    yield "Side", "selfsim", "C", "Gain", "On the texture", "On noise"
    timings = []
    for side in 16, 32, 64, 128, 256:
        ours = [runs(selfsim.similarity_features, middle(side, kind)) for kind in IMAGES]
        c = runs(c_features, middle(side), repeats=1 if side > 128 else None)
        timings += [
            Timing("features", "photograph", side, *each)
            for each in [("optimized", ours[0]), ("C", c)]
        ]
        if side <= 64:
            slow = runs(selfsim.similarity_features, middle(side), backend="reference", repeats=1)
            timings.append(Timing("features", "photograph", side, "reference", slow))
        gains = (ratio(min(c), min(each)) for each in ours)
        yield f"{side} px", duration(min(ours[0])), duration(min(c)), *gains
    PLOT.unlink(missing_ok=True)
    scaling_figure(timings, conditions()["processor"]).save(PLOT)


def noisy_gradient(image):
    rows, columns = np.indices(image.shape)
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    return np.uint8(20 + 100 * (rows + columns) / len(image) + noise)


LOOSE, TIGHT = (40, 15, 1), (5, 3, 0.2)
CASES = {
    "PFA": (np.asarray, {}),
    "AErr = 5": (np.asarray, {"acceptable_error": 5}),
    "`rms`": (np.asarray, {"error": "rms"}),
    "`lad`": (np.asarray, {"error": "lad"}),
    "PFAMS, stage 1": (np.asarray, {"variant": "pfams", "stage": 1}),
    "PFAMS, stage 4": (np.asarray, {"variant": "pfams", "stage": 4}),
    "PFAIC, loose bounds": (np.asarray, {"variant": "pfaic", "bounds": LOOSE}),
    "PFAIC, tight bounds": (np.asarray, {"variant": "pfaic", "bounds": TIGHT}),
    "PFAMSC, stage 1, loose": (np.asarray, {"variant": "pfamsc", "stage": 1, "bounds": LOOSE}),
    "PFACMS, stage 1, loose": (np.asarray, {"variant": "pfacms", "stage": 1, "bounds": LOOSE}),
    "PFACMS, stage 4, tight": (np.asarray, {"variant": "pfacms", "stage": 4, "bounds": TIGHT}),
    "float32 pixels": (lambda x: np.float32(x / 255), {}),
    "Two grey levels": (lambda x: x > np.median(x), {}),
    "A periodic pattern": (lambda x: np.tile(x[:13, :13], (20, 20))[: len(x), : len(x)], {}),
    "A gradient with noise": (noisy_gradient, {}),
}


def options():
    yield "Case", "64 px", "256 px"
    plain = None
    selfsim.similarity_features(middle(128))  # large squares compile a kernel of their own
    for name, (change, given) in CASES.items():
        search = partial(selfsim.similarity_features, **given)
        times = seconds(search, change(middle(64))), once(search, change(middle(256)))
        plain = plain or times
        yield name, *(f"{duration(t)} ({t / p:.1f})" for t, p in zip(times, plain, strict=True))


def interfaces():
    yield "Job", "Time"
    image, model = middle(512), selfsim.SimilarityFeatures(64)
    yield "The estimator's row", duration(seconds(model.fit([image]).transform, [image]))
    feature_map(middle(128))  # maps compile a kernel of their own
    yield "`feature_map`, at its default step", duration(once(feature_map, image))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "image.npy"), image)
        command = [sys.executable, "-m", "selfsim", "features", path]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        yield "`selfsim features`", duration(seconds(run, repeats=2))
        first = once(run, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield "`selfsim features`, the first time", duration(first)


def others():
    yield "Operation", "Size", "selfsim", "Baseline", "Gain"

    def row(name, size, ours, theirs):
        return f"`{name}`", size, duration(ours), duration(theirs), ratio(theirs, ours)

    for side in 64, 128, 256:
        ours = seconds(selfsim.encode, middle(side), 8, 2, 8)
        yield row("encode", f"{side} px", ours, seconds(matrix_product_search, middle(side)))
    maps, shares = FERN.coefficients, np.cumsum([each.weight for each in FERN.maps])
    plain = seconds(plain_chaos_game, maps, shares, 10**6, 0)
    yield row("chaos_game", "1,000,000 points", seconds(ifs.chaos_game, FERN, 10**6), plain)
    a, b = (ifs.chaos_game(FERN, 10**5, seed=seed) for seed in (0, 1))
    trees = seconds(lambda: [KDTree(p).query(q) for p, q in ((a, b), (b, a))])
    yield row("hausdorff", "100,000 points", seconds(ifs.hausdorff, a, b), trees)


def reference():
    yield "Operation", "Size", "Reference", "Optimized", "Gain"
    for name, size in ("features", 64), ("encode", 64), ("chaos_game", 10**5), ("hausdorff", 4000):
        fast = benchmark(operations=name, sizes=size, backends="optimized").timings[0]
        slow = benchmark(operations=name, sizes=size, backends="reference", repeats=1).timings[0]
        times = min(slow.seconds), min(fast.seconds)
        yield f"`{name}`", f"{size:,} {fast.unit}", *map(duration, times), ratio(*times)


def main(names):
    for table in tiles, features, options, interfaces, others, reference:
        if table.__name__ in names or not names:
            columns, *rows = table()
            lines = "".join(
                f"| {' | '.join(row)} |\n" for row in [columns, ["---"] * len(columns), *rows]
            )
            print(lines)
            place = rf"(?s)(<!-- {table.__name__} -->\n\n).*?(\n<!-- end -->)"
            PAGE.write_text(re.sub(place, rf"\g<1>{lines}\2", PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
