"""A fractal as an attractor (Gdawiec & Domańska 2011, section 2), for finite sets in the plane.

Read down the page. `rho`, `hausdorff`, `transform`, `contractivity_factors` and `hutchinson` are
eqs. 2 to 4, and `attractor` is their limit, eqs. 5 and 6. `chaos_game` is a quicker way to draw
that limit. The paper does not describe it, so its dice are in `extensions.random_maps`.

A *reading* is our answer to a question that the paper leaves open. Those of this page are listed
in `docs/spec/ifs.md`. A set is an array with a point (x, y) in each row.
"""

import math
from itertools import islice

import numpy as np

from selfsim_reference.extensions.random_maps import probabilities as probabilities
from selfsim_reference.extensions.random_maps import random_maps
from selfsim_spec.arrays import Floats
from selfsim_spec.ifs import AffineMap, Ifs, check_count, check_reach


def rho(x: Floats, y: Floats) -> Floats:
    """The Euclidean metric (definition 1), between points or rows of points."""
    return np.asarray(np.hypot(*(x - y).T))


def hausdorff(first: Floats, second: Floats) -> float:
    """h(R, S), eq. 2: the furthest that a point of either set is from the other set."""
    from_first = max(rho(x, second).min() for x in first)
    from_second = max(rho(y, first).min() for y in second)
    return float(max(from_first, from_second))


def transform(w: AffineMap, points: Floats) -> Floats:
    """w(p), for a point or for rows of points."""
    ((a, b), (c, d)), (e, f), (x, y) = w.matrix, w.offset, points.T
    return np.array([a * x + b * y + e, c * x + d * y + f]).T


def contractivity_factors(ifs: Ifs) -> Floats:
    """The least s of eq. 3 for each map: its matrix's largest singular value."""
    return np.array([np.linalg.svd(w.matrix, compute_uv=False)[0] for w in ifs.maps])


def hutchinson(ifs: Ifs, points: Floats) -> Floats:
    """W(A), eq. 4: the union of the images of A."""
    return np.concatenate([transform(w, points) for w in ifs.maps])


def fixed_point(w: AffineMap) -> Floats:
    """The p with w(p) = p. Every map's fixed point lies on the attractor."""
    ((a, b), (c, d)), (e, f) = w.matrix, w.offset
    determinant = (1 - a) * (1 - d) - b * c
    return np.array([((1 - d) * e + b * f) / determinant, (c * e + (1 - a) * f) / determinant])


def radius(ifs: Ifs, p: Floats) -> float:
    """Every map sends the disc of this radius about p into itself, so it holds the attractor."""
    moved = np.array([rho(transform(w, p), p) for w in ifs.maps])
    return float(np.max(moved / (1 - contractivity_factors(ifs))))


def cells(s: float, distance: float, tolerance: float) -> list[float]:
    """A grid for each step from this distance to the attractor down to the tolerance (reading 32).

    W shrinks a distance e to s·e, and rounding to a grid adds at most cell / √2. These cells
    leave q·e, with q halfway from s to 1. They are found from the last step backwards.
    """
    q, e, backwards = (1 + s) / 2, tolerance, []
    while e < distance:
        e /= q
        backwards.append(math.sqrt(2) * (q - s) * e)
    return backwards[::-1]


def attractor(ifs: Ifs, tolerance: float) -> Floats:
    """The limit of eq. 6, to a tolerance: eq. 5, each iterate rounded to a grid (reading 32)."""
    check_reach(ifs, tolerance)
    start = fixed_point(ifs.maps[0])
    A = np.array([start])
    for cell in cells(ifs.contractivity, radius(ifs, start), tolerance):
        check_count(len(A) * len(ifs.maps), "Raise the tolerance.")
        A = np.unique(np.rint(hutchinson(ifs, A) / cell), axis=0) * cell
    return A


def chaos_game(ifs: Ifs, count: int, seed: int) -> Floats:
    """Move one point by random maps. It starts on the attractor, so it never leaves it."""
    point, orbit = fixed_point(ifs.maps[0]), np.empty((count, 2))
    for n, w in enumerate(islice(random_maps(ifs, seed), count)):
        orbit[n] = point = transform(w, point)
    return orbit
