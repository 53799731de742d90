"""Tiles, regions and maps give the features of the right pixels."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from selfsim import (
    ImageError,
    LimitError,
    ParameterError,
    SimilarityFeatures,
    feature_map,
    similarity_features,
)
from selfsim.textures import Region, label_regions, tile_corners, windows
from tests.image_files import noise, save

IMAGE = noise(20, 13)
DISC = np.hypot(*np.ogrid[-12:12, -12:12]) < 10


def bare(tile, **options):
    return list(similarity_features(tile, **options).values())


def row(image, tile=8, **options):
    return SimilarityFeatures(tile, **options).transform([image])[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_level": 2, "error": "rms"},
        {"max_level": 1, "error": "lad"},
        {"variant": "pfacms", "stage": 4, "bounds": (30, 20, 1), "acceptable_error": 20},
        {"variant": "pfaic", "bounds": (0.4, 0.3, 1), "acceptable_error": 0.3, "invariant": True},
    ],
    ids=str,
)
def test_one_tile_gives_the_functions_features(backend, options):
    tile = noise(8, 8)
    assert_allclose(row(tile, backend=backend, **options), bare(tile, **options), atol=1e-9)


def test_an_image_is_the_mean_of_evenly_spaced_tiles():
    tiles = [IMAGE[r : r + 8, c : c + 8] for r in (0, 6, 12) for c in (0, 5)]
    assert_allclose(row(IMAGE), np.mean([bare(tile) for tile in tiles], axis=0))


@pytest.mark.parametrize("invariant", [False, True])
def test_a_row_does_not_depend_on_the_images_beside_it(invariant):
    stack = noise(5, 20, 13, dtype="f4")
    stack[3, 0, 0] = np.nan
    estimator = SimilarityFeatures(8, invariant=invariant)
    alone = [estimator.transform([image])[0] for image in stack]
    assert_array_equal(estimator.transform(stack), alone)
    assert_array_equal(estimator.transform(stack[:3]), alone[:3])
    assert_array_equal(estimator.transform(list(stack[:3])), alone[:3])
    assert_array_equal(
        estimator.transform([stack[0], stack[1].T, IMAGE, stack[2]])[::3], alone[:3:2]
    )


def test_threads_do_not_change_a_row():
    image = noise(200, 180)
    assert_array_equal(row(image, 16, n_jobs=1), row(image, 16, n_jobs=3))


@pytest.mark.parametrize(("gain", "offset"), [(1 / 255, 0), (-3, 7), (1e200, 0), (1e-200, 0)])
def test_invariant_rows_ignore_brightness_and_contrast(gain, offset):
    options = {"invariant": True, "acceptable_error": 0.2}
    assert_allclose(row(IMAGE * float(gain) + offset, **options), row(IMAGE, **options))


def test_invariant_does_not_magnify_a_nearly_flat_tile():
    image = np.hstack([noise(8, 8), noise(8, 8, high=1)])
    assert_allclose(row(image, invariant=True), row(image) / image.std())
    assert not row(np.full((9, 9), 0.1), invariant=True).any()


@given(st.integers(4, 40), st.integers(4, 40))
def test_a_rectangle_is_covered_by_the_fewest_tiles(rows, columns):
    corners = tile_corners(np.ones((rows, columns)), 4)
    covered = np.zeros((rows, columns), bool)
    for r, c in corners:
        covered[r : r + 4, c : c + 4] = True
    assert covered.all()
    assert len(corners) == -(-rows // 4) * -(-columns // 4)


def test_a_rectangular_mask_is_a_crop():
    mask = np.zeros(IMAGE.shape, int)
    mask[2:19, 1:11] = -7
    cropped = row(IMAGE[2:19, 1:11], invariant=True)
    assert_array_equal(row(Region(IMAGE, mask), invariant=True), cropped)
    assert_array_equal(row(np.ma.masked_array(IMAGE, mask == 0), invariant=True), cropped)


@pytest.mark.parametrize("outside", [0, 1e30, np.nan])
def test_no_pixel_outside_a_region_counts(outside):
    image = noise(24, 24, dtype="f4")
    options = {"variant": "pfaic", "bounds": "auto", "invariant": True, "tile": 8, "max_level": 1}
    rows = [
        SimilarityFeatures(**options).fit_transform([Region(pixels, DISC)])
        for pixels in (image, np.where(DISC, image, np.float32(outside)))
    ]
    assert_array_equal(*rows)


def test_each_label_is_a_region():
    labels = np.full(IMAGE.shape, 70_000)
    labels[:9], labels[9] = -2, 0
    regions = label_regions(IMAGE, labels)
    assert list(regions) == [-2, 70_000]
    assert_array_equal([row(r) for r in regions.values()], [row(IMAGE[:9]), row(IMAGE[10:])])
    with pytest.raises(ImageError, match="whole numbers"):
        label_regions(IMAGE, labels / 3)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (IMAGE, "tile of 8 would fit"),
        (IMAGE[:3], "Not even the smallest"),
        (Region(IMAGE, IMAGE * 0), "empty"),
        (Region(IMAGE, IMAGE.T), "must be equal"),
        (Region(IMAGE, IMAGE * np.nan), "NaN"),
        (np.full((16, 16), np.nan), "NaN"),
        (noise(16, 16, 16), "2-D"),
        (np.ones((16, 16), complex), "real numbers"),
        ([[1, 2], [3]], "rectangular"),
        (np.full((16, 16), np.inf), "infinite"),
        (None, "real numbers"),
        (Region(IMAGE, None), "needs a mask"),
    ],
)
def test_a_bad_image_is_named_by_its_position(image, message):
    with pytest.raises(ImageError, match=f"Image 1: .*{message}"):
        SimilarityFeatures(16).transform([noise(16, 16), image])


def test_a_map_holds_each_windows_features():
    maps = feature_map(IMAGE, 8, 5)
    assert (maps.rows.tolist(), maps.columns.tolist()) == ([0, 5, 10], [0, 5])
    assert_allclose([values[2, 1] for values in maps.values()], bare(IMAGE[10:18, 5:13]))
    assert maps[2, 1] is maps["C_2_1"]


def test_a_masked_map_is_nan_where_a_window_sticks_out():
    image = noise(24, 24)
    masked = feature_map(np.where(DISC, image, np.nan), 8, mask=DISC)[1, 0]
    fits = sliding_window_view(DISC, (8, 8)).all((2, 3))[::2, ::2]
    assert_allclose(masked, np.where(fits, feature_map(image, 8)[1, 0], np.nan))
    with pytest.raises(ImageError, match="Lower the step"):
        feature_map(image, 8, 16, mask=DISC)
    with pytest.raises(ParameterError, match="step"):
        feature_map(image, 8, 0)


def test_a_region_too_small_to_map_names_a_tile_that_fits():
    with pytest.raises(ImageError, match="tile of 8 would fit"):
        feature_map(noise(24, 24), 16, mask=DISC)


@pytest.mark.parametrize("mask", [None, DISC], ids=["whole", "disc"])
def test_a_map_is_the_same_when_read_in_pieces(monkeypatch, mask):
    def maps():
        return list(feature_map(noise(24, 24), 4, 3, mask=mask, invariant=True).values())

    whole = maps()
    monkeypatch.setattr(windows, "CORE", 7)
    assert_allclose(maps(), whole)


def test_a_slides_map_spans_its_region_and_one_too_large_is_refused(monkeypatch):
    image, mask = noise(60, 60), np.pad(DISC, ((30, 6), (6, 30)))
    whole = feature_map(image, 8, mask=mask)
    monkeypatch.setattr("selfsim.textures.maps.MAX_VALUES", 1000)
    part = feature_map(image, 8, mask=mask)
    assert (part.rows[0], part.columns[0]) == (34, 10)
    assert_array_equal(part[2, 1], whole[2, 1][np.ix_(part.rows // 2, part.columns // 2)])
    assert np.isfinite(part[2, 1]).sum() == np.isfinite(whole[2, 1]).sum()
    with pytest.raises(LimitError, match="--step"):
        feature_map(image, 8)


def test_a_volumes_map_is_of_one_slice_of_one_label():
    volume, labels = noise(3, 24, 24), np.stack([0 * DISC, 2 * DISC, DISC])
    wanted = feature_map(volume[1], 8, mask=DISC)[2, 1]
    assert_array_equal(feature_map(volume, 8, mask=labels, label=2)[2, 1], wanted)
    assert_array_equal(feature_map(volume, 8, mask=labels, page=1)[2, 1], wanted)
    with pytest.raises(ParameterError, match="from 1 to 2"):
        feature_map(volume, 8, mask=labels)


def test_an_ome_tiff_has_named_channels_that_lie_over_the_image(tmp_path):
    maps, path = feature_map(IMAGE, 8, 4, pixel_size=(0.5, 0.25)), tmp_path / "a.ome.tif"
    for features in None, ["C_2_1", "C_1_0"]:  # it may replace its own kind
        maps.save(path, features)
    with tifffile.TiffFile(path) as file:
        assert_array_equal(file.asarray(), np.float32([maps[2, 1], maps[1, 0]]))
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [channel["Name"] for channel in pixels["Channel"]] == ["C_2_1", "C_1_0"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in ("Y", "X", "XUnit")] == [2, 1, "mm"]
    assert [pixels["Plane"][1][f"Position{axis}"] for axis in "YX"] == [1, 0.5]


def test_the_picture_closes_in_on_the_region_and_outlines_it():
    mask = np.zeros((100, 100), bool)
    mask[40:56, 60:70] = True
    for panel in feature_map(noise(100, 100), 8, mask=mask).figure(["C_2_1"]).axes:
        assert (panel.get_ylim(), panel.get_xlim()) == ((59, 37), (57, 73))
        outline = panel.lines[0].get_xydata()
        assert [*np.nanmin(outline, 0), *np.nanmax(outline, 0)] == [60, 40, 70, 56]


def test_the_picture_puts_each_value_at_its_windows_centre():
    maps = feature_map(IMAGE, 8, 4)
    _, panel = maps.figure(["C_2_1"]).axes
    assert panel.get_title() == "C_2_1"
    assert list(panel.images[0].get_extent()) == [2, 10, 18, 2]
    assert_array_equal(panel.images[0].get_array(), maps[2, 1])


def test_the_map_command_writes_arrays_and_a_picture(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path / "$a_b^.png", IMAGE)
    assert cli("map", path, "--tile", 8, "--feature", "C_2_1").status == 0
    with np.load("$a_b^-map.npz") as arrays:
        assert set(arrays) == {"rows", "columns", "tile", "C_2_1"}
        assert_array_equal(arrays["C_2_1"], feature_map(IMAGE, 8)[2, 1])
    assert len(np.unique(Image.open("$a_b^-map.png"))) > 50

    for arguments, cause in [
        (("-o", path), "overwrite"),
        (("-o", "map.doc"), ".npz"),
        (("--feature", "C_9_9"), "C_2_1"),
    ]:
        run = cli("map", path, "--tile", 8, *arguments)
        assert run.status == 1
        assert cause in run.err
