"""The first paper, fast.

`features` plans `jobs` and runs one of two kernels on every thread. `lanes` searches many small
tiles side by side. `tiles` searches one tile at a time, and hands each level to a route: `nearest`
for 2×2 ranges, `spectrum` for large ranges in large tiles, and else `packed`. The windows of a map
share the work of `packed`, through `patches` and `windows`.

A route only discards domains that provably cannot win. `best` judges the others by `fitting`, in
float64, and applies the spec's rule to them. Read `blocks`, `fitting`, `pools` and `best` first.
"""

from selfsim_optimized.similarity.features import (
    TileMatches,
    search,
    search_level,
    tile_features,
    tile_matches,
)
from selfsim_optimized.similarity.steps import (
    block_statistics,
    domain_pool,
    error_map,
    norm,
    similarity_test,
)

__all__ = [
    "TileMatches",
    "block_statistics",
    "domain_pool",
    "error_map",
    "norm",
    "search",
    "search_level",
    "similarity_test",
    "tile_features",
    "tile_matches",
]
