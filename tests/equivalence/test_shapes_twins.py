from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfsim import ImageError
from selfsim_optimized import shapes as optimized
from selfsim_optimized.shapes import recognition
from selfsim_reference import shapes as reference
from selfsim_reference.extensions.margins import margins
from selfsim_reference.extensions.rings import contour_ring, hull_ring
from selfsim_spec.contour import MOST_PARTS, NEARLY_CORRECT
from selfsim_spec.margins import Training
from selfsim_spec.shapes import DISTANCE_TOLERANCE, METHODS, PAPER_METHODS, ShapeParameters
from selfsim_spec.silhouettes import CORRECT, POLARITIES, Ties, checked_picture
from tests.shapes_cases import collection, disc, masks, shape

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=settings().max_examples // 8)


def outcome(function, *arguments):
    try:
        return function(*arguments).tolist()
    except ImageError as error:
        return str(error)


@given(
    masks(),
    seeds,
    st.sampled_from(["u1", "u2", "i2", "f4"]),
    st.sampled_from([0, 3, 90]),
    st.sampled_from(POLARITIES),
    st.integers(0, 12),
)
def test_binarise(mask, seed, dtype, noise, polarity, margin):
    random = np.random.default_rng(seed)
    back, fore, third = random.integers(0, 160, 3)
    pixels = np.where(np.pad(mask, margin), fore, back)
    pixels[1:11, 1:11] = third
    pixels += random.integers(0, noise + 1, pixels.shape) * (random.random(pixels.shape) < 0.3)
    picture = checked_picture(pixels.astype(dtype))
    expected = outcome(reference.binarise, picture, polarity)
    assert outcome(optimized.binarise, picture, polarity) == expected


@given(masks(40))
def test_remove_specks(mask):
    np.testing.assert_array_equal(optimized.remove_specks(mask), reference.remove_specks(mask))
    assert optimized.count_parts(mask) == reference.count_parts(mask)


@given(masks(), st.sampled_from([CORRECT, NEARLY_CORRECT, Ties(0, 0, 0, 1e-9, 100)]))
def test_orientations(mask, ties):
    assert optimized.correct_orientations(mask, ties) == reference.correct_orientations(mask, ties)


@given(masks(), st.sampled_from([(8, 8), (16, 24), (40, 8)]))
def test_normalise(mask, size):
    turn = optimized.correct_orientations(mask)[-1]
    expected = reference.normalise(mask, turn, size)
    np.testing.assert_array_equal(optimized.normalise(mask, turn, size), expected)


