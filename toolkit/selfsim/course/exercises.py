"""The cases of each lesson's exercise. Each adds one rule, and the reference gives its answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim import ifs, pifs, similarity
from selfsim.pictures.samples import sample_image
from selfsim_reference.pifs import dependence_matrix, encode_binary
from selfsim_reference.similarity.blocks import prepare_domains, range_block
from selfsim_reference.similarity.fitting import err
from selfsim_spec.arrays import Bools, Floats


def _difference(got: Floats, expected: Floats) -> str | None:
    wrong = ~np.isclose(got, expected, rtol=1e-6, atol=1e-6)
    if not wrong.any():
        return None
    if wrong.ndim == 0:
        return f"The result is off by {got - expected:+.6g}."
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{wrong.sum()} of {wrong.size} entries differ. "
        f"Entry {list(first)} is {got[first]:.6g}, and should be {expected[first]:.6g}."
    )


@dataclass(frozen=True)
class Question:
    """One call of a student's function."""

    inputs: dict[str, Any]
    expected: ArrayLike
    hint: str
    request: dict[str, Any] | None = None
    """The same question in the conformance protocol, by which the oracle names misreadings."""
    judge: Callable[[Floats, Floats], str | None] = _difference


def _noise(side: int, seed: int = 0) -> NDArray[np.uint8]:
    return np.random.default_rng(seed).integers(0, 100, (side, side), np.uint8)


def _similarity_error() -> Iterator[Question]:
    R = np.array([[0, 2], [4, 10]], np.uint8)
    for block, D, hint in [
        (R, np.array([[0, 0], [1, 1]], np.uint8), "The lesson works this case by hand."),
        (R, np.array([[9, 7], [6, 1]], np.uint8), "The contrast a may be negative."),
        (R, _noise(4), "Shrink the domain first: each 2×2 box becomes its mean."),
        (_noise(4), _noise(16, 1), "A domain may be more than twice as large as the range."),
        (R, np.full((2, 2), 7, np.uint8), "A flat domain has no variance. Then a is 0."),
    ]:
        yield Question(
            {"R": block.astype(float), "D": D.astype(float)},
            similarity.similarity_test(block, D, backend="reference").error,
            hint,
            {"op": "err", "range": block, "domain": D, "error": "mae"},
        )


def _feature() -> Iterator[Question]:
    by_hand = np.array([[0, 0, 1, 1], [0, 4, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]], np.uint8)
    for image, i, j, hint in [
        (_noise(8), 1, 0, "At j = 0 the whole image is the only domain. Average the four errors."),
        (_noise(8), 2, 1, "Domains are one pixel apart, and the last touches the image's edge."),
        (by_hand, 1, 1, "If i = j, leave out the domains that share a pixel with the range."),
        (_noise(8, 1), 2, 2, "A domain that only touches the range's edge does not overlap it."),
        (_noise(16), 2, 1, "If i > j, a domain may overlap the range, or hold all of it."),
    ]:
        yield Question(
            {"image": image.astype(float), "i": i, "j": j},
            similarity.similarity_features(image, max_level=i, backend="reference")[i, j],
            hint,
            {"op": "feature", "image": image, "i": i, "j": j},
        )


def _pfams_pool() -> Iterator[Question]:
    for side, i, j, k, stage, hint in [
        (8, 2, 1, 0, 5, "Stage 5 keeps every domain. Count the places in a row, and square it."),
        (8, 2, 1, 0, 3, "The stride runs along the whole list, across the ends of the rows."),
        (8, 2, 2, 1, 5, "If i = j, drop the domains that overlap range k. Ranges go by rows."),
        (16, 2, 2, 6, 2, "Take every n-th domain first, and drop those that overlap last."),
    ]:
        image, options = _noise(side), {"variant": "pfams", "stage": stage}
        seen = similarity.domain_pool(image, (i, j), k, backend="reference", **options)
        yield Question(
            {"side": side, "i": i, "j": j, "k": k, "stage": stage},
            np.flatnonzero(seen),
            hint,
            {"op": "pool", "image": image, "i": i, "j": j, "k": k, **options},
        )


def _hausdorff_distance() -> Iterator[Question]:
    one, two = np.array([[0.0, 0]]), np.array([[0.0, 1], [6, 8]])
    many = np.random.default_rng(0).normal(size=(70, 2))
    for A, B, hint in [
        (one, np.array([[3.0, 4]]), "Between two points it is their Euclidean distance."),
        (two, one, "Find the point of A that is furthest from B."),
        (one, two, "Look in both directions, and take the larger distance."),
        (many[:30], many[30:], "A point's distance from a set is that to its nearest point."),
    ]:
        expected = ifs.hausdorff(A, B, backend="reference")
        yield Question(
            {"A": A, "B": B}, expected, hint, {"op": "hausdorff", "first": A, "second": B}
        )


