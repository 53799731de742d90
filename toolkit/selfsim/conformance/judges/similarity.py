"""Tolerances of the similarity features."""

from collections.abc import Iterator

import numpy as np

from selfsim.conformance.judges.rounded_search import RoundedSearch
from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.judges.windows import Answers, Quantity, largest
from selfsim_reference.similarity import blocks
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import ROUNDINGS
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import SimilarityParameters


def _pair(request: requests.Pair, answers: Answers) -> tuple[float, float]:
    """The tolerance of Err, and the shrunk domain's spread."""
    rounding = Rounding.of(answers, request.range, request.domain)
    R, D = grey_image(request.range.values).pixels, grey_image(request.domain.values)
    of_domain = spread(blocks.shrink(D.pixels, len(R)), D.noise)
    return float(rounding.error(float(R.std()), of_domain)), float(of_domain)


def fit(request: requests.Pair, answers: Answers) -> Iterator[Quantity]:
    of_error, of_domain = _pair(request, answers)
    size = largest(request.domain.data)
    of_a = (of_error + abs(answers.expected["a"]) * size * ROUNDINGS * answers.epsilon) / of_domain
    yield answers.near("a", of_a)
    yield answers.near("b", of_error + of_a * size)


def error(request: requests.Pair, answers: Answers) -> Iterator[Quantity]:
    yield answers.near("value", _pair(request, answers)[0])


def statistics(request: requests.Blocks, answers: Answers) -> Iterator[Quantity]:
    rounding, image = Rounding.of(answers, request.image), grey_image(request.image.values)
    spreads = spread(blocks.squares(image.pixels, request.side).grid, image.noise).ravel()
    yield answers.near("mean", rounding.grey)
    yield answers.near("deviation", rounding.deviation(spreads))
    yield answers.near("skewness", rounding.skewness(spreads))


def pool(request: requests.OneRange, answers: Answers) -> Iterator[Quantity]:
    if answers.precision == "float32":
        sure, maybe = RoundedSearch(request, request.i, request.j, answers).pools(request.k)
        got = answers.got["values"]
        if np.array_equal(got, np.union1d(sure, np.intersect1d(maybe, got))):
            return
    yield answers.near("values")


def winners(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    if not answers.may_be_near_tie:
        yield answers.near("values")
        return
    search = RoundedSearch(request, request.i, request.j, answers)
    pairs = enumerate(zip(answers.expected["values"], answers.got["values"], strict=True))
    yield answers.pardoned("values", [e == g or search.may_win(k, int(g)) for k, (e, g) in pairs])


def _near_or_between(
    name: str, answers: Answers, searches: list[RoundedSearch], averaged: bool
) -> Iterator[Quantity]:
    """The float32 windows take a search to find, so they are only found for a miss."""
    near = answers.near(name, searches[0].tolerance)
    if answers.may_be_near_tie and near.difference():
        windows = [search.error_windows() for search in searches]
        low, high = np.array([w.mean(axis=1) for w in windows]).T if averaged else windows[0]
        near = answers.between(name, np.minimum(low, near.low), np.maximum(high, near.high))
    yield near


def range_errors(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    search = RoundedSearch(request, request.i, request.j, answers)
    return _near_or_between("values", answers, [search], averaged=False)


def feature(request: requests.Search, answers: Answers) -> Iterator[Quantity]:
    search = RoundedSearch(request, request.i, request.j, answers)
    return _near_or_between("value", answers, [search], averaged=True)


def all_features(request: requests.Levels, answers: Answers) -> Iterator[Quantity]:
    levels = SimilarityParameters(request.min_level, request.max_level).levels
    searches = [RoundedSearch(request, i, j, answers) for i, j in levels(request.image.shape[0])]
    return _near_or_between("values", answers, searches, averaged=True)


def acceptance(request: requests.Trial, answers: Answers) -> Iterator[Quantity]:
    if not answers.may_be_near_tie:
        yield from (answers.near(name, answers.relative) for name in answers.expected)
        return
    classified = requests.Search(**vars(request), variant="pfaic")
    search, shares = RoundedSearch(classified, request.i, request.j, answers), []
    for k in range(4**request.i):
        every = search.apart(k, np.arange(len(search.domains)))
        sure, maybe = (each[every] for each in search.accepted(k))
        low, high = search.errors(k, search.domains[every])
        good = low <= max(search.acceptable, high.min())
        kept = sure[good].all() or sure[high <= search.acceptable].any()
        shares.append([(sure.mean(), maybe.mean()), (kept, maybe[good].any())])
    for name, (least, most) in zip(answers.expected, np.mean(shares, axis=0), strict=True):
        yield answers.between(name, least - answers.relative, most + answers.relative)