@pytest.mark.parametrize("division", [4, 8, (2, 7)])
@few
@given(seeds, st.sampled_from([1, 3, 8, 20]), st.sampled_from([0.03, 0.5, 0.97]))
def test_binary_search(division, seed, grain, density):
    parameters = ShapeParameters("fdg", division)
    rows, columns = parameters.partition.shape
    coarse = np.random.default_rng(seed).random((rows, columns)) < density
    image = coarse[np.ix_(np.arange(rows) // grain, np.arange(columns) // grain)]
    assert optimized.encode_shape(image, parameters) == reference.encode_shape(image, parameters)


@given(seeds, st.integers(1, 40))
def test_graph_distance(seed, size):
    first, second = np.random.default_rng(seed).random((2, size, size)) < 0.3
    assert optimized.graph_distance(first, second) == reference.graph_distance(first, second)


def assert_same_rings(mask):
    (described,) = optimized.describe([mask], ShapeParameters("combined"))
    kept = optimized.remove_specks(mask)
    np.testing.assert_array_equal(described.contour[0], contour_ring(kept))
    np.testing.assert_array_equal(described.hull[0], hull_ring(kept))


@given(masks())
def test_rings(mask):
    assert_same_rings(mask)


@given(masks())
def test_margins(mask):
    (described,) = optimized.describe([mask], ShapeParameters("learned"))
    expected = margins(optimized.remove_specks(mask), described.contour[0])
    np.testing.assert_array_equal(described.margins, expected)


@pytest.mark.parametrize("weight", [0.0, 0.4, 0.9])
@pytest.mark.parametrize("classes", [np.arange(15) // 3, np.arange(15) % 11, np.zeros(15, int)])
def test_learned_distances(classes, weight):
    parameters, training = ShapeParameters("learned"), Training(classes, weight)
    base, queries = (optimized.describe(collection(n, n)[0], parameters) for n in (3, 1))
    got, expected = (
        twin.matcher(base, parameters, 1, training)(queries[:2]) for twin in (optimized, reference)
    )
    np.testing.assert_allclose(got, expected, rtol=DISTANCE_TOLERANCE)


@pytest.mark.parametrize("method", METHODS)
def test_shapes_in_a_batch_are_described_as_they_are_alone(method):
    """More than two of the kernels' batches, with specks, parts, holes and unlike sizes."""
    random = np.random.default_rng(0)
    some = [random.random(random.integers(8, 70, 2)) < 0.7 for _ in range(20)] + collection(3)[0]
    parameters = ShapeParameters(method, mirror=True)
    together, first = (optimized.describe(some, parameters, queries) for queries in (False, True))
    assert len(some) > 2 * recognition._BATCH
    for mask, whole, query in zip(some, together, first, strict=True):
        for name, array in vars(optimized.describe([mask], parameters)[0]).items():
            np.testing.assert_array_equal(getattr(whole, name), array, strict=True)
            np.testing.assert_array_equal(getattr(query, name), array[:1], strict=True)


def test_rings_of_a_long_outline_and_of_nested_parts():
    nested = disc(40) ^ np.pad(disc(30), 10) ^ np.pad(disc(20), 20) ^ np.pad(disc(10), 30)
    assert_same_rings(np.hstack([nested, nested]))
    assert_same_rings(shape("comb", 600, 20))


def test_rings_of_more_parts_than_the_contour_visits():
    dots = np.zeros((5, 2 * (MOST_PARTS + 4)), bool)
    dots[0, ::2] = dots[1, ::6] = True
    assert_same_rings(dots)


@pytest.mark.parametrize(
    ("method", "division", "mirror"),
    [("fdg", 1, False), ("mmva", (5, 4), True), *((m, 4, None) for m in METHODS[4:])],
)
def test_descriptions(method, division, mirror):
    mask = np.pad(shape("comb", 40, 25), 2)
    mask[0, 0] = True
    parameters = ShapeParameters(method, division, mirror)
    (got,), (expected,) = (twin.describe([mask], parameters) for twin in (optimized, reference))
    for name, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(got, name), array, strict=True)


@pytest.mark.parametrize("method", METHODS)
@few
@given(st.lists(masks(), min_size=3, max_size=3), st.sampled_from([1, 2, 4, (3, 5)]), st.booleans())
def test_distances(method, some, division, mirror):
    parameters = ShapeParameters(method, division if method in PAPER_METHODS else 4, mirror)
    base = [
        replace(whole, silhouettes=whole.silhouettes[:2], codes=whole.codes[:2])
        for whole in optimized.describe(some, parameters)
    ]
    got, expected = (twin.matcher(base[1:], parameters)(base) for twin in (optimized, reference))
    np.testing.assert_allclose(got, expected, rtol=DISTANCE_TOLERANCE, atol=DISTANCE_TOLERANCE)


@pytest.mark.parametrize("method", METHODS)
def test_a_distance_does_not_depend_on_its_place_in_a_batch(method):
    parameters = ShapeParameters(method)
    some = optimized.describe([shape("comb", 40, angle) for angle in range(0, 70, 10)], parameters)
    alone = optimized.matcher(some, parameters)(some)
    copies = 1 if parameters.learns else 300  # another base would teach it something else
    together = optimized.matcher(some * copies, parameters)(some * 3)
    np.testing.assert_array_equal(together, np.tile(alone, (3, copies)))


@pytest.mark.parametrize(("method", "mirror"), [("combined", False), ("learned", True)])
@pytest.mark.parametrize("k", [1, 3, 20])
def test_walks_that_are_abandoned_could_not_have_been_among_the_nearest(method, mirror, k):
    parameters = ShapeParameters(method, mirror=mirror)
    some = optimized.describe(collection(20)[0], parameters)
    base = [described for described in some[::2] for _ in range(13)]  # ties at every rank
    matcher = optimized.matcher(base, parameters)
    exact, quick = matcher(some[:99]), matcher(some[:99], k)
    kth = np.sort(exact)[:, k - 1 : k]
    assert (quick != exact).any()
    assert np.where(exact <= kth, quick == exact, quick > kth).all()
