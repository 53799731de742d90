"""Every region gets one row, from its own pixels alone, through every interface."""

import csv
import io
import pickle

import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import binary_opening, gaussian_filter

from selfsim import ImageError, ParameterError, SimilarityFeatures, similarity_features
from selfsim.files import ImageFile
from selfsim.textures import Region, label_regions, region_features, tile_corners, windows
from selfsim.textures.batches.cases import Case
from selfsim.textures.batches.rows import Job, Recipe, measure_jobs, split
from tests.image_files import noise, save


def disc(shape, row, column, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - row, columns - column) < radius


IMAGE = noise(40, 50)
LABELS = 1 * disc((40, 50), 15, 15, 14) + 2 * disc((40, 50), 30, 40, 6)
LABELS[2, 40:43] = 5
LABELS[34:, :6] = LABELS[4:9, 44:] = 9  # one label in two pieces

masks = st.lists(
    st.tuples(*[st.integers(0, 25)] * 2, *[st.integers(1, 14)] * 2), min_size=1, max_size=8
)


def drawn(boxes):
    labels = np.zeros((40, 50), int)
    for label, (top, left, height, width) in enumerate(boxes):
        labels[top : top + height, left : left + width] = 1 + label % 3
    return labels


def rows_of(*arguments, **options):
    table = region_features(*arguments, **options)
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def numbers(rows):
    named = [[row[name] for name in row if name.startswith("C_")] for row in rows]
    return np.array(
        [[np.nan if cell in ("", None) else cell for cell in row] for row in named], float
    )


def printed(run):
    assert run.status == 0, run.err
    return list(csv.DictReader(io.StringIO(run.out)))


@given(masks, st.sampled_from([4, 8]))
def test_tiles_lie_inside_and_reach_all_that_a_tile_can_reach(boxes, tile):
    inside = drawn(boxes) > 0
    covered = np.zeros_like(inside)
    for top, left in tile_corners(inside, tile):
        covered[top : top + tile, left : left + tile] = True
    assert_array_equal(covered, binary_opening(inside, np.ones((tile, tile))))
    (row,) = rows_of(IMAGE, inside, tile=tile)
    assert (row["pixels"], row["coverage"]) == (inside.sum(), covered.sum() / inside.sum())
    assert row["tiles"] == len(tile_corners(inside, tile))


def test_overlapping_tiles_share_their_pixels_weight():
    inside = np.zeros(IMAGE.shape, bool)
    inside[:4, :12] = inside[4, :4] = True  # three tiles in a line, and one a pixel lower
    assert tile_corners(inside, 4).tolist() == [[0, 0], [0, 4], [0, 8], [1, 0]]
    each = [
        similarity_features(IMAGE[r : r + 4, c : c + 4])[1, 1] for r, c in tile_corners(inside, 4)
    ]
    weight = 4 + 12 / 2  # the grid has two rows, so the lower tile is of the grid too
    assert rows_of(IMAGE, inside, tile=4)[0]["C_1_1"] == pytest.approx(np.mean(each))

    inside[4, :4], inside[4, 1:5] = False, True  # now it lies off the grid
    assert tile_corners(inside, 4).tolist() == [[0, 0], [0, 4], [0, 8], [1, 1]]
    added = similarity_features(IMAGE[1:5, 1:5])[1, 1]
    expected = (np.mean(each[:3]) * (52 - weight) + added * weight) / 52
    assert rows_of(IMAGE, inside, tile=4)[0]["C_1_1"] == pytest.approx(expected)


def test_by_default_every_label_has_a_row_with_the_sizes_that_fit(cli, tmp_path):
    image, labels = save(tmp_path / "a.png", IMAGE), save(tmp_path / "b.png", LABELS.astype("u1"))
    rows = printed(cli("features", image, "--labels", labels))
    assert [row["label"] for row in rows] == ["1", "2", "5", "9"]
    assert [int(row["pixels"]) for row in rows] == [(n == LABELS).sum() for n in (1, 2, 5, 9)]
    assert [float(row["coverage"]) for row in rows] == [1, 1, 0, 1]
    names = "C_1_1", "C_1_1_tile32", "C_1_1_tile16", "C_1_1_tile8", "C_1_1_tile4"
    assert [sum(bool(row[name]) for name in names) for row in rows] == [3, 2, 0, 1]
    assert rows[0]["mask"] == str(labels)

    alone = rows_of(IMAGE, labels=LABELS, tile=8)
    assert [float(row["C_2_1_tile8"]) for row in rows[:2]] == [row["C_2_1"] for row in alone[:2]]
    estimator = SimilarityFeatures()
    assert_array_equal(
        estimator.fit_transform(label_regions(image, labels).values()), numbers(rows)
    )
    assert estimator.get_feature_names_out().tolist() == [n for n in rows[0] if n[:2] == "C_"]