def _encoder() -> Iterator[Question]:
    step = np.full((16, 16), 50) + _noise(16, 2) // 10
    step[:4, :2] = 255
    flat_domain = np.tile([[8, 0], [0, 8]], (2, 2))
    for image, size, hint in [
        (_noise(8) // 4 + 20 * np.arange(8), 4, "There is one domain. Try its four mappings."),
        (sample_image("clouds", 12), 4, "Keep the domain with the least squared error."),
        (step, 4, "Clip a7 to ±0.99 before you compute a8 and the error."),
        (flat_domain, 2, "The domain shrinks to a flat block, so a7 is 0. The first mapping wins."),
    ]:
        code = pifs.encode(image, range_size=size, backend="reference")
        rows = np.column_stack([code.domains, code.mappings, code.contrast, code.brightness])
        yield Question({"image": image.astype(float), "size": size}, rows, hint)


def _blob(side: int, seed: int) -> Bools:
    return sample_image("clouds", side, seed=seed) > 127


def _dependence_graph() -> Iterator[Question]:
    for shape, division, hint in [
        (_blob(16, 0), 1, "The only domain overlaps all four ranges."),
        (np.ones((24, 24), bool), 1, "All domains tie here, and the first one wins."),
        (_blob(32, 1), 1, "Try all four mappings. Do not round the shrunk domain, or fit it."),
        (_blob(48, 2), 2, "A domain stays in its range's sub-image. Number ranges over the whole."),
    ]:
        partition = pifs.Partition(shape.shape, pifs.PifsParameters(division=division))
        graph = dependence_matrix(encode_binary(shape, partition))
        yield Question({"shape": shape.astype(float), "division": division}, graph, hint)


def _collage() -> Iterator[Question]:
    ramp, clouds = np.tile([0.0, 2, 4, 6], (4, 1)), sample_image("clouds", 16).astype(float)
    for coded, image, size, hint in [
        (
            ramp,
            np.zeros((4, 4)),
            2,
            "From black, each range becomes its a8. Write into a new array.",
        ),
        (ramp, ramp, 2, "Shrink the domain, multiply it by a7, and add a8."),
        (clouds, clouds, 4, "Apply each range's mapping to its shrunk domain."),
    ]:
        code = pifs.encode(coded, range_size=size, backend="reference")
        expected = pifs.apply(code, image, backend="reference")
        yield Question({"code": code, "image": image}, expected, hint)


def _is_a_useful_bound(bounds: Floats, errors: Floats) -> str | None:
    if (above := np.flatnonzero(bounds > errors + 1e-9)).size:
        return f"The bound of domain {above[0]} is above its Err, so a winner could be discarded."
    if np.allclose(bounds, errors):
        return "These are the errors themselves. A bound saves time only if it needs no residuals."
    if (left := np.mean(bounds <= errors.min() + 1e-9)) > 0.5:
        return f"The bounds are safe, but {left:.0%} of the domains survive them. Aim under 50%."
    return None


def _lower_bounds() -> Iterator[Question]:
    for name in "cells", "clouds", "weave":
        image = sample_image(name, 32).astype(float)
        R, domains = range_block(image, 2, 5), np.asarray(prepare_domains(image, 2, 1))
        domains[-1] = 7
        hint = "Expected shows each Err. Take p = sign(R − mean R). The last domain is flat."
        yield Question(
            {"R": R, "domains": domains}, err(R, domains), hint, None, _is_a_useful_bound
        )


def _thumbnail_distance() -> Iterator[Question]:
    full, dented = np.ones((2, 128, 128), bool)
    dented[64:72, 64:68] = False
    yield Question(
        {"first": full.astype(float), "second": dented.astype(float)},
        0.5,
        "Half of one 8×8 block is missing. A thumbnail holds the blocks' means, not their sums.",
    )
    first, second = _blob(128, 3), _blob(128, 4)
    yield Question(
        {"first": first.astype(float), "second": second.astype(float)},
        np.linalg.norm((first * 1.0 - second).reshape(16, 8, 16, 8).mean(axis=(1, 3))),
        "Take the square root of the sum of the squared differences.",
    )


EXERCISES: dict[str, Callable[[], Iterator[Question]]] = {
    "similarity_error": _similarity_error,
    "feature": _feature,
    "pfams_pool": _pfams_pool,
    "hausdorff_distance": _hausdorff_distance,
    "encoder": _encoder,
    "dependence_graph": _dependence_graph,
    "collage": _collage,
    "lower_bounds": _lower_bounds,
    "thumbnail_distance": _thumbnail_distance,
}
