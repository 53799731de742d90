"""In each twin, a range's result depends only on that range and on the domains of its pool."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import selfsim
from selfsim.similarity import domain_pool, error_map
from selfsim.testing.strategies import awkward_images, similarity_parameters, square_images
from selfsim_reference.rounding import contrast, slack, tie
from selfsim_reference.similarity.blocks import prepare_domains, range_block
from selfsim_reference.similarity.features import E_ijk

eights = square_images([8]) | awkward_images(st.just((8, 8)))
FAR = [
    ("float32", 1, -9999),
    ("float32", 3e-3, -3024),
    ("float32", 1, -3.4028235e38),
    ("float64", 1, 1e9),
    ("float64", 1e-200, 1e300),
    ("int32", 100, -(2**31)),
    ("uint16", 30, 65535),
]


def texture(side, dtype, top):
    smooth = gaussian_filter(np.random.default_rng(0).random((side, side)), 1)
    return ((smooth - smooth.min()) / np.ptp(smooth) * top).astype(dtype)


def with_pixel(image, place, value):
    changed = image.copy()
    changed[place] = value
    return changed


def winners(found):
    return np.stack([found.domain_rows, found.domain_columns], axis=-1)


@given(eights, st.data())
def test_a_pixel_changes_no_range_that_does_not_see_it(backend, image, data):
    """Level (2, 2) of the stages 1 and 2 leaves many pixels outside a range's few domains."""
    drawn = data.draw(similarity_parameters(image, ["pfams", "pfamsc"], ["mae", "rms"]))
    stage = data.draw(st.integers(1, 2))
    options = asdict(drawn) | {"min_level": 2, "max_level": 2, "stage": stage, "invariant": False}
    y, x = data.draw(st.tuples(st.integers(0, 7), st.integers(0, 7)))
    info = np.finfo if image.dtype.kind == "f" else np.iinfo
    far = min(int(info(image.dtype).max), 10**300 if image.dtype.kind == "f" else 2**52)
    changed = with_pixel(image, (y, x), data.draw(st.sampled_from([far, 0.3, 1])))
    before, after = (
        selfsim.similarity_matches(each, **options, backend=backend)[2, 2]
        for each in (image, changed)
    )
    for k, at in enumerate(np.ndindex(4, 4)):
        pool = domain_pool(image, (2, 2), k, variant="pfams", stage=stage, backend="reference")
        if at != (y // 2, x // 2) and not pool[max(y - 1, 0) : y + 1, max(x - 1, 0) : x + 1].any():
            assert winners(after)[at].tolist() == winners(before)[at].tolist()
            size = contrast(range_block(image, 2, k))
            assert abs(after.errors[at] - before.errors[at]) <= 1e-13 * size


@pytest.mark.parametrize(("dtype", "top", "far"), FAR)
def test_a_far_pixel_changes_only_its_own_range_and_those_that_it_wins(backend, dtype, top, far):
    image = texture(16, dtype, top)
    before, after = (
        selfsim.similarity_matches(each, 2, backend=backend)
        for each in (image, with_pixel(image, (-1, -1), far))
    )
    for level, found in before.items():
        last = 16 - (16 >> level[1])
        apart = np.all([(winners(each) != last).any(-1) for each in (found, after[level])], axis=0)
        apart[-1, -1] = False
        assert apart.mean() > 0.6
        np.testing.assert_array_equal(winners(after[level])[apart], winners(found)[apart])
        np.testing.assert_allclose(after[level].errors[apart], found.errors[apart], rtol=1e-9)


@pytest.mark.parametrize(("dtype", "top", "far"), FAR)
def test_a_far_pixel_changes_no_other_sub_image(backend, dtype, top, far):
    image = texture(32, dtype, top)
    before, after = (
        selfsim.encode(each, 4, division=2, backend=backend)
        for each in (image, with_pixel(image, (-1, -1), far))
    )
    others = before.partition.members[:3]
    for name in "domains", "mappings", "contrast", "brightness":
        np.testing.assert_array_equal(getattr(after, name)[others], getattr(before, name)[others])
    decoded = (selfsim.decode(code)[:16] for code in (before, after))
    np.testing.assert_allclose(*decoded, rtol=0, atol=1e-3 * top)


@given(eights, st.sampled_from([(1, 1), (2, 2), (2, 1)]), st.data())
def test_the_winner_is_the_first_within_the_bar_whatever_is_tried_first(
    backend, image, level, data
):
    """The fast twin meets the domains in an order of its own."""
    drawn = data.draw(similarity_parameters(image, ["pfa"], ["mae", "rms"]))
    AErr = 0 if drawn.invariant else drawn.acceptable_error
    options = {"error": drawn.error, "backend": backend}
    found = selfsim.similarity_matches(image, acceptable_error=AErr, **options)[level]
    for k, winner in enumerate(winners(found).reshape(-1, 2)):
        R, pool = range_block(image, level[0], k), domain_pool(image, level, k, backend=backend)
        errors = np.where(pool, error_map(image, level, k, **options), np.inf)
        good = errors <= max(AErr + slack(R), errors.min() + tie(R))
        assert np.argwhere(good)[0].tolist() == winner.tolist()


@given(eights)
def test_the_reverse_order_of_domains_finds_the_same_errors(backend, image):
    """A half turn of the image lists the same domains backwards."""
    forwards, backwards = (
        selfsim.similarity_matches(each, backend=backend) for each in (image, image[::-1, ::-1])
    )
    for (i, j), found in forwards.items():
        slacks = [slack(range_block(image, i, k)) for k in range(4**i)]
        gaps = np.abs(found.errors - backwards[i, j].errors[::-1, ::-1]).ravel()
        assert np.all(gaps <= 1.001 * np.array(slacks))


@given(eights, st.integers(0, 15), st.permutations(range(25)))
def test_any_order_of_domains_gives_e_ijk(image, k, order):
    R, domains = range_block(image, 2, k), prepare_domains(image, 2, 1)
    assert abs(E_ijk(R, domains[np.array(order)]) - E_ijk(R, domains)) <= 1.001 * slack(R)
