"""The first paper, fast.

`features` hands each level to one of three routes: `sphere` for 2×2 ranges, `spectrum` for a few
large ones and `tiles` for the rest. A route only discards domains that provably cannot win.
`fitting` judges the others in float64, and `best` applies the spec's rules to them.
"""

from selfsim_optimized.similarity.features import search, search_level, search_stages, tile_features
from selfsim_optimized.similarity.steps import (
    block_statistics,
    domain_pool,
    error_map,
    norm,
    similarity_test,
)

__all__ = [
    "block_statistics",
    "domain_pool",
    "error_map",
    "norm",
    "search",
    "search_level",
    "search_stages",
    "similarity_test",
    "tile_features",
]
