"""Iterated function systems, fast."""

from selfsim_optimized.ifs.chaos import chaos_game, probabilities
from selfsim_optimized.ifs.iteration import attractor, contractivity_factors, hutchinson
from selfsim_optimized.ifs.metric import hausdorff

__all__ = [
    "attractor",
    "chaos_game",
    "contractivity_factors",
    "hausdorff",
    "hutchinson",
    "probabilities",
]
