"""The outcomes of one level's search that rounding leaves open.

Each domain's Err, the tie and the bounds of eq. 11 are only known to lie in intervals. An answer
is right if some values in those would give it. In float64 the intervals are so narrow that this
is nearly always the reference's answer alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.twins import in_grey_levels
from selfsim_reference.batches import Squares, batches
from selfsim_reference.rounding import BLOCK
from selfsim_reference.similarity import blocks, pools
from selfsim_reference.similarity.features import errors_of
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Precision
from selfsim_spec.images import COARSEST, FINEST
from selfsim_spec.similarity import ALGORITHMS, NO_DOMAIN, SKEWNESS_SLACK


@dataclass(frozen=True)
class Outcomes:
    """What the search of one range may give. Errors are in the units of the answer."""

    winners: Ints
    least: float
    most: float
    sure: Ints
    """The domains that are certainly in its pool."""


def _spreads(some: Squares) -> Floats:
    return np.concatenate(list(map(spread, batches(some))))


class RoundedSearch:
    """One level, with an interval in place of each number that may be rounded."""

    def __init__(self, request: requests.Square, i: int, j: int, precision: Precision) -> None:
        self.i, self.j, self.pixels = i, j, request.image.values
        _, self.options, self.unit = in_grey_levels(self.pixels, vars(request))
        self.rounding = Rounding.of(precision, request.image)
        self.exact_means = request.image.type == "uint8" and not request.invariant

    def range(self, k: int) -> Floats:
        return blocks.range_block(self.pixels, self.i, k)

    @cached_property
    def domains(self) -> Squares:
        return blocks.prepare_domains(self.pixels, self.i, self.j)

    @cached_property
    def _domain_sizes(self) -> Floats:
        """The spread and the largest magnitude of each domain, and last those of a flat one."""
        sizes = [np.abs(some).max(BLOCK) for some in batches(self.domains)]
        return np.array([[*_spreads(self.domains), np.inf], [*np.concatenate(sizes), 0]])

    def _statistics(self, some: Squares) -> tuple[Floats, Floats]:
        """The three numbers of eq. 11, and how far each may be off."""
        spreads, rounding = _spreads(some), self.rounding
        of_mean = 0 if self.exact_means else rounding.mean(some.grid.shape[-1])
        off = np.full(len(some), of_mean), rounding.deviation(spreads), rounding.skewness(spreads)
        return pools.statistics(some), np.multiply(off, rounding.single)

    @cached_property
    def _of_domains(self) -> tuple[Floats, Floats]:
        return self._statistics(blocks.squares(self.pixels, len(self.pixels) >> self.j))

    def accepted(self, k: int) -> tuple[Bools, Bools]:
        """The domains that eq. 11 accepts for certain, and those that it may accept."""
        if self.options.bounds is None:
            return (np.ones(len(self.domains), bool),) * 2
        own, own_off = self._statistics(blocks.squares(self.range(k), len(self.pixels) >> self.i))
        gaps, off = np.abs(self._of_domains[0] - own), self._of_domains[1] + own_off
        bounds = np.array(self.options.bounds)
        least = np.array([*FINEST * bounds[:2], SKEWNESS_SLACK])
        most = np.minimum(COARSEST * bounds, self.rounding.slack * np.array([1, 1, 0]) + least)
        most[2] = least[2] + COARSEST * bounds[2] * (not self.rounding.whole)
        inner, outer = (bounds - 2 * most)[:, None], (bounds - least / 2)[:, None]
        return (gaps + off < inner).all(axis=0), (gaps - off < outer).all(axis=0)

    def pools(self, k: int) -> tuple[Ints, Ints]:
        """The domains that are certainly in the pool, and those that may be."""
        certain, possible = self.accepted(k)
        variant, stride = self.options.variant, self.options.stride
        sure, maybe = (pools.variant_pool(variant, stride, each) for each in (certain, possible))
        thins_last = ALGORITHMS[variant].steps[-1:] == ("shift",) and stride > 1
        if thins_last and (certain != possible).any():
            doubt = np.argmax(certain != possible)  # from here on, any domain may be the nth
            sure = sure[sure < doubt]
            maybe = np.union1d(sure, doubt + np.flatnonzero(possible[doubt:]))
        return self.apart(k, sure), self.apart(k, maybe)

    def apart(self, k: int, pool: Ints) -> Ints:
        side, corner = len(self.pixels) >> self.i, blocks.range_corner(len(self.pixels), self.i, k)
        places = len(self.pixels) - side + 1
        return pools.without_overlap(pool, places, corner, side) if self.i == self.j else pool

    def errors(self, k: int, pool: Ints) -> tuple[Floats, Floats]:
        """The least and the most that each Err may come to. An empty pool has a flat domain's."""
        errors = errors_of(self.range(k), self.domains[pool], self.options.error)
        off = self.rounding.doubt(
            self.range(k), *self._domain_sizes[:, pool if len(pool) else [-1]]
        )
        return errors - off, errors + off

    def bars(self, k: int, low: Floats, high: Floats) -> tuple[float, float]:
        """The least and the most that an Err may have to be within, to be good enough."""
        (narrow, wide), AErr = self.rounding.ties(self.range(k)), self.options.acceptable_error
        return max(AErr, low.min()) + narrow, max(AErr, high.min(initial=np.inf)) + wide

    def outcomes(self, k: int) -> Outcomes:
        sure, pool = self.pools(k)
        low, high = self.errors(k, pool)
        winners = pool if len(pool) else np.array([NO_DOMAIN])
        is_sure = np.isin(winners, sure)
        floor, ceiling = self.bars(k, low, high[is_sure])
        stops = is_sure & (high <= floor)
        wins = (np.cumsum(stops) == stops) & (low <= ceiling)
        winners, low, high = winners[wins], low[wins], np.minimum(high[wins], ceiling)
        if len(pool) and not len(sure):
            flat = self.errors(k, sure)
            winners = np.append(winners, NO_DOMAIN)
            low, high = np.append(low, flat[0]), np.append(high, flat[1])
        least = low.min() * (low.min() > self.rounding.ties(self.range(k))[1])
        return Outcomes(winners, least / self.unit, high.max() / self.unit, sure)

    def may_win(self, k: int, winner: int) -> bool:
        """No rounding puts a domain ahead of an earlier one with the very same pixels."""
        found = self.outcomes(k)
        if winner not in found.winners or winner == NO_DOMAIN:
            return winner in found.winners
        whole = blocks.squares(self.pixels, len(self.pixels) >> self.j)
        own, earlier = (
            np.asarray(whole[winner : winner + 1]),
            whole[found.sure[found.sure < winner]],
        )
        return not (
            len(earlier) and any((some == own).all(BLOCK).any() for some in batches(earlier))
        )
