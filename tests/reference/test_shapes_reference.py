"""Cases worked by hand, which hold for both twins."""

import math

import numpy as np
import pytest

from selfsim import ImageError, ShapeRecognizer
from selfsim.backends import shape_twin
from selfsim.shapes import extract, shape_distance, shape_stages, sub_image_distances
from selfsim_reference import shapes as reference
from selfsim_reference.extensions import outline, rings
from selfsim_reference.geometry import coverage
from selfsim_reference.pifs import dependence_matrix
from selfsim_spec.shapes import ShapeParameters, binary_code
from selfsim_spec.silhouettes import Orientation
from tests.shapes_cases import disc, drawing, from_text, shape

FDG = ShapeParameters("fdg")


@pytest.fixture
def twin(backend):
    return shape_twin(backend)


def corner_code(parameters=FDG):
    """Entries in which every range takes its sub-image's first domain, unturned."""
    partition = parameters.partition
    corners = partition.ranges // partition.sub_shape * partition.sub_shape
    return np.column_stack([corners, np.zeros(len(corners), int)])


def test_the_seven_steps_name_the_shape_that_the_toolkit_names():
    names, parameters = ["ell", "comb", "kite"], ShapeParameters("fdg", 4)
    stored = [drawing(name, 40) for name in names]
    base = reference.make_base(stored, names, parameters)
    queries = [drawing(name, 50, 70) for name in names[::-1]]
    expected = ShapeRecognizer("fdg", 4).fit(stored, names).predict(queries).tolist()
    assert [reference.fdg(query, base, parameters) for query in queries] == expected
    assert expected == names[::-1]


def test_reading_17_the_object_differs_from_the_border(twin):
    mask = from_text(".....", ".##..", ".###.", ".....")
    for back, fore in (0, 255), (255, 0), (120, 121):
        picture = np.where(mask, fore, back).astype(np.uint8)
        np.testing.assert_array_equal(twin.binarise(picture, "auto"), mask)


@pytest.mark.parametrize(
    "rows", [("##..", "##..", "##..", "##.."), (".######.", *["########"] * 6, ".######.")]
)
def test_reading_17_an_unclear_border_needs_the_polarity(twin, rows):
    mask = from_text(*rows)
    with pytest.raises(ImageError, match="polarity"):
        twin.binarise(mask.astype(np.uint8), "auto")
    np.testing.assert_array_equal(twin.binarise(mask.astype(np.uint8), "light"), mask)
    np.testing.assert_array_equal(twin.binarise(mask.astype(np.uint8), "dark"), ~mask)


def test_reading_40_the_threshold_is_otsus(twin):
    picture = np.pad(np.array([[90, 140, 250, 250, 250]], np.uint8), 1)
    assert twin.binarise(picture, "auto")[1].tolist() == [0, 0, 1, 1, 1, 1, 0]


def test_reading_40_a_pale_flat_part_of_a_drawing_is_kept(twin):
    picture = np.full((40, 60), 255, np.uint8)
    picture[5:35, 5:30], picture[10:25, 30:50] = 0, 226
    np.testing.assert_array_equal(twin.binarise(picture, "auto"), picture < 255)


def test_reading_41_specks_go_and_parts_and_holes_stay(twin):
    mask = np.zeros((40, 40), bool)
    mask[:20, :21], mask[5:10, 5:9] = True, False  # 400 pixels, so a speck has at most 6
    mask[30, :7] = True
    mask[20, 21] = True  # touches by a corner
    speckled = mask.copy()
    speckled[35, :6] = speckled[39, 39] = True
    np.testing.assert_array_equal(twin.remove_specks(speckled), mask)


