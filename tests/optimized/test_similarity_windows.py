"""The windows of a map are searched together, and each gets what it would get alone."""

import numpy as np
import pytest

from selfsim.testing.strategies import pattern
from selfsim_optimized.similarity import features, tile_features
from selfsim_spec.images import FINEST
from selfsim_spec.similarity import SimilarityParameters

SHAPE = 150, 170
TEXTURE = pattern("smooth", SHAPE) // 2 + pattern("noise", SHAPE) // 16
NOISE = np.random.default_rng(0).normal(size=SHAPE)
ROWS, COLUMNS = np.indices(SHAPE)
IMAGES = {
    "texture": TEXTURE,
    "noise": NOISE,
    "two levels": np.median(TEXTURE) < TEXTURE,
    "half flat": np.where(COLUMNS < 90, 7, TEXTURE),
    "periodic": np.tile(TEXTURE[:5, :7], (30, 25))[:, :170] + 1e-5 * NOISE,
    "gradient": ROWS + COLUMNS + 0.01 * NOISE,
    "far pixel": np.where(
        (ROWS == 70) & (COLUMNS == 30), np.float32(-3e38), np.float32(TEXTURE / 7)
    ),
}


def grid(rows, columns, step=16):
    return np.argwhere(np.ones((rows, columns))) * step + (3, 5)


@pytest.fixture
def patches(monkeypatch):
    """How many patches each search had."""
    seen, stack = [], features.stack_patches

    def spy(pixels, corners, *rest):
        seen.append(len(corners))
        return stack(pixels, corners, *rest)

    monkeypatch.setattr(features, "stack_patches", spy)
    return seen


def assert_as_alone(pixels, corners, side=64, **options):
    parameters = SimilarityParameters(**options)
    rows = tile_features(pixels, corners, side, parameters)
    for row, (top, left) in zip(rows, corners, strict=True):
        tile = pixels[top : top + side, left : left + side]
        (alone,) = tile_features(tile, np.zeros((1, 2), int), side, parameters)
        np.testing.assert_allclose(row, alone, rtol=FINEST, atol=FINEST * float(np.ptp(alone)))


@pytest.mark.parametrize("error", ["mae", "rms"])
@pytest.mark.parametrize("name", IMAGES)
def test_a_window_gets_what_it_would_alone(name, error, patches):
    assert_as_alone(IMAGES[name], grid(5, 6), error=error, max_level=4)
    assert patches == [1]


def test_pixels_outside_the_windows_are_never_read(patches):
    corners = np.random.default_rng(0).permutation(grid(5, 5)[3:])
    pixels = np.full(SHAPE, np.nan)
    for top, left in corners:
        pixels[top : top + 64, left : left + 64] = TEXTURE[top : top + 64, left : left + 64]
    assert_as_alone(pixels, corners)
    assert patches == [1]


def test_a_patch_may_reach_past_the_image(patches):
    assert_as_alone(TEXTURE[:115, :117], grid(4, 4), min_level=2, max_level=3)
    assert patches == [1]


def test_a_finer_step_makes_patches_that_interleave(patches):
    assert_as_alone(TEXTURE, grid(9, 9, step=8), min_level=3, max_level=3)
    assert patches == [4]


def test_larger_windows_share_their_larger_ranges(patches):
    assert_as_alone(np.kron(TEXTURE, [[1, 2], [3, 1]]), grid(4, 4, 32), 128, max_level=3)
    assert patches == [1]


@pytest.mark.parametrize("options", [{"acceptable_error": 2}, {"variant": "pfams", "stage": 2}])
def test_a_search_that_depends_on_order_is_not_shared(options, patches):
    assert_as_alone(TEXTURE, grid(4, 4), **options)
    assert patches == []
