"""Cases at the sizes that people use, where sums overflow, buffers fill and short cuts show.

They are fixed, and their answers are stored, because the reference needs minutes for them.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.cases.patterns import photograph
from selfsim.conformance.cases.pifs import random_code
from selfsim.conformance.cases.readings import Pin
from selfsim.conformance.cases.shapes import silhouette_of
from selfsim.conformance.twins import reference
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Array, Declaration, Image, Mask
from selfsim_spec.shapes import METHODS, PAPER_DIVISIONS
from selfsim_spec.similarity import CLASSIFYING, SHIFTING, VARIANTS, SimilarityParameters


def _planted(side: int) -> NDArray[np.uint8]:
    """Noise, in which a few ranges have one good domain each, at the very end of the list."""
    random = np.random.default_rng(side)
    image = random.integers(0, 256, (side, side))
    faint = image[19:27, -8:] = image[19:27, -8:] % 2 + 90
    for top, left, size in (16, 0, 16), (0, 0, 8), (8, 8, 4):  # larger copies are less exact
        grain = random.integers(0, size // 2 - 1, (size, size))
        image[top : top + size, left : left + size] = np.abs(image[-size:, -size:] - grain)
    image[8:16, :8] = image[-16:, -16:].reshape(8, 2, 8, 2).mean(axis=(1, 3)).round()
    image[:8, 8:16] = 255 - image[-8:, 21:29]  # in the last row, with a = -1
    image[:8, 16:24] = 255 * (faint - 90)  # in the last column, with a = 255
    return image.astype(np.uint8)


def _outliers() -> NDArray[np.uint8]:
    """A grainy ramp. Three ranges have a copy with one wild pixel, which fits them best by the
    mean absolute error, and nearly worst by the squared error or the correlation."""
    rows, columns = np.indices((64, 64))
    image = 30 + 3 * (rows + columns) // 2 + np.random.default_rng(1).integers(-3, 4, (64, 64))
    for left in 0, 16, 32:
        image[45:61, left + 7 : left + 23] = image[:16, left : left + 16] + 78
        image[53, left + 14] -= 56
    return np.asarray(image, np.uint8)


@cache
def images() -> dict[str, Image]:
    """The squares of the similarity cases, by name."""
    photo, large = (photograph((side, side), 1) for side in (64, 128))
    other = photograph((64, 64), 2)
    pixels = {
        "photo-64": (255 * photo).astype(np.uint8),
        "bright-64": np.minimum(255, 190 + 80 * other).astype(np.uint8),
        "dark-64": np.maximum(0, 24 * photo.T - 5).astype(np.uint8),
        "planted-64": _planted(64),
        "outliers-64": _outliers(),
        "16-bit-64": (65535 * other).astype(np.uint16),
        "bright-16-bit-64": (62000 + 3000 * photo).astype(np.uint16),
        "signed-64": (4000 * other - 1024).astype(np.int16),
        "float32-64": (np.floor(256 * other) / 256).astype(np.float32),
        "float64-64": np.floor(1000 * photo) / 1000,
        "photo-128": (255 * large).astype(np.uint8),
        "planted-128": _planted(128),
        "16-bit-128": (65280 - 256 * np.floor(200 * large)).astype(np.uint16),
        "bright-256": np.minimum(255, 235 + 24 * photograph((256, 256), 3)).astype(np.uint8),
    }
    return {name: Image.of(each) for name, each in pixels.items()}


TABLED = "photo-64", "bright-64", "dark-64", "planted-64", "outliers-64", "16-bit-64", "photo-128"
"""The images with a vector for all their features. `export` writes them as files."""

_LEVELS = {
    "bright-64": [(1, 0), (5, 0), (4, 1), (1, 1)],
    "dark-64": [(2, 1), (4, 3)],
    "planted-64": [(2, 2), (3, 3), (3, 2), (4, 4)],
    "outliers-64": [(2, 2)],
    "16-bit-64": [(1, 0), (5, 0), (2, 1), (3, 3)],
    "bright-16-bit-64": [(1, 0), (3, 2)],
    "signed-64": [(4, 0), (2, 1)],
    "float32-64": [(2, 1)],
    "float64-64": [(2, 1)],
    "photo-128": [(1, 0), (6, 0), (1, 1), (5, 1)],
    "planted-128": [(4, 4)],
    "16-bit-128": [(1, 0), (6, 0)],
    "bright-256": [(1, 0), (5, 0)],
}


def _options(variant: str, stage: int, scale: int = 1) -> dict[str, Any]:
    bounds = (30.0 * scale, 12.0 * scale, 1.0) if variant in CLASSIFYING else None
    return {"variant": variant, "stage": stage if variant in SHIFTING else None, "bounds": bounds}


def _searches() -> Iterator[tuple[str, str, int, int, dict[str, Any]]]:
    """A name for the options, the image, the level and the options."""
    for name, levels in _LEVELS.items():
        yield from (("", name, i, j, {}) for i, j in levels)
    for variant in VARIANTS[1:]:
        yield variant, "photo-64", 2, 1, _options(variant, 4)
        yield variant, "photo-64", 3, 3, _options(variant, 1)
        yield variant, "16-bit-64", 3, 2, _options(variant, 2, scale=257)
    yield "aerr", "photo-64", 3, 2, {"acceptable_error": 5.0}
    yield "aerr", "planted-64", 3, 3, {"acceptable_error": 5.0}
    yield "rms", "outliers-64", 2, 2, {"error": "rms"}
    yield "lad", "photo-64", 3, 0, {"error": "lad"}
    yield "invariant", "bright-64", 2, 1, {"invariant": True}


_EVERY_STEP = {
    *[("bright-64", 5, 0), ("planted-64", 3, 3), ("outliers-64", 2, 2), ("16-bit-64", 2, 1)],
    *[("photo-64", 3, 3), ("photo-64", 3, 2), ("planted-128", 4, 4), ("photo-128", 1, 0)],
}
"""The searches that also check the steps below C_ij."""


def _similarity() -> Iterator[Pin]:
    for i, j in SimilarityParameters().levels(64):
        yield f"photo-64-{i}-{j}", (), "feature", {"image": images()["photo-64"], "i": i, "j": j}
    for kind, image, i, j, options in _searches():
        name, inputs = f"{image}-{i}-{j}-{kind}".rstrip("-"), {"image": images()[image], **options}
        steps = ["winners", "range_errors"] * ((image, i, j) in _EVERY_STEP)
        yield from ((name, (), step, inputs | {"i": i, "j": j}) for step in [*steps, "feature"])
        if (image, i, j) in _EVERY_STEP and kind in ("", *VARIANTS):
            yield name, (), "pool", inputs | {"i": i, "j": j, "k": 4**i - 2}
    for name in TABLED:
        deepest = images()[name].shape[0].bit_length() - 2
        yield name, (), "features", {"image": images()[name], "min_level": 1, "max_level": deepest}
    first_levels = {"image": images()["photo-64"], "min_level": 1, "max_level": 2}
    for variant in VARIANTS[1:]:
        yield f"photo-64-{variant}", (), "features", first_levels | _options(variant, 2)
    yield (
        "photo-128-1",
        (),
        "features",
        first_levels | {"image": images()["photo-128"], "max_level": 1},
    )
    trial = {"image": images()["photo-64"], "i": 2, "j": 2, "bounds": (30, 12, 1)}
    yield "photo-64", (), "acceptance", trial
    yield "large", (), "norm", {"block": Array.of(images()["signed-64"].values / 4)}
    for name, side in ("bright-64", 32), ("16-bit-64", 64), ("photo-128", 128):
        yield name, (), "statistics", {"image": images()[name], "side": side}
    for name, side in ("bright-64", 2), ("bright-64", 32), ("photo-128", 64), ("16-bit-64", 32):
        pair = {"range": Image.of(images()[name].values[-side:, :side]), "domain": images()[name]}
        yield from ((f"{name}-{side}", (), step, pair) for step in ("fit", "err"))


def _systems() -> Iterator[Pin]:
    random = np.random.default_rng(0)
    for name, counts, far in [
        ("far-in-the-middle", (300, 200), (0, 157)),
        ("far-and-last-of-second", (700, 1100), (1, -1)),
        ("far-and-last-of-first", (5001, 1500), (0, -1)),
    ]:
        sets = [random.integers(0, 1000, (count, 2)) + 70_000.0 for count in counts]
        sets[far[0]][far[1]] = 70_500, 71_090
        yield (
            name,
            (),
            "hausdorff",
            dict(zip(("first", "second"), map(Array.of, sets), strict=True)),
        )
    maps = Array.of(random.integers(-6, 7, (300, 6)) / 16)
    yield "300-maps", (), "contractivity", {"maps": maps}
    yield (
        "300-maps",
        (),
        "chaos_game",
        {"maps": maps, "weights": None, "count": 300, "seed": 2**31 - 1},
    )
    few = {"maps": Array.of(maps.values[:3])}
    yield "1100-points", (), "chaos_game", few | {"weights": None, "count": 1100, "seed": 7}
    yield "1100-points", (), "hutchinson", few | {"points": Array.of(sets[1][:1100] - 70_000)}
    triangle = [[0.5, 0, 0, 0.5, *corner] for corner in [(0, 0), (0.5, 0), (0.25, 0.5)]]
    yield "fine", (), "attractor", {"maps": Array.of(np.array(triangle)), "tolerance": 0.03}


def _codes() -> Iterator[Pin]:
    for name in "photo-64", "bright-64", "dark-64", "planted-64", "16-bit-64", "planted-128":
        yield name, (), "encode", {"image": images()[name]}
    photo = images()["photo-128"]
    others: dict[str, dict[str, Any]] = {
        "wide": {"image": Image.of(np.hstack(np.split(photo.values[:48], 3)))},
        "divided": {"image": photo, "division_rows": 4, "division_columns": 4},
        "large-ranges": {"image": images()["bright-64"], "range_size": 16},
        "small-ranges": {"image": Image.of(photo.values[:40, :40]), "range_size": 4},
        "eight-mappings": {"image": images()["planted-64"], "isometries": 8},
        "step": {"image": photo, "domain_step": 4},
        "padded": {"image": Image.of(photo.values[:50, :67]), "padding": True},
    }
    for name, inputs in others.items():
        yield name, (), "encode", inputs
    choose, layout = Chooser.seeded("large", Declaration(operations=[])), vars(requests.Divided())
    wide, square = (
        {"canvas": canvas, "code": random_code(choose, canvas, layout)}
        for canvas in [(16, 272), (136, 264)]
    )
    yield "wide", (), "apply", wide | {"pixels": Array.of(np.resize(photo.values / 1, (16, 272)))}
    yield "wide", (), "fixed_point", wide | {"tolerance": 0.001}
    yield "561-ranges", (), "graph", square
    scaled = square | {"low": 0, "span": 255}
    yield "561-ranges", (), "coefficients", scaled
    yield (
        "561-ranges",
        (),
        "code_distance",
        scaled | {"other": random_code(choose, (136, 264), layout)},
    )


def _shapes() -> Iterator[Pin]:
    random = np.random.default_rng(0)
    full, first, second = (
        silhouette_of(shape, seed)
        for seed, shape in enumerate([(300, 420), (150, 130), (110, 170)])
    )
    grey = np.where(full, 215, 30) + np.indices(full.shape).sum(axis=0) // 24
    yield "full-size", (), "binarise", {"image": Image.of(grey.astype(np.uint8))}
    speckled = full ^ (random.random(full.shape) < 0.01)
    speckled[:20, :20] = speckled[-30:, -30:] = True  # a speck for this shape, and a part
    yield "full-size", (), "remove_specks", {"mask": Mask.of(speckled)}
    for name, mask in ("full-size", full), ("tall", first):
        yield name, (), "orientations", {"mask": Mask.of(mask)}
        turn = {"orientation": reference.orientations(mask)[0], "size": (128, 128)}
        yield name, (), "normalise", {"mask": Mask.of(mask), **turn}
    normalised = Mask.of(silhouette_of((128, 128), 3))
    pair = {"query": Mask.of(first), "stored": Mask.of(second)}
    for division in PAPER_DIVISIONS:
        divided = {"shape_division": division}
        yield f"division-{division}", (), "encode_shape", {"mask": normalised, **divided}
        yield f"division-{division}", (), "shape_distance", pair | divided
    for method in METHODS[1:]:
        yield f"{method}-large", (), "shape_distance", pair | {"method": method}
    yield "full-size", (), "shape_distance", pair | {"query": Mask.of(full)}
    graphs = np.indices((256, 256)) % 7 < 4
    yield (
        "256-ranges",
        (),
        "graph_distance",
        {"first": Mask.of(graphs[0]), "second": Mask.of(~graphs[1])},
    )
    classes = np.arange(140) // 20
    places = classes * 9 + random.integers(0, 30, 140)
    distances = Array.of(np.abs(places - places[:, None]) / 1)
    yield "classes-of-20", (), "scores", {"distances": distances, "classes": classes.tolist()}


def pins() -> list[Pin]:
    return [*_similarity(), *_systems(), *_codes(), *_shapes()]