def test_definition_13_turns_the_box_flat_with_the_heavy_half_left(twin):
    upright = from_text("#.", "#.", "##", "##")
    (turn,) = twin.correct_orientations(upright)
    assert turn == Orientation(dx=0, dy=-1, left=-4, right=0, top=0, bottom=2)
    assert (turn.angle, turn.width, turn.height) == (270, 4, 2)
    expected = np.kron(from_text("####", "##.."), np.ones((4, 2), bool))
    np.testing.assert_array_equal(twin.normalise(upright, turn, (8, 8)), expected)


def test_definition_13_finds_a_slanted_box(twin):
    turn = twin.correct_orientations(np.eye(10, dtype=bool))[0]
    assert (turn.angle, turn.width, turn.height) == pytest.approx((45, 200**0.5, 2**0.5))


def test_reading_16_ties_give_every_orientation_up_to_a_bound(twin):
    y, x = np.mgrid[:280, :320]
    acute_triangle = (y < 2.0 * x) & (y < 1.45 * (320 - x))
    assert len(twin.correct_orientations(acute_triangle)) == 3
    assert len(twin.correct_orientations(np.ones((3, 7), bool))) == 2
    assert len(twin.correct_orientations(disc(30))) == 8


def test_reading_42_strictly_correct_orientations_come_first(twin):
    square, nearly = np.ones((100, 100), bool), np.ones((101, 100), bool)
    assert [turn.angle for turn in twin.correct_orientations(square)] == [0, 90, 180, 270]
    assert [turn.angle for turn in twin.correct_orientations(nearly)] == [90, 270, 0, 180]


def test_reading_15_cells_are_covered_by_area(twin):
    diamond = Orientation(1, 1, 0, 2, -1, 1)  # one pixel, turned by 45°
    pixel = np.ones((1, 1), bool)
    corner = [[0, 0.5], [0.5, 1]]
    np.testing.assert_allclose(coverage(pixel, diamond, (4, 4))[:2, :2], corner)
    assert twin.normalise(pixel, diamond, (8, 8)).sum(axis=1).tolist() == [2, 4, 6, 8, 8, 6, 4, 2]


def test_reading_15_a_drawing_that_vanishes_is_refused(backend):
    frame = np.pad(np.zeros((400, 500), bool), 1, constant_values=True)
    with pytest.raises(ImageError, match="so thin"):
        shape_stages(frame, backend=backend)


