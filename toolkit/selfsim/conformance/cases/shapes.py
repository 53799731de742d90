"""Inputs for shape recognition."""

from dataclasses import astuple

import numpy as np

from selfsim.backends import shape_twin
from selfsim.conformance.cases.chooser import Chooser
from selfsim_spec.arrays import Bools
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Array, Image, Mask
from selfsim_spec.shapes import METHODS, PAPER_METHODS, ShapeParameters


def blob(random: np.random.Generator, shape: tuple[int, int], parts: int) -> Bools:
    """A few turned ellipses and boxes. The middle pixel is always set."""
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    mask = np.zeros(shape, bool)
    mask[shape[0] // 2, shape[1] // 2] = True
    for _ in range(parts):
        (cx, cy), (a, b) = random.uniform(0.3, 0.7, 2), random.uniform(0.1, 0.35, 2)
        turned = (x - cx + 1j * (y - cy)) * np.exp(1j * random.choice([0, random.uniform(0, 3)]))
        power = random.choice([2, 20])
        mask |= (turned.real / a) ** power + (turned.imag / b) ** power <= 1
    return mask


def silhouette_of(shape: tuple[int, int], seed: int = 0) -> Bools:
    """A lobed shape with a hole, which fills most of its picture."""
    y, x = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1)) * 2 - 1
    phases, angle = np.random.default_rng(seed).uniform(0, 6, 5), np.arctan2(y, x)
    reach = 0.84 + sum(np.sin(n * angle + phase) for n, phase in enumerate(phases, 2)) / 26
    return np.asarray((np.hypot(x, y) < reach) & (np.hypot(x - 0.3, y + 0.2) > 0.12))


def _mask(choose: Chooser) -> Bools:
    rows, columns = (choose.pick([3, 6, 9, 13]) for _ in "rc")
    return blob(choose.generator(), (rows, columns), 1 + choose.below(3))


def grey_shape(choose: Chooser) -> requests.GreyShape:
    mask, random = np.pad(_mask(choose), 1), choose.generator()
    grey = np.where(mask == choose.below(2), 40, 160) + random.integers(
        0, choose.pick([1, 30, 90]), mask.shape
    )
    image = Image.of(choose.typed(grey.astype(np.uint8), choose.pixel_type()))
    options = choose.options(requests.GreyShape, polarity=["light", "dark"])
    return requests.GreyShape(image=image, **options)


def silhouette(choose: Chooser) -> requests.Silhouette:
    return requests.Silhouette(mask=Mask.of(_mask(choose)))


def speckled_shape(choose: Chooser) -> requests.Silhouette:
    mask = np.pad(blob(choose.generator(), (12, 12), 3), 2)
    return requests.Silhouette(mask=Mask.of(mask ^ (choose.generator().random(mask.shape) < 0.08)))


def turned_shape(choose: Chooser) -> requests.TurnedShape:
    mask = _mask(choose)
    turn = choose.pick(shape_twin("reference").correct_orientations(mask))
    size = choose.pick([8, 16]), choose.pick([8, 16])
    return requests.TurnedShape(mask=Mask.of(mask), orientation=astuple(turn), size=size)


def normalised_shape(choose: Chooser) -> requests.NormalisedShape:
    options = choose.options(requests.NormalisedShape, shape_division=[8])
    canvas = ShapeParameters("fdg", options["shape_division"]).partition.shape
    return requests.NormalisedShape(mask=Mask.of(blob(choose.generator(), canvas, 4)), **options)


def two_graphs(choose: Chooser) -> requests.TwoGraphs:
    count = choose.pick([2, 4, 9])
    first, second = map(Mask.of, choose.generator().random((2, count, count)) < 0.4)
    return requests.TwoGraphs(first=first, second=second)


def two_shapes(choose: Chooser) -> requests.TwoShapes:
    options = choose.options(requests.TwoShapes, method=METHODS[1:], mirror=[True])
    if options["method"] in PAPER_METHODS:
        options |= choose.options(requests.TwoShapes, shape_division=[8])
    query, stored = (Mask.of(_mask(choose)) for _ in "qs")
    return requests.TwoShapes(query=query, stored=stored, **options)


def ranking(choose: Chooser) -> requests.Ranking:
    count, random = choose.pick([3, 7, 10]), choose.generator()
    distances = random.integers(1, choose.pick([3, 50]), (count, count)) * (1.0 - np.eye(count))
    classes = random.integers(0, 1 + count // 3, count).tolist()
    return requests.Ranking(distances=Array.of(distances), classes=classes)
