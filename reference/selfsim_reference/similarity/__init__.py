"""Janaszewski & Kącki 2007. Read `blocks`, `fitting`, `pools` and `features`, in that order."""

from selfsim_reference.similarity.features import (
    domain_pool,
    error_map,
    search,
    search_stages,
    tile_features,
)
from selfsim_reference.similarity.fitting import norm, similarity_test
from selfsim_reference.similarity.pools import block_statistics

__all__ = [
    "block_statistics",
    "domain_pool",
    "error_map",
    "norm",
    "search",
    "search_stages",
    "similarity_test",
    "tile_features",
]
