"""The extended texture features, for eight tiles at once: one in each lane of a vector."""

from selfsim_optimized.extended.tiles import describe_tiles, shrink_tiles

__all__ = ["describe_tiles", "shrink_tiles"]
