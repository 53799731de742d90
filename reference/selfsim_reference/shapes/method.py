"""The fractal dependence graph method (section 6), under the paper's names."""

import math
from collections.abc import Iterable

import numpy as np

from selfsim_reference.extensions.objects import remove_specks
from selfsim_reference.geometry import coverage
from selfsim_reference.pifs import dependence_matrix, encode_binary
from selfsim_reference.shapes.extraction import binarise
from selfsim_reference.shapes.orientation import correct_orientations
from selfsim_spec.arrays import Bools
from selfsim_spec.pifs import Pifs
from selfsim_spec.shapes import ShapeParameters
from selfsim_spec.silhouettes import COVERAGE_SLACK, Greys, Orientation

FOUR_BY_FOUR = ShapeParameters("fdg", division=4)
"""The division that does best in the paper."""


def fdg(
    image: Greys, base: list[tuple[str, Bools]], parameters: ShapeParameters = FOUR_BY_FOUR
) -> str:
    """The label of the shape in `image`. The base holds labels with adjacency matrices."""
    # 1. Binarise the image and extract the object.
    mask = remove_specks(binarise(image))
    # 2. Find the set of correct orientations (definition 13).
    orientations = correct_orientations(mask)
    # 3. Choose any of them, and turn the object through it.
    turned = normalise(mask, orientations[0], parameters.partition.shape)
    # 4. Find its normalised PIFS with division.
    W = encode_shape(turned, parameters)
    # 5. Make the adjacency matrix of the dependence graph (eq. 21).
    G = dependence_matrix(W)
    # 6. In the base, find the matrix H with the least ‖G − H‖ (eq. 23).
    distances = [graph_distance(G, H) for _, H in base]
    # 7. Choose the image that it belongs to.
    label, _ = base[np.argmin(distances)]
    return label


def make_base(
    images: Iterable[Greys], labels: Iterable[str], parameters: ShapeParameters = FOUR_BY_FOUR
) -> list[tuple[str, Bools]]:
    """Steps 1 to 5 for every correct orientation, so that a query may choose any (reading 16)."""
    base = []
    for image, label in zip(images, labels, strict=True):
        mask = remove_specks(binarise(image))
        for turn in correct_orientations(mask):
            W = encode_shape(normalise(mask, turn, parameters.partition.shape), parameters)
            base.append((label, dependence_matrix(W)))
    return base


def normalise(mask: Bools, turn: Orientation, size: tuple[int, int]) -> Bools:
    """The cells of a grid over the turned box that the object covers by half (reading 15)."""
    return coverage(mask, turn, size) >= 1 / 2 - COVERAGE_SLACK


def encode_shape(normalised: Bools, parameters: ShapeParameters) -> Pifs:
    """The PIFS with division of a normalised shape. It has M mappings (eq. 22)."""
    return encode_binary(normalised, parameters.partition)


def graph_distance(first: Bools, second: Bools) -> float:
    """Eq. 23: the Frobenius norm of G − H. An entry's square is 1 where the matrices differ."""
    return math.sqrt(np.count_nonzero(first != second))
