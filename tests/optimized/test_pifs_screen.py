"""No pair that the screen discards could have won."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selfsim.testing.strategies import images
from selfsim_optimized.pifs import pools
from selfsim_optimized.pifs.screen import LANES, score_to_beat, scores
from selfsim_optimized.simd import store
from selfsim_reference.pifs import block, fit
from selfsim_reference.pifs.search import transformed_domains
from selfsim_spec.images import grey_image


@numba.njit
def scores_and_bounds(ranges, domains, errors, r_lengths, reaches, side):
    """For four ranges and a group of domains: each pair's score, and the bound for its error."""
    found, bounds = np.empty((4, LANES), np.int32), np.empty(errors.shape, np.int64)
    for k, row in enumerate(scores(ranges, 0, domains, 0)):
        store(found, k * LANES, row)
    for k, lane in np.ndindex(errors.shape):
        own = ranges[0, 0, 0, k]
        bounds[k, lane] = score_to_beat(errors[k, lane], r_lengths[k], reaches[lane], side, own)
    return found, bounds


def pool(blocks, lengths, lanes):
    return pools.make_pool(blocks, np.arange(lanes)[None], lengths, lanes, 1).packed


@given(st.data(), st.sampled_from([2, 3, 4, 7, 8, 16, 33]), st.sampled_from([0.3, 0.99]))
def test_every_pair_beats_the_bound_for_its_own_error(data, size, max_contrast):
    grey = grey_image(data.draw(images(st.just((2 * size, (4 + LANES) * size)))))
    image, noise = (grey.pixels - grey.low) / grey.unit, grey.noise / grey.unit
    corners = np.array([(0, column) for column in range(LANES)])
    g = transformed_domains(image, corners, size, 4, noise)
    errors = np.empty((4, LANES))
    for k in range(4):
        h = block(image, (0, k * size), size).ravel()
        a7, a8 = fit(g, h, max_contrast)
        errors[k] = np.linalg.norm(a7[:, None] * g + a8[:, None] - h, axis=1).reshape(-1, 4).min(1)

    ranges = pools.range_blocks(image[None], size, 4, noise)
    domains = pools.domain_blocks(image[None], corners, size, noise)
    r_lengths, d_lengths = (
        np.take_along_axis(*pools.survey(blocks, count, 1), axis=1)
        for blocks, count in [(ranges, 4), (domains, LANES)]
    )
    packed = pool(ranges, r_lengths, 4), pool(domains, d_lengths, LANES)
    reaches = max_contrast * d_lengths[0]
    found, bounds = scores_and_bounds(*packed, errors, r_lengths[0], reaches, size)
    assert (found > bounds)[r_lengths[0] > 0].all()


@given(images(st.just((12, 16))))
def test_a_domain_is_dropped_only_for_an_earlier_one_of_the_same_form(image):
    grey = grey_image(image)
    image, corners = (grey.pixels - grey.low) / grey.unit, np.argwhere(np.ones((7, 11)))
    blocks = pools.domain_blocks(image[None], corners, 3, grey.noise / grey.unit)
    (originals,) = pools.survey(blocks, len(corners), 1)[1]
    g = transformed_domains(image, corners, 3, 1)
    assert (originals <= np.arange(len(corners))).all()
    assert np.ptp(g - g[originals], axis=1).max() <= 2 * grey.noise / grey.unit