def test_the_estimator_keeps_to_64_where_every_region_holds_it():
    image = noise(70, 70)
    large, small = Region(image, disc((70, 70), 35, 35, 48)), Region(image, disc((70, 70), 9, 9, 9))
    fitted = SimilarityFeatures(max_level=1).fit([image, large])
    assert fitted.tiles_ == (64,)
    with pytest.warns(UserWarning, match="tile="):
        assert np.isnan(fitted.transform([large, small])).tolist() == [[False] * 2, [True] * 2]


@given(masks, st.booleans())
def test_a_label_is_measured_as_if_it_were_alone(boxes, invariant):
    labels, options = drawn(boxes), {"tile": (4, 8), "invariant": invariant}
    together = numbers(rows_of(IMAGE, labels=labels, **options))
    present = np.unique(labels)[1:]
    alone = [Region(np.where(labels == n, IMAGE, 1e30), labels, n) for n in present]
    assert_allclose(SimilarityFeatures(**options).transform(alone), together, atol=1e-12)
    packed = [Region(IMAGE, labels == n) for n in present]
    assert_array_equal(SimilarityFeatures(**options).transform(packed), together)


@pytest.mark.parametrize(
    "options",
    [
        {"extended": True},
        {"extended": True, "rotation_invariant": True, "scales": (1, 2)},
        {"invariant": True, "acceptable_error": 0.3, "variant": "pfaic", "bounds": (1, 0.5, 2)},
    ],
    ids=str,
)
def test_no_pixel_outside_a_region_counts_whatever_is_measured(options):
    rows = rows_of(IMAGE, labels=LABELS, tile=(4, 8, 16), **options)
    changed = np.where(LABELS == 1, IMAGE, 255 - IMAGE.T.reshape(IMAGE.shape))
    (alone,) = rows_of(changed, labels=LABELS, label=1, tile=(4, 8, 16), **options)
    assert None not in list(alone.values())[11:]
    assert alone == rows[0]


def test_a_regions_size_does_not_leak_into_its_features():
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(288, 288)), 1)
    large = disc(texture.shape, 144, 144, 144)
    small = np.kron(np.arange(1, 145).reshape(12, 12), disc((24, 24), 11.5, 11.5, 12))
    sizes = {"tile": (4, 8, 16)}
    of_small = numbers(rows_of(texture, labels=small, **sizes))
    (of_large,) = numbers(rows_of(texture, large, **sizes))
    standard_error = of_small.std(0) / 12
    assert (abs(of_small.mean(0) - of_large) < 4 * standard_error).all()
    assert_allclose(of_small.mean(0), of_large, rtol=0.05)


def test_slices_are_pooled_by_the_pixels_measured(cli, tmp_path):
    volume = noise(4, 24, 24)
    inside = np.stack([disc((24, 24), 12, 12, radius) for radius in (0, 11, 7, 2)])
    scan, mask = tmp_path / "scan.nii", tmp_path / "mask.nii"
    for path, values in (scan, volume), (mask, inside):
        nibabel.Nifti1Image(values.astype("u1").T, np.diag([-1, -1, 3, 1])).to_filename(path)
    (pooled,) = printed(cli("features", scan, "--mask", mask, "--tile", 8))
    slices = printed(cli("features", scan, "--mask", mask, "--tile", 8, "--per-slice"))
    assert ([row["page"] for row in slices], pooled["page"]) == (["1", "2", "3"], "")
    measured = [int(row["pixels"]) * float(row["coverage"]) for row in slices]
    assert_allclose(numbers([pooled])[0], np.average(numbers(slices[:2]), 0, measured[:2]))
    assert float(pooled["coverage"]) == pytest.approx(sum(measured) / inside.sum())

    regions = [Region(scan, mask), Region(volume, inside), label_regions(scan, mask)[1]]
    assert_array_equal(SimilarityFeatures(8).transform(regions), numbers([pooled] * 3))
    scaled = SimilarityFeatures(8, invariant=True).transform(regions[:1])
    assert_allclose(scaled, numbers([pooled]) / volume[inside].std())


