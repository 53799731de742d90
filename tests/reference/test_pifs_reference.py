import numpy as np
import pytest
from hypothesis import given

from selfsim_reference import pifs
from selfsim_reference.pifs.search import first_least
from selfsim_spec.images import grey_image
from selfsim_spec.pifs import ISOMETRIES, Partition, Pifs, PifsParameters
from tests.pifs_cases import codes


def encode(image, *parameters):
    return pifs.encode(grey_image(image), Partition(image.shape, PifsParameters(*parameters)))


def test_shrinking_averages():
    assert pifs.shrink(np.arange(16.0).reshape(4, 4)).tolist() == [[2.5, 4.5], [10.5, 12.5]]


def test_the_mappings_are_those_of_eqs_8_and_9_in_order():
    turned = [pifs.turn(np.array([[1, 2], [3, 4]]), m).ravel().tolist() for m in range(8)]
    assert turned[:4] == [[1, 2, 3, 4], [2, 1, 4, 3], [4, 3, 2, 1], [3, 4, 1, 2]]
    assert turned[4:] == [[1, 3, 2, 4], [3, 1, 4, 2], [4, 2, 3, 1], [2, 4, 1, 3]]
    square = np.arange(9).reshape(3, 3)
    for mapping, matrix in enumerate(ISOMETRIES):
        x, y = np.dot(matrix, (1, 0)) + 1  # where the pixel right of the centre goes
        assert pifs.turn(square, mapping)[y, x] == square[1, 2]


def test_the_fit_is_eqs_10_and_11_as_printed():
    g, h, k = np.array([1.0, 5, 2, 9]), np.array([3.0, 4, 4, 8]), 4
    a7 = (k * g @ h - g.sum() * h.sum()) / (k * g @ g - g.sum() ** 2)
    a8 = (h.sum() - a7 * g.sum()) / k
    np.testing.assert_allclose(pifs.fit(g[None], h, 0.99), [[a7], [a8]])


def test_a_flat_domain_gives_the_mean():
    g = np.full((1, 4), 0.1)
    np.testing.assert_array_equal(pifs.fit(g, np.array([1.0, 2, 3, 6]), 0.99), [[0], [3]])


def test_contrast_is_clamped_before_brightness_is_found():
    a7, a8 = pifs.fit(np.array([[0.0, 2], [2, 0]]), np.array([0.0, 10]), 0.5)
    assert (a7.tolist(), a8.tolist()) == ([0.5, -0.5], [4.5, 5.5])


def test_a_planted_domain_is_found():
    image = np.random.default_rng(0).integers(0, 256, (24, 24)).astype(float)
    image[20:, 20:] = 100 - 0.5 * pifs.turn(pifs.shrink(image[3:11, 5:13]), 7)
    code = encode(image, 4, 1, 8)
    assert (code.domains[-1].tolist(), code.mappings[-1]) == ([3, 5], 7)
    assert (code.contrast[-1], code.brightness[-1]) == pytest.approx((-0.5, 100))


def test_ties_go_to_the_first_domain_and_then_the_first_mapping():
    code = encode(np.add.outer(np.arange(16), 3 * np.arange(32)), 4, 1, 8, (1, 2))
    assert np.unique(code.domains, axis=0).tolist() == [[0, 0], [0, 16]]
    assert not code.mappings.any()


def test_errors_within_the_slack_are_tied():
    assert first_least(np.array([5.2, 5.05, 5.0]), tie=0.1) == 1
    assert first_least(np.array([0.25, 0.15, 0.0]), tie=0.1) == 2


def test_a_binary_code_copies_domains_unchanged():
    silhouette = np.zeros((8, 8), bool)
    silhouette[4:, 2:] = True
    code = pifs.encode_binary(silhouette, Partition((8, 8), PifsParameters(2)))
    assert (set(code.contrast), set(code.brightness)) == ({1}, {0})
    assert code.domains[[0, -1]].tolist() == [[0, 0], [4, 2]]
    np.testing.assert_array_equal(pifs.apply(code, silhouette * 1.0), silhouette)


@given(codes)
def test_the_normalised_code_is_w_written_as_eq_7(code):
    (height, width), size = code.partition.canvas, code.parameters.range_size
    image = np.random.default_rng(0).random((height, width)) * 255
    result = (pifs.apply(code, image) - code.low) / code.span
    for (row, column), (a1, a2, a3, a4, a5, a6, a7, a8) in zip(
        code.domains, pifs.normalised(code), strict=True
    ):
        x, y = (column + 2 * size - 1) / width, (row + 1) / height  # the top right 2×2 cell
        cell = image[row : row + 2, column + 2 * size - 2 : column + 2 * size]
        z = (cell.mean() - code.low) / code.span
        lands = int((a3 * x + a4 * y + a6) * height), int((a1 * x + a2 * y + a5) * width)
        assert result[lands] == pytest.approx(a7 * z + a8)


def test_an_edge_runs_from_a_range_to_those_that_its_domain_overlaps():
    domains = np.zeros((9, 2), int)
    domains[0], domains[1] = (2, 2), (0, 1)
    partition = Partition((6, 6), PifsParameters(2))
    code = Pifs(partition, domains, np.zeros(9, int), np.zeros(9), np.zeros(9))
    edges = pifs.dependence_edges(code)
    targets = [edges[edges[:, 0] == i, 1].tolist() for i in range(3)]
    assert targets == [[4, 5, 7, 8], [0, 1, 2, 3, 4, 5], [0, 1, 3, 4]]


@given(codes)
def test_the_matrix_holds_the_edges_and_none_joins_two_sub_images(code):
    matrix, members = pifs.dependence_matrix(code), code.partition.members
    assert matrix.shape == (len(code), len(code)) == (members.size, members.size)
    np.testing.assert_array_equal(np.argwhere(matrix), pifs.dependence_edges(code))
    assert sum(matrix[np.ix_(own, own)].sum() for own in members) == matrix.sum()


def test_eq_17_adds_the_distances_of_sub_images():
    first, second = np.zeros((2, 2)), np.array([[3.0, 4], [5, 12]])
    assert pifs.sum_over_sub_images(pifs.euclidean, first, second) == 5 + 13
