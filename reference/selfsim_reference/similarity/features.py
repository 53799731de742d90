"""The features (section 3): each range's error E_ijk against its domains, and their mean C_ij."""

import numpy as np

from selfsim_reference.batches import Blocks, batches
from selfsim_reference.rounding import slack, tie
from selfsim_reference.similarity.blocks import prepare_domains, range_block
from selfsim_reference.similarity.fitting import err
from selfsim_reference.similarity.pools import pools
from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import ErrorMeasure, Level, SimilarityParameters


def errors_of(R: Floats, domains: Blocks, error: ErrorMeasure = "mae") -> Floats:
    """Err(R, D) for each of the domains. If there is none, a flat one stands in (reading 8)."""
    if len(domains) == 0:
        domains = np.zeros((1, *R.shape))
    return np.concatenate([err(R, some, error) for some in batches(domains)])


def choose(errors: Floats, AErr: float = 0.0, tie: float = 0.0) -> int:
    """The place of the first acceptable error (eq. 8), or else of the first least one (eq. 9).

    Errors that differ by no more than `tie` count as equal (reading 20).

    >>> errors = np.array([5.0, 3.0, 1.0, 1.0])
    >>> choose(errors), choose(errors, AErr=4)
    (2, 1)
    """
    good_enough = errors <= max(AErr, errors.min() + tie)
    return int(np.flatnonzero(good_enough)[0])


def E_ijk(R: Floats, domains: Blocks, AErr: float = 0.0, error: ErrorMeasure = "mae") -> float:
    """A range's error against the domain that it chooses (eq. 7).

    On paper, `slack` and `tie` are 0. One allows for rounded pixels, the other for rounded sums.
    """
    errors = errors_of(R, domains, error)
    chosen = errors[choose(errors, AErr + slack(R), tie(R))]
    return float(chosen) if chosen > slack(R) else 0.0


def C_ij(errors: Floats) -> float:
    """The mean of E_ijk over the ranges of level i (eq. 10)."""
    return float(errors.mean())


def pseudo_fractal(image: Floats, options: SimilarityParameters) -> dict[Level, float]:
    """The whole algorithm: C_ij for every pair of levels, from Nmin to Nmax.

    >>> image = np.array([[0, 0, 1, 1], [0, 4, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]])
    >>> pseudo_fractal(image, SimilarityParameters())[1, 1]
    0.25
    """
    C = {}
    for i, j in options.levels(len(image)):
        domains = prepare_domains(image, i, j)
        E = np.empty(4**i)
        for k, pool in enumerate(pools(image, i, j, options, range(4**i))):
            R = range_block(image, i, k)
            E[k] = E_ijk(R, domains[pool], options.acceptable_error, options.error)
        C[i, j] = C_ij(E)
    return C
