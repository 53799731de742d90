"""The fractal dependence graph method and its rivals (Gdawiec & Domańska 2011, sections 5 and 6).

Read `selfsim_reference.pifs` first, and then these, in order:

1. `method`: the seven steps, as the one function `fdg`.
2. `orientation`: which way the object is turned (definition 13).
3. `extraction`: how a grey picture is binarised.
4. `comparison`: the three methods that the paper compares its own with.

A *reading* is what we chose where the paper is silent or can be read in two ways. The readings are
numbered, and `docs/spec/shapes.md` lists them with their reasons. `protocol` only serves the
toolkit, and our own methods are in `selfsim_reference.extensions`.
"""

from selfsim_reference.extensions.margins import margin_metric
from selfsim_reference.extensions.objects import count_parts, remove_specks
from selfsim_reference.shapes.comparison import (
    coefficients,
    divided_distance,
    mapping_vector_histograms,
    neil_curtis,
)
from selfsim_reference.shapes.extraction import binarise
from selfsim_reference.shapes.method import encode_shape, fdg, graph_distance, make_base, normalise
from selfsim_reference.shapes.orientation import correct_orientations
from selfsim_reference.shapes.protocol import describe, matcher

__all__ = [
    "binarise",
    "coefficients",
    "correct_orientations",
    "count_parts",
    "describe",
    "divided_distance",
    "encode_shape",
    "fdg",
    "graph_distance",
    "make_base",
    "mapping_vector_histograms",
    "margin_metric",
    "matcher",
    "neil_curtis",
    "normalise",
    "remove_specks",
]
