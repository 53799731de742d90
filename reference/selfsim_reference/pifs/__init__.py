"""The PIFS with division and its dependence graph (Gdawiec & Domańska 2011, sections 3, 4, 6).

Read the modules in this order.

1. `blocks` has the transformation T, which makes a range's pixels from a domain's.
2. `search` finds each range's best T. Together they are the image's code.
3. `decoding` iterates the code until the image appears.
4. `graph` says which ranges each range depends on. Shape recognition is built on it.
5. `metric` measures the distance between two codes.

A *reading* is our numbered decision where the paper is silent or misprinted; `docs/readings.md`
lists them. `protocol`, the toolkit's entry, can be skipped.
"""

from selfsim_reference.pifs.blocks import block, shrink, turn
from selfsim_reference.pifs.decoding import apply, decode
from selfsim_reference.pifs.graph import dependence_edges, dependence_matrix
from selfsim_reference.pifs.metric import distance, euclidean, normalised, sum_over_sub_images
from selfsim_reference.pifs.protocol import encode, encode_binary
from selfsim_reference.pifs.search import fit

__all__ = [
    "apply",
    "block",
    "decode",
    "dependence_edges",
    "dependence_matrix",
    "distance",
    "encode",
    "encode_binary",
    "euclidean",
    "fit",
    "normalised",
    "shrink",
    "sum_over_sub_images",
    "turn",
]