def test_time_points_are_not_pooled(tmp_path):
    series, path = noise(2, 3, 8, 8), tmp_path / "a.tif"
    tifffile.imwrite(path, series, imagej=True, metadata={"axes": "TZYX"})
    mask = np.ones((3, 8, 8), bool)
    mask[:, :, 7] = False
    rows = rows_of(path, mask, tile=4)
    assert [(row["time"], row["pixels"]) for row in rows] == [(0, 168), (1, 168)]
    assert_array_equal(numbers(rows[1:]), numbers(rows_of(series[1], mask, tile=4)))
    with pytest.raises(ImageError, match="time points"):
        SimilarityFeatures(4).transform([Region(path, mask)])


def test_pixels_without_data_are_outside():
    inside = LABELS == 1
    holed = np.where(inside, IMAGE, np.nan)
    transparent = np.dstack([IMAGE, inside * np.uint8(255)])
    wanted = SimilarityFeatures(8, invariant=True).transform([Region(IMAGE, inside)] * 3)
    got = SimilarityFeatures(8, invariant=True).transform(
        [holed, transparent, Region(holed, IMAGE >= 0)]
    )
    assert_allclose(got, wanted)
    assert [row["pixels"] for row in rows_of(holed, labels=LABELS)] == [inside.sum(), 0, 0, 0]


def test_what_gives_no_feature_at_all_is_named(cli, tmp_path):
    image, labels = save(tmp_path / "a.png", IMAGE), save(tmp_path / "b.png", LABELS.astype("u1"))
    run = cli("features", image, "--labels", labels, "--tile", 32)
    assert (len(printed(run)), "No region holds a tile of 32 px" in run.err) == (4, True)
    holed = IMAGE.astype(float)
    holed[::5, ::5] = np.nan
    with pytest.raises(ImageError, match="No tile of 8 px fits between its NaN"):
        SimilarityFeatures(8).transform([holed])
    regions = label_regions(np.where(LABELS == 2, np.nan, IMAGE), LABELS)
    assert np.isnan(SimilarityFeatures(4).transform(regions.values())[:, 0]).tolist() == [
        0,
        1,
        1,
        0,
    ]


def test_a_thin_volume_is_not_taken_for_colours():
    volume, inside = noise(12, 12, 4), np.ones((12, 12, 4), bool)
    inside[0] = False
    with pytest.raises(ImageError, match="axes="):
        region_features(volume, inside)
    wanted = numbers(rows_of(volume.T, inside.T, tile=4))
    assert_array_equal(numbers(rows_of(volume, inside, tile=4, axes="XYZ")), wanted)
    labels = np.zeros((4, 12, 12), int)
    labels[:2, 2:9, 3:7] = 1
    (region,) = label_regions(volume.T, labels).values()
    wanted = numbers(rows_of(volume.T, labels=labels, tile=4))
    assert_array_equal(SimilarityFeatures(4).transform([region]), wanted)


