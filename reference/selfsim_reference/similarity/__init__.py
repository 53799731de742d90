"""The texture features C_ij of Janaszewski & Kącki (2007). Read the modules in this order.

1. `blocks` cuts an image into ranges and domains.
2. `fitting` measures how well one domain can stand for one range.
3. `features` searches the domains for each range, and averages the errors.
4. `pools` holds the four faster variants, which search fewer domains.

A *reading* is our numbered decision where the paper is silent or misprinted; `docs/readings.md`
lists them. `deviations` (an optional fit) and `protocol` (the toolkit's entry) can be skipped.
"""

from .fitting import norm as norm
from .protocol import block_statistics as block_statistics
from .protocol import domain_pool as domain_pool
from .protocol import error_map as error_map
from .protocol import search as search
from .protocol import search_level as search_level
from .protocol import similarity_test as similarity_test
from .protocol import tile_features as tile_features
