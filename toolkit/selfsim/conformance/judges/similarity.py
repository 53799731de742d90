"""Tolerances of the similarity features.

An answer is first compared with the reference's. Only a miss is worth a `RoundedSearch`.
"""

from collections.abc import Iterator

import numpy as np

from selfsim.conformance.judges.rounded_search import RoundedSearch
from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.judges.windows import Answers, Quantity, largest
from selfsim.conformance.sizes import AFFORDABLE, search_effort
from selfsim_reference.rounding import contrast, resolution
from selfsim_reference.similarity import blocks
from selfsim_spec.arrays import Floats
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import ROUNDINGS
from selfsim_spec.images import COARSEST
from selfsim_spec.similarity import Level, SimilarityParameters


def _pair(request: requests.Pair, answers: Answers) -> tuple[float, float]:
    """The tolerance of Err, and the shrunk domain's spread."""
    rounding = Rounding.of(answers.precision, request.range, request.domain)
    R, D = request.range.values, blocks.shrink(request.domain.values, request.range.shape[0])
    of_domain = spread(D * (contrast(D) > resolution(request.domain.values)))
    return float(rounding.error(float(R.std(dtype=float)), of_domain)), float(of_domain)


def fit(request: requests.Pair, answers: Answers) -> Iterator[Quantity]:
    of_error, of_domain = _pair(request, answers)
    size = largest(request.domain.data)
    of_a = (of_error + abs(answers.expected["a"]) * size * ROUNDINGS * answers.epsilon) / of_domain
    yield answers.near("a", of_a)
    yield answers.near("b", of_error + of_a * size)


def error(request: requests.Pair, answers: Answers) -> Iterator[Quantity]:
    yield answers.near("value", _pair(request, answers)[0])


def statistics(request: requests.Blocks, answers: Answers) -> Iterator[Quantity]:
    rounding, deviations = (
        Rounding.of(answers.precision, request.image),
        answers.expected["deviation"],
    )
    spreads = np.where(deviations > 0, deviations, np.inf)
    yield answers.near("mean", rounding.mean(request.side))
    yield answers.near("deviation", rounding.deviation(spreads))
    yield answers.near("skewness", rounding.skewness(spreads))


def _search(request: requests.AtLevel, answers: Answers) -> RoundedSearch:
    return RoundedSearch(request, request.i, request.j, answers.precision)


def pool(request: requests.OneRange, answers: Answers) -> Iterator[Quantity]:
    exact, got = answers.near("values"), answers.got["values"]
    if exact.difference():
        sure, maybe = _search(request, answers).pools(request.k)
        if np.array_equal(got, np.union1d(sure, np.intersect1d(maybe, got))):
            return
    yield exact


def winners(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    search, stands = _search(request, answers), np.zeros(4**request.i, bool)
    for k in answers.misses(answers.near("values")):
        stands[k] = search.may_win(k, int(answers.got["values"][k]))
        if not stands[k]:
            break
    yield answers.pardoned("values", stands)


def range_errors(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    search, expected = _search(request, answers), answers.expected["values"]
    room = np.full(len(expected), search.rounding.grey)
    if not (search.rounding.whole or search.rounding.single):  # a far pixel is no excuse
        own = np.array([search.range(k) for k in range(len(room))], float)
        size = np.abs(own).max(axis=(1, 2))
        room = np.minimum(room, COARSEST * contrast(own) + ROUNDINGS * answers.epsilon * size)
    low, high = expected - room / search.unit, expected + room / search.unit
    for k in answers.misses(answers.between("values", low, high)):
        found = search.outcomes(k)
        low[k], high[k] = min(low[k], found.least), max(high[k], found.most)
        if not low[k] <= answers.got["values"][k] <= high[k]:
            break
    yield answers.between("values", low, high)


def rough_tolerance(search: RoundedSearch) -> float:
    """Of C_ij, without a search: as if every block varied as much as the whole image."""
    of_image = spread(search.pixels.astype(float))
    return (
        float(search.rounding.error(float(search.pixels.std(dtype=float)), of_image)) / search.unit
    )


def _window(search: RoundedSearch, expected: float) -> Floats:
    """The least and the most that C_ij may be."""
    options, rounding = search.options, search.rounding
    is_clear = rounding.whole and not (
        rounding.single or options.acceptable_error or options.bounds
    )
    if is_clear or search_effort(len(search.pixels), (search.i, search.j), options) > AFFORDABLE:
        room = rough_tolerance(search)
        return np.array([expected - room, expected + room])
    found = map(search.outcomes, range(4**search.i))
    return np.asarray(np.mean([(each.least, each.most) for each in found], axis=0))


def _features(
    request: requests.Square, answers: Answers, levels: list[Level]
) -> Iterator[Quantity]:
    [(name, expected)] = answers.expected.items()
    first = RoundedSearch(request, *levels[0], answers.precision)
    low, high = (expected + side * first.rounding.grey / first.unit for side in (-1, 1))
    for n in answers.misses(answers.between(name, low, high)):
        least, most = _window(RoundedSearch(request, *levels[n], answers.precision), expected[n])
        low[n], high[n] = min(low[n], least), max(high[n], most)
        if not low[n] <= answers.got[name][n] <= high[n]:
            break
    yield answers.between(name, low, high)


def feature(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    return _features(request, answers, [(request.i, request.j)])


def all_features(request: requests.Levels, answers: Answers) -> Iterator[Quantity]:
    levels = SimilarityParameters(request.min_level, request.max_level).levels
    return _features(request, answers, levels(request.image.shape[0]))


def acceptance(request: requests.Trial, answers: Answers) -> Iterator[Quantity]:
    near = [answers.near(name, answers.relative) for name in answers.expected]
    if not any(each.difference() for each in near):
        yield from near
        return
    search, shares = _search(requests.Search(**vars(request), variant="pfaic"), answers), []
    for k in range(4**request.i):
        every = search.apart(k, np.arange(len(search.domains)))
        sure, maybe = (each[every] for each in search.accepted(k))
        low, high = search.errors(k, every)
        floor, ceiling = search.bars(k, low, high)
        kept = sure[low <= ceiling].all() or sure[high <= floor].any()
        shares.append([(sure.mean(), maybe.mean()), (kept, maybe[low <= ceiling].any())])
    for name, (least, most) in zip(answers.expected, np.mean(shares, axis=0), strict=True):
        yield answers.between(name, least - answers.relative, most + answers.relative)