def test_each_page_has_its_own_pixel_type(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(noise(8, 8), metadata=None)
        file.write(noise(9, 9, dtype="u2"), metadata=None)
    rows = rows_of(tmp_path / "a.tif", tile=8)
    assert [(row["pixel_type"], row["pixels"]) for row in rows] == [("uint8", 64), ("uint16", 81)]


def test_channels_share_one_row(cli, tmp_path):
    stack, path = noise(3, 40, 50, dtype="u2"), tmp_path / "a.ome.tif"
    names = {"Name": ["DAPI", "GFP", "RFP"]}
    tifffile.imwrite(
        path, stack, photometric="minisblack", metadata={"axes": "CYX", "Channel": names}
    )
    labels = save(tmp_path / "b.png", LABELS.astype("u1"))
    options = "--tile", 4, "--invariant", "--label", 2, "--label", 1
    rows = printed(
        cli("features", path, "--labels", labels, "--channel", 2, "--channel", "GFP", *options)
    )
    assert list(rows[0])[-3::2] == ["C_1_0_tile4_channel2", "C_1_0_tile4_GFP"]
    each = [
        rows_of(stack[at], labels=LABELS, label=[1, 2], tile=4, invariant=True) for at in (2, 1)
    ]
    assert_array_equal(numbers(rows), np.hstack([numbers(one) for one in each]))
    assert (
        "no label 3" in cli("features", path, "--labels", labels, "--channel", 0, "--label", 3).err
    )


def test_a_labels_region_keeps_its_colours():
    rgb = noise(40, 50, 3)
    region = label_regions(rgb, LABELS)[2]
    blue = SimilarityFeatures(4, channel="blue").transform([region])
    assert_array_equal(blue, SimilarityFeatures(4).transform([Region(rgb[..., 2], LABELS == 2)]))


def test_a_name_means_the_same_in_every_table():
    def table(**options):
        (row,) = rows_of(IMAGE, LABELS == 1, **options)
        return {name: value for name, value in row.items() if "_tile" in name}

    every = table(scales=(1, 2, 4))
    for options in {}, {"tile": (8, 16)}, {"tile": 16, "scales": (2,)}, {"scales": (1, 4)}:
        assert table(**options).items() < every.items()
        assert table(**options)


def test_levels_apply_to_each_tile_as_far_as_it_has_them():
    names = SimilarityFeatures((4, 8, 16), min_level=2, max_level=3).get_feature_names_out()
    assert [name for name in names if name[2] == name[4]] == [
        "C_2_2_tile16",
        "C_3_3_tile16",
        "C_2_2_tile8",
    ]


def test_a_cmyk_pillow_image_gives_its_files_row(tmp_path):
    picture = Image.fromarray(noise(8, 8, 3)).convert("CMYK")
    picture.save(tmp_path / "a.tif")
    rows = SimilarityFeatures(8).transform([picture, tmp_path / "a.tif"])
    assert rows[0].all()
    assert_array_equal(*rows)


@pytest.mark.parametrize(
    "options", [{"tile": 4, "variant": "pfaic", "bounds": "auto"}, {}], ids=str
)
def test_a_generator_gives_what_its_list_does(options):
    regions = list(label_regions(IMAGE, LABELS).values())
    assert_array_equal(
        SimilarityFeatures(**options).fit_transform(iter(regions)),
        SimilarityFeatures(**options).fit_transform(regions),
    )


@pytest.mark.parametrize("invariant", [False, True])
def test_cutting_a_region_into_windows_keeps_its_coverage_and_a_rectangles_row(
    monkeypatch, invariant
):
    options = {"tile": (4, 8), "invariant": invariant}
    whole, by_label = rows_of(IMAGE, **options), rows_of(IMAGE, labels=LABELS, **options)
    monkeypatch.setattr(windows, "CORE", 11)
    assert_allclose(numbers(rows_of(IMAGE, **options)), numbers(whole))
    cut = rows_of(IMAGE, labels=LABELS, **options)
    for name in "pixels", "coverage":
        assert [row[name] for row in cut] == [row[name] for row in by_label]
    assert_allclose(numbers(cut), numbers(by_label), rtol=0.1)
    shifted = [np.pad(array, ((3, 0), (5, 0))) for array in (IMAGE, LABELS)]
    assert rows_of(shifted[0], labels=shifted[1], **options) == cut


@pytest.fixture
def slide(tmp_path):
    """Two small regions at the far ends of a wide, tiled image."""
    image, labels = np.tile(noise(64, 64), (1, 80)), np.zeros((64, 5120), "u1")
    labels[:20, 30:50], labels[30:, 5000:5030] = 1, 2
    tifffile.imwrite(tmp_path / "slide.tif", image, tile=(64, 64))
    return Case(
        "slide", tmp_path / "slide.tif", save(tmp_path / "labels.png", labels), by_label=True
    )


def test_only_a_slides_regions_are_read(slide, monkeypatch):
    boxes, page = [], ImageFile.page
    monkeypatch.setattr(ImageFile, "page", lambda *given: boxes.append(given[3]) or page(*given))
    rows_of(slide.image, labels=slide.mask, tile=8)
    assert boxes == [(0, 30, 20, 50), (30, 5000, 64, 5030)]


def test_a_slides_regions_can_be_measured_apart(slide, monkeypatch):
    def rows(jobs):
        return [row for found in measure_jobs(jobs, recipe, 1) for row in found.rows]

    monkeypatch.setattr("selfsim.textures.batches.rows._SPLIT_PIXELS", 0)
    recipe = Recipe.of(by_label=True, masked=True, tile=8)
    parts = pickle.loads(pickle.dumps(split(Job(slide), recipe)))
    assert len(parts) == len(rows(parts)) == 2
    assert rows(parts) == rows([Job(slide)])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((IMAGE,), {"label": 1}, "Give a mask"),
        ((IMAGE,), {"roi": "a"}, "Give a mask"),
        ((IMAGE, LABELS), {"labels": LABELS}, "not both"),
        ((IMAGE, LABELS), {"label": 0}, "background"),
        ((IMAGE, LABELS), {"label": "1"}, "whole number"),
        ((IMAGE, LABELS), {"tile": []}, "at least one"),
        ((IMAGE, LABELS), {"tile": "8"}, "whole number"),
        ((IMAGE, LABELS), {"per_slice": "yes"}, "True or False"),
        ((IMAGE, LABELS), {"tiles": 8}, "no option 'tiles'"),
    ],
)
def test_options_that_make_no_sense_are_refused(arguments, options, message):
    with pytest.raises(ParameterError, match=message):
        region_features(*arguments, **options)
