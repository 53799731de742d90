"""The search of one level as float32 sees it.

Each domain's Err is only known to lie in an interval, and eq. 11 may or may not accept a domain
at its bound. An answer is right if some such errors and pools would give it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selfsim.conformance.judges.rounding import Rounding, spread
from selfsim.conformance.judges.windows import Answers
from selfsim.conformance.twins import in_grey_levels
from selfsim_reference.similarity import block_statistics, blocks, pools
from selfsim_reference.similarity.fitting import err
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.conformance import requests
from selfsim_spec.similarity import (
    ALGORITHMS,
    NO_DOMAIN,
    thresholds,
)


@dataclass(frozen=True)
class Outcomes:
    """What the search of one range may give. Errors are in the units of the answer."""

    winners: Ints
    least: float
    most: float
    sure: Ints
    """The domains that are certainly in its pool."""


class RoundedSearch:
    """One level, with an interval in place of each number that float32 would round."""

    def __init__(self, request: requests.Square, i: int, j: int, answers: Answers) -> None:
        self.image, self.parameters, self.unit = in_grey_levels(request.image.values, vars(request))
        self.i, self.j, self.pixels = i, j, self.image.pixels
        self.rounding = Rounding.of(answers, request.image)
        self.limits = thresholds(self.image, self.parameters, 1.0)
        self.exact_means = request.image.type == "uint8" and not request.invariant

    @property
    def tolerance(self) -> float:
        return self.rounding.grey / self.unit

    @cached_property
    def domains(self) -> Floats:
        return np.asarray(blocks.prepare_domains(self.pixels, self.i, self.j, self.image.noise))

    @cached_property
    def _statistics(self) -> list[Floats]:
        """Of ranges and of domains: the three numbers of eq. 11, and how far each may be off."""
        found, rounding = [], self.rounding
        for side in (len(self.pixels) >> self.i, len(self.pixels) >> self.j):
            spreads = spread(blocks.squares(self.pixels, side).grid, self.image.noise)
            of_mean = np.full(spreads.shape, 0 if self.exact_means else rounding.grey)
            off = of_mean, rounding.deviation(spreads), rounding.skewness(spreads)
            found.append(np.array([block_statistics(self.image, side), off]))
        return found

    def accepted(self, k: int) -> tuple[Bools, Bools]:
        """The domains that eq. 11 accepts for certain, and those that it may accept."""
        if self.limits.bounds is None:
            return (np.ones(len(self.domains), bool),) * 2
        corner = (..., *blocks.range_corner(len(self.pixels), self.i, k))
        ranges, ranges_off = self._statistics[0]
        domains, domains_off = self._statistics[1].reshape(2, 3, -1)
        bounds = np.multiply(self.limits.bounds, [self.image.unit, self.image.unit, 1])
        room = bounds[:, None] - np.abs(domains - ranges[corner][:, None])
        off = domains_off + ranges_off[corner][:, None]
        return (room > off).all(axis=0), (room > -off).all(axis=0)

    def pools(self, k: int) -> tuple[Ints, Ints]:
        """The domains that are certainly in the pool, and those that may be."""
        certain, possible = self.accepted(k)
        variant, stride = self.parameters.variant, self.parameters.stride
        sure, maybe = (pools.variant_pool(variant, stride, each) for each in (certain, possible))
        if (
            ALGORITHMS[variant].steps == ("classify", "shift")
            and stride > 1
            and (certain != possible).any()
        ):
            doubt = np.argmax(certain != possible)  # from here on, any domain may be the nth
            sure = sure[sure < doubt]
            maybe = np.union1d(sure, doubt + np.flatnonzero(possible[doubt:]))
        return self.apart(k, sure), self.apart(k, maybe)

    def apart(self, k: int, pool: Ints) -> Ints:
        side, corner = len(self.pixels) >> self.i, blocks.range_corner(len(self.pixels), self.i, k)
        places = len(self.pixels) - side + 1
        return pools.without_overlap(pool, places, corner, side) if self.i == self.j else pool

    def errors(self, k: int, domains: Floats) -> tuple[Floats, Floats]:
        """The least and the most that each domain's Err may come to, in the answer's units."""
        R = blocks.range_block(self.pixels, self.i, k)
        errors = err(R, domains, self.parameters.error)
        off = self.rounding.error(float(R.std()), spread(domains, 0.0))
        return (errors - off) / self.unit, (errors + off) / self.unit

    @property
    def acceptable(self) -> float:
        return self.limits.acceptable * self.image.unit / self.unit

    def outcomes(self, k: int) -> Outcomes:
        sure, pool = self.pools(k)
        domains, is_sure = self.domains[pool], np.isin(pool, sure)
        low, high = self.errors(k, domains)
        certain = np.where(is_sure, high, np.inf)
        stops = certain <= self.acceptable
        reached: Bools = np.cumsum(stops) - stops == 0
        ceiling = max(self.acceptable, certain.min(initial=np.inf))
        wins = reached & (low <= ceiling)
        winners, low, high = pool[wins], low[wins], np.minimum(high[wins], ceiling)
        if not len(sure):
            flat = self.errors(k, np.zeros_like(self.domains[:1]))
            winners = np.append(winners, NO_DOMAIN)
            low, high = np.append(low, flat[0]), np.append(high, flat[1])
        return Outcomes(winners, low.min(), high.max(), sure)

    def error_windows(self) -> Floats:
        """The least and the most of each E_ijk, as two rows."""
        found = map(self.outcomes, range(4**self.i))
        return np.array([(each.least, each.most) for each in found]).T

    def may_win(self, k: int, winner: int) -> bool:
        """No rounding puts a domain ahead of an earlier one with the very same pixels."""
        found = self.outcomes(k)
        if winner not in found.winners or winner == NO_DOMAIN:
            return winner in found.winners
        whole = blocks.squares(self.pixels, len(self.pixels) >> self.j).grid
        earlier = whole[np.divmod(found.sure[found.sure < winner], len(whole))]
        return not (earlier == whole[divmod(winner, len(whole))]).all(axis=(1, 2)).any()
