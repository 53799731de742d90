"""Misreadings of the second paper, in the same form as those in `fitting`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from selfsim.conformance.misreadings.swapping import instead_of
from selfsim.conformance.twins import Pixels, Twin, on_canvas
from selfsim_reference.extensions.objects import parts
from selfsim_reference.ifs import hausdorff, rho
from selfsim_reference.pifs import blocks, search
from selfsim_reference.pifs.graph import overlapped
from selfsim_reference.rounding import slack
from selfsim_reference.shapes.method import graph_distance
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.pifs import Partition


def _directed(first: Floats, second: Floats) -> float:
    return float(max(rho(x, second).min() for x in first))


@instead_of(hausdorff)
def one_sided(right: Any, first: Floats, second: Floats) -> float:
    """The Hausdorff distance is measured from the first set only. Eq. 2 takes the larger of both
    directions."""
    return _directed(first, second)


@instead_of(hausdorff)
def smaller_direction(right: Any, first: Floats, second: Floats) -> float:
    """The Hausdorff distance is the smaller of the two directions. Eq. 2 takes the larger."""
    return min(_directed(first, second), _directed(second, first))


@instead_of(rho)
def squared_distance(right: Any, x: Floats, y: Floats) -> Any:
    """Distances are left squared. Take the root at the end (definition 1)."""
    return right(x, y) ** 2


@instead_of(Twin.contractivity)
def eigenvalue(right: Any, maps: Floats) -> Any:
    """A map's factor is its largest eigenvalue. Eq. 3 needs its largest singular value."""
    return np.abs(np.linalg.eigvals(maps[:, :4].reshape(-1, 2, 2))).max(axis=1)


def _transposed(right: Any, maps: Floats, **rest: Any) -> Any:
    """Each map's matrix is transposed. (a, b, c, d, e, f) sends x to a·x + b·y + e."""
    return right(maps[:, [0, 2, 1, 3, 4, 5]], **rest)


transposed_maps = instead_of(Twin.hutchinson, also={Twin.chaos_game: _transposed})(_transposed)


@instead_of(blocks.shrink)
def integer_halving(right: Any, domain: Floats) -> Any:
    """Domains are shrunk with integer division, which drops the fraction of each mean. Keep the
    means as floating-point numbers."""
    return np.floor(right(domain))


@instead_of(blocks.shrink)
def rounded_halving(right: Any, domain: Floats) -> Any:
    """Shrunk domains are rounded to whole numbers. Keep the means as floating-point numbers."""
    return np.floor(right(domain) + 0.5)


@instead_of(blocks.shrink)
def one_of_four(right: Any, domain: Floats) -> Any:
    """Domains are shrunk by keeping one pixel in four. They are averaged (reading 11)."""
    return domain[..., ::2, ::2] / 1.0


@instead_of(blocks.turn)
def quarter_turns(right: Any, square: Floats, mapping: int) -> Any:
    """The four mappings are the quarter turns. Eqs. 8 and 9 have the identity, the swap of left and
    right, the half turn and the swap of top and bottom."""
    return np.rot90(square, mapping, (-2, -1)) if mapping < 4 else right(square, mapping)


@instead_of(blocks.turn)
def mappings_reordered(right: Any, square: Floats, mapping: int) -> Any:
    """Mappings 2 and 3 have changed places. The half turn comes first (eq. 9)."""
    return right(square, mapping ^ (mapping >> 1 & 1))


@instead_of(search.domain_corners)
def corners_too_few(right: Any, partition: Partition, origin: Ints) -> Any:
    """The list of domains is off by one: it lacks those that reach the last row or column of the
    sub-image."""
    corners, side = right(partition, origin), 2 * partition.parameters.range_size
    return corners[(corners + side < origin + partition.sub_shape).all(axis=1)]


@instead_of(search.domain_corners)
def columns_first(right: Any, partition: Partition, origin: Ints) -> Any:
    """Another tie rule: domains are tried column by column. They go row by row (reading 11)."""
    corners = right(partition, origin)
    return corners[np.argsort(corners[:, 1], kind="stable")]


@instead_of(search.first_least)
def last_candidate(right: Any, errors: Floats, tie: float) -> Any:
    """Another tie rule: the last of equal candidates wins. The first domain should, and then the
    first mapping (reading 11)."""
    return len(errors) - 1 - right(errors[::-1], tie)


