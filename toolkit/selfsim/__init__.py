"""Texture features and shape recognition from self-similarity.

The public names are listed in `__init__.pyi`, and each is imported on first use.
"""

import lazy_loader

from selfsim.version import VERSION as __version__  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
