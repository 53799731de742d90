"""No pair that the screen discards could have won."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selfsim.testing.strategies import awkward_images, images
from selfsim_optimized.pifs import screen, steps
from selfsim_optimized.pifs.blocks import UNSORTED, measure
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


def measured(image, *parameters):
    """The fast twin's canvas, ranges and domains, and the reference's candidates."""
    partition = Partition(image.shape, PifsParameters(*parameters))
    canvas = canvas_of(grey_image(image), partition)
    both = steps.cut(canvas, 0)
    for blocks in both:
        measure(canvas, blocks, np.zeros((4, len(blocks.weights))), 0, len(blocks.lengths))
    corners = domain_corners(partition, (0, 0))
    return canvas, *both, transformed_domains(image, corners, canvas.size, 4)


@numba.njit
def scores_and_bounds(ranges, domains, errors, reaches):
    """For four ranges and a group of domains: each pair's score, and the bound for its error."""
    scratch = screen.new_scratch(ranges)
    pools = screen.new_pool(ranges, 4, 4), screen.new_pool(domains, LANES, LANES)
    for pool in pools:
        for at in range(len(pool.order)):
            pool.order[at] = at
        screen.pack(pool, len(pool.order), scratch)
    found, bounds = np.empty((4, LANES), np.int32), np.empty(errors.shape, np.int64)
    for k, row in enumerate(screen.scores(pools[0].packed, 0, pools[1].packed, 0)):
        store(found, k * LANES, row)
    for k, lane in np.ndindex(errors.shape):
        own = pools[0].packed[0, 0, k]
        bounds[k, lane] = screen.score_to_beat(errors[k, lane], reaches[k, lane], ranges.side, own)
    return found, bounds


@given(st.data(), st.sampled_from([2, 3, 4, 7, 8, 16, 33]), st.sampled_from([0.3, 0.99]))
def test_every_pair_beats_the_bound_for_its_own_error(data, size, limit):
    image = data.draw(any_images((2 * size, (4 + LANES // size) * size)))
    _, ranges, domains, g = measured(image, size, 1, 4, 1, limit)
    found = [
        trials(g[: 4 * LANES], block(image, (0, k * size), size).ravel().astype(float), limit)[2]
        for k in range(4)
    ]
    lengths = ranges.lengths[:4, None]
    with np.errstate(all="ignore"):  # flat ranges are not searched
        errors = np.reshape(found, (4, LANES, 4)).min(2) * size / lengths
        reaches = limit * domains.lengths[:LANES] / lengths
    scores, bounds = scores_and_bounds(ranges, domains, errors, reaches)
    assert (scores > bounds)[lengths[:, 0] > 0].all()


@given(any_images((12, 15)))
def test_a_domain_is_dropped_only_for_an_earlier_one_of_the_same_form(image):
    canvas, ranges, domains, g = measured(image, 3)
    kept, forms = steps.arrange(canvas, ranges, domains).domains, centred(g[::4].reshape(-1, 3, 3))
    for dropped in np.setdiff1d(np.arange(len(forms)), kept):
        nearest = contrast(forms[kept[kept < dropped]] - forms[dropped]).min()
        assert nearest <= 1e-14 * contrast(forms[dropped])
    lengths = domains.lengths[kept]
    assert np.all(lengths <= UNSORTED * np.minimum.accumulate(lengths))