def _in_order_of(
    key: Callable[[Any, Any, Floats], Any], image: Floats, partition: Partition, limit: float | None
) -> list[search.Transformation]:
    """`key` sorts corners and mappings, given where a domain with the range's centre would lie."""
    size, turns, code = partition.parameters.range_size, partition.parameters.isometries, {}
    for members in partition.members:
        corners = search.domain_corners(partition, partition.ranges[members[0]])
        g = search.transformed_domains(image, corners, size, turns)
        places, mappings = np.divmod(np.arange(len(g)), turns)
        for k, corner in zip(members, partition.ranges[members], strict=True):
            R = blocks.block(image, corner, size)
            a7, a8, errors = search.trials(g, R.ravel() / 1.0, limit)
            order = np.argsort(key(corners[places], mappings, corner - size / 2), kind="stable")
            n = order[search.first_least(errors[order], slack(R))]
            code[k] = search.Transformation(corners[places[n]], mappings[n], a7[n], a8[n])
    return [code[k] for k in sorted(code)]


@instead_of(search.search)
def mapping_first(right: Any, image: Floats, partition: Partition, max_contrast: Any) -> Any:
    """Another tie rule: the first mapping wins, and then the first domain. It is the other way
    round (reading 11)."""
    return _in_order_of(lambda _, mappings, __: mappings, image, partition, max_contrast)


@instead_of(search.search)
def nearest_domain(right: Any, image: Floats, partition: Partition, max_contrast: Any) -> Any:
    """Another tie rule: the domain nearest to the range wins. The first in raster order should
    (reading 11)."""
    return _in_order_of(lambda corners, _, at: rho(corners, at), image, partition, max_contrast)


@instead_of(search.fit)
def unclamped(right: Any, g: Floats, h: Floats, max_contrast: float) -> Any:
    """a7 of eq. 10 is not clamped, so W need not contract (reading 12)."""
    return right(g, h, np.inf)


@instead_of(search.fit)
def clamped_to_one(right: Any, g: Floats, h: Floats, max_contrast: float) -> Any:
    """a7 is clamped to ±1. The limit is `max_contrast`, which is below 1 (reading 12)."""
    return right(g, h, 1.0)


@instead_of(search.trials)
def clamped_too_late(right: Any, g: Floats, h: Floats, max_contrast: float | None) -> Any:
    """a7 is clamped only after the winner is chosen. Clamp it before a8 and the error are found
    (reading 12)."""
    return *right(g, h, max_contrast)[:2], right(g, h, max_contrast and np.inf)[2]


@instead_of(Twin.encode)
def padded_with_zeros(right: Any, image: Pixels, **layout: Any) -> Any:
    """The image is padded with zeros. Its last row and column are repeated (reading 11)."""
    canvas = on_canvas(image, **layout)[1].canvas
    return right(image=np.pad(image, [(0, n) for n in np.subtract(canvas, image.shape)]), **layout)


@instead_of(Twin.graph)
def transposed_edges(right: Any, **coded: Any) -> Any:
    """The edges are transposed. (i, j) is an edge when the domain of range i overlaps range j
    (reading 14)."""
    return np.unique(right(**coded)[:, ::-1], axis=0)


@instead_of(overlapped)
def touching_ranges(right: Any, domain: Ints, ranges: Ints, size: int) -> Any:
    """A range that only touches the domain gets an edge. They must share a pixel (reading 14)."""
    return np.all((ranges <= domain + 2 * size) & (domain <= ranges + size), axis=1)


@instead_of(Twin.binarise)
def inverted(right: Any, **request: Any) -> Any:
    """The object and the background have changed places. The object is 1 (reading 17)."""
    return ~right(**request)


@instead_of(parts)
def four_connected(right: Any, mask: Bools) -> Any:
    """Parts are 4-connected. Pixels that touch only at a corner are one part too (reading 41)."""
    return ndimage.label(mask)[0]


@instead_of(Twin.remove_specks)
def largest_part_only(right: Any, mask: Bools) -> Any:
    """Only the largest part is kept. Every part that is no speck stays (readings 17 and 41)."""
    return parts(mask) == np.bincount(parts(mask)[mask]).argmax()


@instead_of(graph_distance)
def no_root(right: Any, first: Bools, second: Bools) -> Any:
    """The distance counts the differing entries. Eq. 23 takes the square root of that count."""
    return right(first, second) ** 2
