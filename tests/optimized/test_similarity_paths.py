"""Every fast path of the search is taken by some input, and changes no answer."""

import shutil
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from selfsim import similarity_features, similarity_matches
from selfsim.testing.strategies import pattern
from selfsim_optimized.simd import WIDTH
from selfsim_optimized.similarity import best, features, jobs, search, tile_features, tile_matches
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import SimilarityParameters
from tests.benchmarks.c_baseline import c_features, c_tiles

PFA = SimilarityParameters()
TEXTURE = pattern("smooth", (128, 128)) // 2 + pattern("noise", (128, 128)) // 16
OPTIONS = [
    {},
    {"error": "rms", "acceptable_error": 2, "variant": "pfams", "stage": 4},
    {"variant": "pfacms", "bounds": (60, 20, 1), "stage": 4},
]
needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def tally(pixels, level, parameters=PFA):
    """What the search of one level counted, once it is known to equal the exhaustive one."""
    image, plan = grey_image(pixels), jobs.plan(len(pixels), parameters, level)
    slow = plan.jobs.copy()
    slow[:, jobs.ROUTE] = jobs.EXHAUSTIVE
    fast, slow = (features.matches_of(image, each, 1) for each in (plan, replace(plan, jobs=slow)))
    np.testing.assert_equal(vars(fast[level]), vars(slow[level]))
    found = features.Found(np.empty((1, len(plan.jobs))))
    return features.run(image.pixels, np.zeros((1, 2), int), image.epsilon, plan, found, 1)[0]


def test_a_large_tile_takes_every_route():
    routes = {jobs.SINGLE, jobs.SPHERE, jobs.PACKED, jobs.SPECTRUM}
    assert set(jobs.plan(128, PFA).jobs[:, jobs.ROUTE]) == routes


@pytest.mark.parametrize(
    ("side", "level"), [(64, (2, 1)), (64, (4, 4)), (64, (5, 3)), (128, (1, 1)), (128, (3, 2))]
)
@pytest.mark.parametrize("far", [0, -3.4e38])
def test_a_route_leaves_few_domains_to_float64(side, level, far):
    pixels = np.float32(TEXTURE[:side, :side] / 7)
    pixels[0, 0] += far
    ranges, of_the_far_range = 4 ** level[0], side * side * (far != 0)
    assert ranges <= tally(pixels, level)[best.JUDGED] < 3 * ranges + of_the_far_range


@pytest.mark.parametrize("level", [(2, 1), (3, 1), (4, 1), (5, 3)])
def test_lad_leaves_few_domains_to_float64_beside_edges(level):
    pixels = TEXTURE[:64, :64] / 8 + 20 * (np.indices((64, 64))[1] % 23 > 19)
    pixels += np.random.default_rng(0).normal(size=(64, 64))
    assert tally(pixels, level, SimilarityParameters(error="lad"))[best.JUDGED] < 5 * 4 ** level[0]


def noisy_gradient(noise):
    return np.indices((64, 64)).sum(0) + np.random.default_rng(0).normal(0, noise, (64, 64))


def test_ties_in_16_bits_go_to_float32():
    counts = tally(noisy_gradient(0.01), (4, 2))
    assert counts[best.REFINED] > 1000
    assert counts[best.JUDGED] < 0.05 * 256 * 49**2


def test_faint_domains_far_from_the_typical_grey_are_copied_exactly():
    pixels = TEXTURE[:64, :64] / 7 + 1e9 * (np.arange(64) >= 40)
    assert tally(pixels, (3, 3))[best.JUDGED] < 0.05 * 64 * 57**2


def test_an_acceptable_error_beyond_float64_takes_the_first_domain():
    found = search(
        grey_image(TEXTURE[:16, :16] * 1e-3), SimilarityParameters(acceptable_error=1e308)
    )
    for level in (2, 1), (3, 2), (3, 0):
        assert not found[level].domain_rows.any()
        assert not found[level].domain_columns.any()


def test_the_bounds_of_lad_hold_for_a_million_pixels():
    block = np.float64(np.random.default_rng(0).random((1024, 1024)) < 500 / 1024)
    nearly = 4 * block + 4000
    nearly[5, 5] += 8
    image = grey_image(np.block([[nearly, block], [block, block]]))
    first = SimilarityParameters(error="lad", variant="pfams", stage=1)
    assert features.search_level(image, first, (1, 1)).errors[1, 1] == 0


def test_a_range_far_from_a_crowd_of_domains_passes_most_of_them_over():
    vectors = 49**2 / WIDTH
    assert tally(noisy_gradient(2), (5, 2))[best.PASSED_OVER] > 0.4 * 1024 * vectors


