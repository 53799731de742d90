"""The operations of section 2 of Gdawiec & Domańska (2011). Sets are arrays of (x, y) rows."""

from typing import get_args

from numpy.typing import ArrayLike

from selfsim.backends import Backend, ifs_twin
from selfsim.ifs.systems import IfsLike, load
from selfsim_runtime.progress import track
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import one_of, real_number, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.ifs import MAX_STEPS, Method, check_count, point_set


def contractivity_factors(ifs: IfsLike, *, backend: Backend = "optimized") -> Floats:
    """The least s of eq. 3 for each map. The largest is the Hutchinson operator's."""
    return ifs_twin(backend).contractivity_factors(load(ifs))


def hausdorff(first: ArrayLike, second: ArrayLike, *, backend: Backend = "optimized") -> float:
    """The Hausdorff distance between two sets of points (eq. 2).

    >>> hausdorff([(0, 0)], [(0, 0), (3, 4)])
    5.0
    """
    return ifs_twin(backend).hausdorff(point_set(first), point_set(second))


def hutchinson(
    ifs: IfsLike, points: ArrayLike, times: int = 1, *, backend: Backend = "optimized"
) -> Floats:
    """W applied `times` times to a set (eqs. 4 and 5). Points that coincide are all kept.

    >>> hutchinson("dragon", [(1, 0)]).tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    ifs, twin, result = load(ifs), ifs_twin(backend), point_set(points)
    times = whole_number("times", times, 0, MAX_STEPS)
    check_count(len(result) * len(ifs.maps) ** min(times, 64), "Use attractor(ifs, tolerance).")
    for _ in track(range(times), "Iterating"):
        result = twin.hutchinson(ifs, result)
    return result if times else result.copy()


def chaos_game(
    ifs: IfsLike, count: int, *, seed: int = 0, backend: Backend = "optimized"
) -> Floats:
    """`count` successive points of a random orbit on the attractor, shape (count, 2)."""
    count, seed = whole_number("count", count, 1), whole_number("seed", seed, 0, 2**64 - 1)
    check_count(count, "Ask for fewer.")
    return ifs_twin(backend).chaos_game(load(ifs), count, seed)


def attractor(
    ifs: IfsLike,
    tolerance: float,
    *,
    method: Method = "iteration",
    seed: int | None = None,
    backend: Backend = "optimized",
) -> Floats:
    """Points whose Hausdorff distance from the attractor is at most `tolerance` (theorem 1).

    "iteration" applies the Hutchinson operator on ever finer grids. "chaos" plays the chaos game
    from `seed` (0 by default) until its orbit is provably that close (reading 34).
    """
    ifs, twin = load(ifs), ifs_twin(backend)
    tolerance = real_number("tolerance", tolerance, positive=True)
    if one_of("method", method, get_args(Method)) == "iteration":
        if seed is not None:
            raise ParameterError("Iteration takes no seed. Drop it, or choose the chaos method.")
        return twin.attractor(ifs, tolerance)
    seed = 0 if seed is None else seed
    orbit = chaos_game(ifs, 1024, seed=seed, backend=backend)
    target = twin.attractor(ifs, 0.4 * tolerance)
    while twin.hausdorff(orbit, target) > 0.6 * tolerance:
        check_count(4 * len(orbit), "Raise the tolerance, even out the weights, or iterate.")
        orbit = chaos_game(ifs, 4 * len(orbit), seed=seed, backend=backend)
    return orbit
