"""The texture features C_ij of Janaszewski & Kącki (2007). Read the modules in this order.

1. `blocks` cuts an image into ranges and domains.
2. `fitting` measures how well one domain can stand for one range.
3. `features` searches the domains for each range, and averages the errors.
4. `pools` holds the four faster variants, which search fewer domains.

A *reading* is our numbered decision where the paper is silent or misprinted; `docs/readings.md`
lists them. `deviations` (an optional fit) and `protocol` (the toolkit's entry) can be skipped.
"""

from selfsim_reference.similarity.fitting import norm
from selfsim_reference.similarity.protocol import (
    block_statistics,
    domain_pool,
    error_map,
    search,
    search_level,
    search_stages,
    similarity_test,
    tile_features,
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
