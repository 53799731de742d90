"""Misreadings of the second paper, in the same form as those in `similarity`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from selfsim.conformance.judges.fractals import Candidates
from selfsim.conformance.misreadings.swapping import instead_of
from selfsim.conformance.twins import Twin, on_canvas
from selfsim_reference.ifs import hausdorff, rho
from selfsim_reference.pifs.search import Transformation, domain_corners, first_least, search
from selfsim_reference.shapes.method import graph_distance
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.pifs import Partition, tie_slack


@instead_of(hausdorff)
def one_sided(right: Any, first: Floats, second: Floats) -> float:
    """The Hausdorff distance is measured from the first set only. Eq. 2 takes the larger of both
    directions."""
    return float(max(rho(x, second).min() for x in first))


@instead_of(first_least)
def last_candidate(right: Any, errors: Floats, tie: float) -> Any:
    """Another tie rule: the last of equal candidates wins. The first domain should, and then the
    first mapping (reading 11)."""
    return len(errors) - 1 - right(errors[::-1], tie)


@instead_of(domain_corners)
def columns_first(right: Any, partition: Partition, origin: Ints) -> Any:
    """Another tie rule: domains are tried column by column. They go row by row (reading 11)."""
    corners = right(partition, origin)
    return corners[np.argsort(corners[:, 1], kind="stable")]


def _in_order_of(
    key: Callable[[Any, Floats], Any],
    image: Floats,
    partition: Partition,
    max_contrast: float | None,
    noise: float = 0.0,
    slack: float = 0.0,
) -> list[Transformation]:
    """`key` sorts the candidates, given also where a domain with the range's centre would lie."""
    candidates, code = Candidates(image, partition, noise), []
    for k, corner in enumerate(partition.ranges - partition.parameters.range_size / 2):
        choices, _, a7, a8, errors = candidates.of(k, max_contrast)
        order = np.argsort(key(choices, corner), kind="stable")
        n = order[first_least(errors[order], slack)]
        code.append(Transformation(choices[n, :2], choices[n, 2], a7[n], a8[n]))
    return code


@instead_of(search)
def mapping_first(right: Any, *arguments: Any, **named: Any) -> list[Transformation]:
    """Another tie rule: the first mapping wins, and then the first domain. It is the other way
    round (reading 11)."""
    return _in_order_of(lambda choices, _: choices[:, 2], *arguments, **named)


@instead_of(search)
def nearest_domain(right: Any, *arguments: Any, **named: Any) -> list[Transformation]:
    """Another tie rule: the domain nearest to the range wins. The first in raster order should
    (reading 11)."""
    return _in_order_of(lambda choices, at: rho(choices[:, :2], at), *arguments, **named)


@instead_of(Twin.encode)
def unclamped(right: Any, **request: Any) -> Any:
    """a7 of eq. 10 is not clamped, so W need not contract (reading 12)."""
    image, partition = on_canvas(**request)
    code = search(image.pixels, partition, np.inf, image.noise, tie_slack(image))
    return np.transpose([(*each.domain, *each[1:]) for each in code])


@instead_of(Twin.graph)
def transposed_edges(right: Any, **coded: Any) -> Any:
    """The edges are transposed. (i, j) is an edge when the domain of range i overlaps range j
    (reading 14)."""
    return np.unique(right(**coded)[:, ::-1], axis=0)


@instead_of(graph_distance)
def no_root(right: Any, first: Bools, second: Bools) -> Any:
    """The distance counts the differing entries. Eq. 23 takes the square root of that count."""
    return right(first, second) ** 2