def test_repeated_domains_are_dropped():
    counts = tally(np.tile(TEXTURE[:5, :5], (13, 13))[:64, :64], (3, 2))
    assert counts[best.REPEATS] > 0.9 * 49**2


def test_domains_are_read_in_runs_unless_a_stage_skips_some():
    assert tally(TEXTURE[:64, :64], (3, 3))[best.GATHERED] <= 8
    staged = SimilarityParameters(variant="pfams", stage=4)
    assert tally(TEXTURE[:64, :64], (3, 3), staged)[best.GATHERED] > 100


def test_the_start_of_the_pool_ends_a_lenient_search():
    counts = tally(TEXTURE[:64, :64], (5, 4), SimilarityParameters(acceptable_error=50))
    assert counts[best.LISTED] > 1000


def test_ties_that_are_not_transitive_send_a_range_to_its_whole_pool():
    noise = np.random.default_rng(0).normal(size=(32, 32))
    counts = tally(np.tile(TEXTURE[:3, :3], (11, 11))[:32, :32] + 3e-9 * noise, (3, 2))
    assert counts[best.IN_DOUBT] > 0


def test_ties_overflow_the_notes():
    rows, columns = np.indices((32, 32))
    counts = tally(np.exp(-0.2 * rows - 0.1 * columns), (3, 2))
    assert counts[best.JUDGED] > 16 * 64 + 256


@pytest.fixture
def calls(monkeypatch):
    """The kernel and the thread of each call."""
    seen = []

    def spy(name, kernel, *arguments):
        seen.append((name, threading.get_ident()))
        kernel(*arguments)

    for name in "search_lanes", "search_tiles":
        monkeypatch.setattr(features, name, partial(spy, name, getattr(features, name)))
    return seen


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("side", [4, 8, 16, 32])
def test_a_tile_gets_the_same_bits_in_any_batch(side, options, calls):
    parameters, pixels = SimilarityParameters(**options), np.float32(TEXTURE[::-1] / 3)
    pixels[:20, :20], pixels[40, 40] = 1, -3.4e38
    corners = np.array([[0, 0], [38, 37], *np.random.default_rng(0).integers(0, 90, (9, 2))])
    rows = tile_features(pixels, corners, side, parameters)
    errors, winners = tile_matches(pixels, corners, side, parameters)
    assert {name for name, _ in calls} == {"search_lanes" if side <= 16 else "search_tiles"}
    for tile, (top, left) in enumerate(corners):
        alone = search(
            grey_image(pixels[top : top + side, left : left + side]), parameters
        ).values()
        assert rows[tile].tolist() == [each.feature for each in alone]
        assert errors[tile].tolist() == [e for each in alone for e in each.errors.flat]
        positions = (
            np.maximum(each.domain_rows * side + each.domain_columns, -1) for each in alone
        )
        assert winners[tile].tolist() == [p for each in positions for p in each.flat]


def test_a_large_image_is_copied_in_parts(monkeypatch, calls):
    corners = np.random.default_rng(0).integers(0, 120, (300, 2))
    whole = tile_features(TEXTURE, corners, 8, PFA, n_jobs=1)
    monkeypatch.setattr(features, "_PIXELS_AT_ONCE", 64 * 128)
    np.testing.assert_array_equal(tile_features(TEXTURE, corners, 8, PFA), whole)
    assert len(calls) == 1 + 3


@pytest.mark.parametrize("options", OPTIONS)
def test_threads_do_not_change_a_bit(options, calls):
    one, many = (similarity_matches(TEXTURE, n_jobs=n_jobs, **options) for n_jobs in (1, 16))
    assert len({thread for _, thread in calls}) > 1
    for level in one:
        np.testing.assert_equal(vars(many[level]), vars(one[level]))


def test_a_large_tile_finds_the_statistics_of_each_job_afresh():
    pixels = np.kron(np.ones((4, 4)), TEXTURE) + pattern("noise", (512, 512)) // 32
    classified = SimilarityParameters(3, 3, variant="pfamsc", stage=1, bounds=(1, 0.3, 0.05))
    for level, found in search(grey_image(pixels), classified).items():
        alone = features.search_level(grey_image(pixels), classified, level)
        np.testing.assert_equal(vars(found), vars(alone))


@needs_c
@pytest.mark.parametrize("name", ["smooth", "noise", "periodic", "sparse"])
def test_features_equal_the_exhaustive_search_in_c(name):
    image = pattern(name, (128, 128))
    assert dict(similarity_features(image)) == pytest.approx(c_features(image), abs=255e-5)


@needs_c
def test_tiles_equal_the_exhaustive_search_in_c():
    corners = np.argwhere(np.ones((16, 16))) * 8
    np.testing.assert_allclose(
        tile_features(TEXTURE, corners, 8, PFA), c_tiles(TEXTURE, 8), 0, 255e-5
    )
