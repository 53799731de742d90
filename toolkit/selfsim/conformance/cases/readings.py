"""Cases that are made to pin the numbered readings. Another reading gives another answer."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim.conformance.cases.patterns import pattern
from selfsim.conformance.cases.shapes import blob
from selfsim.conformance.twins import reference
from selfsim_spec.conformance.messages import NO_BOUND, Array, Image, Mask
from selfsim_spec.shapes import METHODS

Pin: TypeAlias = tuple[str, tuple[int, ...], str, dict[str, Any]]
"""A name, the readings, the operation, and the fields that differ from their defaults."""


def _image(pixels: ArrayLike, pixel_type: str = "uint8") -> Image:
    return Image.of(np.array(pixels, pixel_type))


def _floats(rows: ArrayLike) -> Array:
    return Array.of(np.array(rows, float))


def _drawn(*rows: str) -> Mask:
    return Mask.of(np.array([[mark == "#" for mark in row] for row in rows]))


def _pairs() -> Iterator[Pin]:
    yield "by-hand", (), "norm", {"block": _floats([[1, -2], [3, -6]])}
    R = _image([[0, 2], [4, 10]])
    by_hand = {"range": R, "domain": _image([[0, 0], [1, 1]])}
    yield "by-hand", (1,), "fit", by_hand
    yield "by-hand", (1,), "err", by_hand
    for error in ("rms", "lad"):
        yield error, (1,), "err", {"range": R, "domain": _image([[0, 1], [2, 3]]), "error": error}
    boxes = np.array([[1, 2, 3, 0], [3, 4, 0, 7], [9, 1, 2, 2], [0, 0, 3, 3]])
    for name, domain in {
        "flat-domain": _image([[7, 7], [7, 7]]),
        "flat-when-shrunk": _image(boxes),
        "flat-but-for-rounding": _image(boxes / 10 + 0.3, "float64"),
        "decimals-that-are-not-flat": _image([[0.1, 0.2], [0.4, 0.3]], "float64"),
    }.items():
        for operation in ("fit", "err"):
            yield (
                name,
                (2, 23),
                operation,
                {"range": _image(R.values, domain.type), "domain": domain},
            )
    faint = {name: _image(block.values / 1e9, "float64") for name, block in by_hand.items()}
    yield "faint-but-not-flat", (2,), "fit", faint
    yield "flat-block", (6,), "statistics", {"image": _image(np.eye(4) * 9), "side": 2}


def _searches() -> Iterator[Pin]:
    noise, ties = (_image(pattern(name, (8, 8), 1)) for name in ("noise", "ties"))
    level = {"image": noise, "i": 2, "j": 1}
    some = {"bounds": (30, 20, 1), "stage": 4}
    pools: dict[str, tuple[tuple[int, ...], dict[str, Any]]] = {
        "whole-image-as-domain": ((3,), level | {"j": 0}),
        "raster-list-thinned": ((5,), level | {"variant": "pfams", "stage": 3}),
        "thinned-then-classified": ((6,), level | {"variant": "pfamsc", **some}),
        "classified-then-thinned": ((6,), level | {"variant": "pfacms", **some}),
        "means-tie-with-the-bound": (
            (6,),
            {"image": ties, "i": 2, "j": 2, "variant": "pfaic", "bounds": (1.25, *[NO_BOUND] * 2)},
        ),
        "no-overlap": ((7,), level | {"j": 2}),
        "overlap-dropped-last": ((7,), level | {"j": 2, "variant": "pfams", "stage": 3}),
        "no-domain-left": ((8,), level | {"variant": "pfaic", "bounds": (0, 0, 0)}),
    }
    for name, (readings, inputs) in pools.items():
        yield name, readings, "pool", inputs | {"k": 6}
    searches = pools | {
        "first-acceptable": ((4,), level | {"acceptable_error": 25}),
        "errors-tie-with-aerr": ((4,), level | {"image": ties, "j": 2, "acceptable_error": 1.25}),
        "invariant": ((9,), level | {"invariant": True, "acceptable_error": 0.25}),
        "invariant-and-flat": ((9,), level | {"image": _image(np.ones((8, 8))), "invariant": True}),
        "first-of-equal-errors": (
            (20, 21),
            level | {"image": _image(np.tile(noise.values[:3, :3], (3, 3))[:8, :8])},
        ),
        "whole-floats": ((22,), level | {"image": _image(ties.values + 200, "float32")}),
        "exact-but-for-rounding": (
            (22,),
            level | {"image": _image(ties.values / 7, "float32"), "j": 2},
        ),
    }
    for name, value, pixel_type in ("near", -9999, "float32"), ("far", -1e12, "float64"):
        image = _image(
            np.where(np.arange(64).reshape(8, 8), noise.values / 1000, value), pixel_type
        )
        searches[f"{name}-no-data-pixel"] = (2, 20, 22), level | {"image": image}
    for name, (readings, inputs) in searches.items():
        for operation in ("winners", "range_errors", "feature"):
            yield name, readings, operation, inputs
    large = _image(pattern("smooth", (32, 32), 2) // 2 + pattern("noise", (32, 32)) // 2)
    for i, j in (1, 1), (2, 0), (3, 2), (4, 4):
        yield f"side-32-level-{i}-{j}", (), "feature", {"image": large, "i": i, "j": j}
    yield "order", (3,), "features", {"image": large, "min_level": 2, "max_level": 4}
    yield "shares", (10,), "acceptance", level | {"bounds": (30, 20, 1)}


def _systems() -> Iterator[Pin]:
    corners = (0, 0), (0.5, 0), (0.25, 0.5)
    triangle = {"maps": _floats([[0.5, 0, 0, 0.5, *corner] for corner in corners])}
    yield "triangle", (32, 34), "attractor", triangle | {"tolerance": 0.1}
    yield "triangle", (33,), "chaos_game", triangle | {"weights": None, "count": 16, "seed": 0}
    sets = _floats([[0, 0]]), _floats([[0, 1], [3, 4]])
    yield "further-direction", (), "hausdorff", {"first": sets[0], "second": sets[1]}


def _codes() -> Iterator[Pin]:
    rows, columns = np.indices((24, 24))
    for name, readings, pixels in [
        ("first-of-equal-candidates", (11,), np.where(rows + 2 * columns > 40, 9, 0)),
        ("ties-despite-rounding", (11, 30), (rows * 7 + columns * 3) % 5 * 11),
        ("contrast-clamped", (12,), pattern("noise", (24, 24)) // np.where(rows < 8, 1, 8)),
    ]:
        yield name, readings, "encode", {"image": _image(pixels)}
    with_hole = np.where(rows + columns, pattern("noise", (24, 24)) / 1000, -1e12)
    yield "no-data-pixel", (30,), "encode", {"image": _image(with_hole, "float64")}
    yield "padded", (11,), "encode", {"image": _image(pattern("noise", (13, 18))), "padding": True}
    code = {
        "domain_rows": [0] * 6,
        "domain_columns": [8, 3, 0, 0, 8, 5],
        "mappings": [0, 1, 2, 3, 1, 0],
        "contrast": [0.5, -0.75, 0, 0.9, 0.25, -0.5],
        "brightness": [20, 150, 60, 5, 90, 120],
    }
    coded = {"canvas": (16, 24), "code": code}
    scaled = coded | {"low": 10, "span": 200}
    yield "attractor", (13,), "fixed_point", coded | {"tolerance": 0.001}
    yield "grey-scaled", (31,), "coefficients", scaled
    yield "euclidean", (13,), "code_distance", scaled | {"other": code | {"mappings": [0] * 6}}
    yield "direction", (14,), "graph", coded


def _shapes() -> Iterator[Pin]:
    boot = _drawn("##....", "##....", "###...", "######")
    ring = np.pad(_drawn("###", "#.#", "###").values, 1)
    yield "light-ring", (17,), "binarise", {"image": _image(ring * 200)}
    yield "dark-ring", (17,), "binarise", {"image": _image(~ring * 200)}
    tones = np.pad(np.repeat([[220] * 9 + [40] * 9], 9, axis=0), 1)
    yield "faint-tone", (40,), "binarise", {"image": _image(tones)}
    parts = _drawn(*["##########..#"] * 2, *["##########..."] * 2, *["####.#####..#"] * 3)
    yield "speck-and-part", (17, 41), "remove_specks", {"mask": parts}
    yield "square", (16, 42), "orientations", {"mask": _drawn("##", "##")}
    disc = np.hypot(*np.indices((15, 15)) - 7) < 7.4
    yield "disc", (16, 42), "orientations", {"mask": Mask.of(disc)}
    yield "boot", (42,), "orientations", {"mask": boot}
    stripes = _drawn(*["#.##..#....#.###"] * 2)
    turn = reference.orientations(stripes.values)[0]
    yield "half-covered", (15,), "normalise", {"mask": stripes, "orientation": turn, "size": (8, 8)}
    pair = {"query": boot, "stored": Mask.of(blob(np.random.default_rng(3), (12, 14), 3))}
    for method in METHODS:
        readings = {"neil-curtis": (18,), "coefficients": (18,), "mmva": (18, 44)}.get(
            method, (15,)
        )
        yield method, readings, "shape_distance", pair | {"method": method}
    yield "mirrored", (), "shape_distance", pair | {"method": "combined", "mirror": True}
    yield "larger-canvas", (43,), "shape_distance", pair | {"shape_division": 7}
    line = np.array([0, 1, 9, 2, 3, 4, 5, 20])
    ranking = {"distances": _floats(abs(line - line[:, None])), "classes": [0, 0, 0, 1, 1, 1, 2, 2]}
    yield "not-complements", (19,), "scores", ranking
    tied = {"distances": _floats(1 - np.eye(5)), "classes": [0, 0, 1, 0, 2]}
    yield "earliest-of-equals", (45,), "scores", tied


def pins() -> list[Pin]:
    return [*_pairs(), *_searches(), *_systems(), *_codes(), *_shapes()]