@pytest.mark.parametrize("division", [1, 2, 4])
def test_eq_22_every_division_of_the_paper_has_256_mappings(division):
    code = shape_stages(shape("ell"), division).code
    assert len(code) == 256
    assert code.partition.members.shape == (division**2, 256 // division**2)


def test_reading_43_other_divisions_take_a_larger_grid():
    assert shape_stages(shape("ell"), (3, 5)).normalised.shape == (144, 160)


def test_step_4_takes_the_first_domain_and_mapping_of_least_error(twin):
    image = np.zeros((128, 128), bool)
    image[:32, 12:32] = True
    code = twin.encode_shape(image, FDG)
    # Range 0 is empty, range 1 is full on its right half, and ranges 2 and 3 are full.
    assert code.domains[:4].tolist() == [[0, 0], [0, 4], [0, 12], [0, 12]]
    assert not code.mappings.any()


def test_a_local_change_alters_only_its_own_sub_image(twin):
    before = shape_stages(shape("crown")).normalised
    after = before.copy()
    after[40:56, 70:90] ^= True
    first, second = (twin.encode_shape(image, FDG) for image in (before, after))
    changed = (first.domains != second.domains).any(axis=1) | (first.mappings != second.mappings)
    assert changed.any()
    assert set(np.flatnonzero(changed)) <= set(FDG.partition.members[6])


def test_step_5_a_filled_rectangle_depends_on_its_sub_images_corners(backend):
    graph = shape_stages(np.ones((4, 9), bool), backend=backend).graph
    assert graph.sum(axis=1).tolist() == [4] * 256
    assert np.flatnonzero(graph[255]).tolist() == [204, 205, 220, 221]


def test_reading_53_a_ragged_rim_changes_much_of_a_rectangles_graph(twin):
    filled, ragged = np.ones((2, 128, 128), bool)
    ragged[[0, -1], ::2] = ragged[::2, [0, -1]] = False
    G, H = (dependence_matrix(twin.encode_shape(image, FDG)) for image in (filled, ragged))
    assert (G != H).any(axis=1).sum() == 112


def test_eq_23_is_the_frobenius_norm(twin):
    first, second = from_text("#.#", "...", ".##"), from_text("#..", ".#.", "#.#")
    assert twin.graph_distance(first, second) == 2


def test_the_sub_images_distances_make_up_the_whole():
    first, second = shape("comb"), shape("ell", angle=30)
    stages = [
        shape_stages(second, orientation=n) for n in range(len(shape_stages(second).orientations))
    ]
    each = [sub_image_distances(shape_stages(first), stored) for stored in stages]
    assert each[0].shape == (4, 4)
    assert min(map(np.linalg.norm, each)) == pytest.approx(shape_distance(first, second, "fdg"))


def test_eq_20_adds_the_sub_images_distances():
    assert reference.divided_distance(np.array([[3, 4], [5, 12]]), np.zeros((2, 2))) == 5 + 13


def test_reading_18_neil_curtis_applies_the_stored_code_once():
    query = np.zeros((128, 128), bool)
    query[:16, :16] = True  # W spreads this over the 12 other ranges of the first sub-image
    code = binary_code(corner_code(), FDG.partition)
    assert reference.neil_curtis(query, code) == math.sqrt(12 * 64)


def test_reading_18_ties_go_to_the_nearest_silhouette(backend):
    filled = np.ones((20, 30), bool)
    near, far = (
        shape_distance(filled, stored, "neil-curtis", backend=backend)
        for stored in (shape("crown"), shape("ell"))
    )
    assert 0 < near < far < 1e-7


def test_reading_18_coefficients_are_a1_to_a6():
    features = reference.coefficients(binary_code(corner_code(), FDG.partition))
    assert features.shape == (16, 16, 6)
    assert features[0, 1].tolist() == [0.5, 0, 0, 0.5, 8 / 128, 0]


def test_reading_44_mapping_vectors_are_counted_by_length_and_angle():
    parameters = ShapeParameters("mmva", 8)
    entries = corner_code(parameters)
    entries[0, 2] = 3
    counts = reference.mapping_vector_histograms(binary_code(entries, parameters.partition))
    # The first sub-image's vectors are all the longest possible, at 45°, 135°, 315° and 225°.
    assert np.argwhere(counts[0]).tolist() == [[0, 4, 1], [0, 4, 3], [0, 4, 4], [3, 4, 0]]


def test_the_contour_joins_parts_and_ignores_holes():
    ring_and_dot = from_text("#####.#", "#...#..", "#.#.#..", "#...#..", "#####..")
    assert list(map(len, outline.outer_loops(ring_and_dot))) == [20, 4]
    tour = outline.joined([np.array([0, 1, 1j]), np.array([5, 3, 4j + 3])])
    assert tour.tolist() == [0, 1, 3, 4j + 3, 5, 3, 1, 1j]


def test_the_displacement_of_a_circle_is_its_sagitta():
    circle = np.exp(2j * np.pi * np.arange(64) / 64)
    np.testing.assert_allclose(rings.displacement(circle, 16), -2 / np.pi, rtol=3e-3)


def test_rings_match_from_any_start_and_pay_for_warping():
    stored = np.array([[0], [60], [120], [-60]], np.int8)
    assert rings.ring_distance(np.roll(stored, 1), stored) == 0
    assert rings.ring_distance(stored[[0, 0, 2, 3]] + 1, stored) == (4 + 25 + 25) / 400


def test_a_mask_needs_no_polarity():
    mask = from_text("###", "#.#", "###")
    np.testing.assert_array_equal(extract(mask), mask)
