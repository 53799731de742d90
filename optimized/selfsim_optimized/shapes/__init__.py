"""Shape recognition on runs of pixels and on bits."""

from selfsim_optimized.shapes.extraction import binarise, count_parts, remove_specks
from selfsim_optimized.shapes.measures import graph_distance
from selfsim_optimized.shapes.normalisation import normalise
from selfsim_optimized.shapes.orientation import correct_orientations
from selfsim_optimized.shapes.recognition import describe, encode_shape, matcher
from selfsim_optimized.shapes.whitening import margin_metric

__all__ = [
    "binarise",
    "correct_orientations",
    "count_parts",
    "describe",
    "encode_shape",
    "graph_distance",
    "margin_metric",
    "matcher",
    "normalise",
    "remove_specks",
]
