"""No pair that the screen discards could have won."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selfsim.testing.strategies import awkward_images, images
from selfsim_optimized.pifs import screen, steps
from selfsim_optimized.pifs.blocks import UNSORTED
from selfsim_optimized.pifs.screen import LANES
from selfsim_optimized.pifs.search import canvas_of
from selfsim_optimized.simd import store
from selfsim_reference.pifs import block
from selfsim_reference.pifs.search import domain_corners, transformed_domains, trials
from selfsim_reference.rounding import centred, contrast
from selfsim_spec.images import grey_image
from selfsim_spec.pifs import Partition, PifsParameters


def any_images(shape):
    return images(st.just(shape)) | awkward_images(st.just(shape))


@numba.njit
def prepare(canvas, room):
    return steps.prepare(canvas, 0, room, np.zeros(1, np.bool_))


def prepared(image, *parameters):
    """The fast twin's room and its distinct domains, and the reference's candidates."""
    partition = Partition(image.shape, PifsParameters(*parameters))
    canvas = canvas_of(grey_image(image), partition)
    room = steps.new_room(canvas)
    kept = room.domain_order[: prepare(canvas, room)[1]]
    return room, kept, transformed_domains(image, domain_corners(partition, (0, 0)), canvas.size, 4)


@numba.njit
def scores_and_bounds(room, errors, reaches):
    """For four ranges and a group of domains: each pair's score, and the bound for its error."""
    for pool, count in (room.ranges, 4), (room.domains, LANES):
        for at in range(count):
            pool.order[at] = at
        screen.pack(pool, count, room.scratch)
    found, bounds = np.empty((4, LANES), np.int32), np.empty(errors.shape, np.int64)
    for k, row in enumerate(screen.scores(room.ranges.packed, 0, room.domains.packed, 0)):
        store(found, k * LANES, row)
    for k, lane in np.ndindex(errors.shape):
        own, side = room.ranges.packed[0, 0, k], room.ranges.blocks.side
        bounds[k, lane] = screen.score_to_beat(errors[k, lane], reaches[k, lane], side, own)
    return found, bounds


@given(st.data(), st.sampled_from([2, 3, 4, 7, 8, 16, 33]), st.sampled_from([0.3, 0.99]))
def test_every_pair_beats_the_bound_for_its_own_error(data, size, limit):
    image = data.draw(any_images((2 * size, (4 + LANES // size) * size)))
    room, _, g = prepared(image, size, 1, 4, 1, limit)
    found = [
        trials(g[: 4 * LANES], block(image, (0, k * size), size).ravel().astype(float), limit)[2]
        for k in range(4)
    ]
    lengths = room.ranges.blocks.lengths[:4, None]
    with np.errstate(all="ignore"):  # flat ranges are not searched
        errors = np.reshape(found, (4, LANES, 4)).min(2) * size / lengths
        reaches = limit * room.domains.blocks.lengths[:LANES] / lengths
    scores, bounds = scores_and_bounds(room, errors, reaches)
    assert (scores > bounds)[lengths[:, 0] > 0].all()


@given(any_images((12, 15)))
def test_a_domain_is_dropped_only_for_an_earlier_one_of_the_same_form(image):
    room, kept, g = prepared(image, 3)
    forms = centred(g[::4].reshape(-1, 3, 3))
    for dropped in np.setdiff1d(np.arange(len(forms)), kept):
        nearest = contrast(forms[kept[kept < dropped]] - forms[dropped]).min()
        assert nearest <= 1e-14 * contrast(forms[dropped])
    lengths = room.domains.blocks.lengths[kept]
    assert np.all(lengths <= UNSORTED * np.minimum.accumulate(lengths))
