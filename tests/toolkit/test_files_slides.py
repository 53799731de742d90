"""Slides are read by region and by level, and take coarse masks and outlines."""

import json

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.measure import grid_points_in_poly

from selfsim import ImageError, LimitError, ParameterError
from selfsim.files import Box, ReadOptions, open_image, place_labels, place_mask, stored
from selfsim.files.readers import png
from tests.image_files import noise, save, save_png
from tests.volume_files import inside_of, pages_of, regions_of

FULL = noise(130, 203, 3)
LEVELS = [FULL, FULL[::2, ::2], FULL[::4, ::4]]


@pytest.fixture(autouse=True)
def every_page_counts_as_large(monkeypatch):
    monkeypatch.setattr(stored, "SMALL_PAGE", 0)


def save_pyramid(path, kind="subifds"):
    with tifffile.TiffWriter(path, ome=kind == "ome") as tiff:
        for number, level in enumerate(LEVELS):
            tiff.write(
                level,
                tile=(32, 48),
                compression="zlib",
                resolution=(20000, 20000),
                resolutionunit="centimeter",
                subifds=2 if kind in ("subifds", "ome") and not number else None,
                subfiletype=int(number > 0 and kind != "unflagged"),
                metadata={} if kind == "ome" else None,
            )
    return path


@pytest.mark.parametrize("kind", ["subifds", "ome", "flagged", "unflagged"])
def test_a_pyramid_is_one_image_with_levels(tmp_path, kind):
    path = save_pyramid(tmp_path / "a.tif", kind)
    for number, level in enumerate(LEVELS):
        with open_image(path, ReadOptions(level=number)) as image:
            assert (len(image), image.levels) == (1, [(130, 203), (65, 102), (33, 51)])
            assert image.spacing == pytest.approx([5e-4 * 2**number] * 2)
            assert_array_equal(image.page(0, "green").pixels, level[..., 1])
    assert_array_equal(pages_of(path, "red", spacing=1e-3)[0], LEVELS[1][..., 0])
    with pytest.raises(ParameterError, match=r"2 \(51 × 33\)"):
        pages_of(path, level=3)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">"},
        {"rowsperstrip": 7, "compression": "lzw", "predictor": True},
        {"tile": (32, 48)},
        {"tile": (32, 48), "planarconfig": "separate", "compression": "zlib"},
    ],
    ids=str,
)
def test_a_box_is_a_crop(tmp_path, layout):
    deep = FULL.astype("u2") * 5
    pixels = np.moveaxis(deep, 2, 0) if "planarconfig" in layout else deep
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", metadata=None, **layout)
    with open_image(tmp_path / "a.tif") as image:
        for box in Box(0, 0, 1, 1), Box(31, 47, 33, 49), Box(100, 9, 130, 203):
            assert_array_equal(image.page(0, "blue", box).pixels, deep[*box.slices, 2])
        with pytest.raises(ParameterError, match="not within"):
            image.page(0, box=Box(0, 0, 131, 5))


def test_a_slide_of_ten_billion_pixels_is_read_only_where_the_region_is(tmp_path):
    side, tile = 25 * 4096, np.zeros((4096, 4096), "u1")
    tile[:130, :203] = FULL[..., 0]
    tiles = (
        imagecodecs.zlib_encode(tile) if number == 7 * 25 + 20 else b"" for number in range(25 * 25)
    )
    layout = {"shape": (side, side), "dtype": "u1", "tile": tile.shape, "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **layout)
    coarse = np.zeros((1600, 1600), "u1")
    coarse[7 * 64 : 7 * 64 + 2, 20 * 64 : 20 * 64 + 3] = 1
    with open_image(tmp_path / "a.tif") as image, place_mask(coarse, image) as (patch,):
        assert patch.inside().all()
        assert_array_equal(image.page(0, box=patch.box).pixels, FULL[:128, :192, 0])
        with pytest.raises(LimitError):
            image.page(0)


@pytest.mark.parametrize("level", [0, 1, 2])
@pytest.mark.parametrize("factor", [1, 2, 8])
def test_masks_of_any_level_fit_every_level(tmp_path, level, factor):
    coarse = noise(17, 26, high=2)
    labels = coarse.repeat(8, 0).repeat(8, 1)[:130, :203]
    slide, step = save_pyramid(tmp_path / "a.tif"), 2**level
    tifffile.imwrite(tmp_path / "m.tif", labels[::factor, ::factor], tile=(16, 16))
    for mask in tmp_path / "m.tif", save(tmp_path / "m.png", labels[::factor, ::factor]):
        assert_array_equal(inside_of(slide, mask, level=level)[0], labels[::step, ::step] > 0)
        assert_array_equal(
            regions_of(slide, mask, level=level)[2, None][0], labels[::step, ::step] == 2
        )


@pytest.mark.parametrize(("bits", "colour"), [(1, 0), (4, 3), (8, 0)])
def test_a_large_png_is_read_by_box(tmp_path, monkeypatch, bits, colour):
    monkeypatch.setattr(png, "LARGE", 64 * 203 * 2)  # bands of two rows
    labels = noise(130, 203, high=2**bits - 1).cumsum(0, "u1") % max(2, 2**bits - 1)
    labels[:9] = labels[50:60] = 0
    path = tmp_path / "m.png"
    if bits == 8:
        path.write_bytes(imagecodecs.png_encode(labels, filter=imagecodecs.PNG.FILTER.PAETH))
    else:
        save_png(path, labels, bits, colour, **({"PLTE": bytes(48)} if colour else {}))
    with open_image(path) as image:
        assert image.stored.by_box
        assert_array_equal(image.labels(0).pixels, labels)
    assert_array_equal(inside_of(FULL, path, threshold=0)[0], labels > 0)


def test_a_mask_out_of_proportion_is_refused(tmp_path):
    with pytest.raises(ImageError, match="in proportion"):
        inside_of(save_pyramid(tmp_path / "a.tif"), np.ones((30, 30)))


@pytest.mark.parametrize("compression", [33003, 33004])
def test_aperio_and_libvips_store_luma_and_chroma(tmp_path, compression):
    ycbcr = np.asarray(Image.fromarray(FULL[:32, :32]).convert("YCbCr"))
    tile = imagecodecs.jpeg2k_encode(ycbcr, codecformat="j2k", reversible=True, mct=False)
    description = "Aperio Image Library v10\n32x32 J2K/YUV16 Q=70|AppMag = 20|MPP = 0.4990"
    layout = {"shape": ycbcr.shape, "dtype": "u1", "tile": (32, 32), "compression": compression}
    path = tmp_path / "a.svs"
    tifffile.imwrite(
        path, iter([tile]), photometric="rgb", description=description, metadata=None, **layout
    )
    with open_image(path) as image:
        assert image.spacing == (0.000499, 0.000499)
        assert_allclose(image.page(0, "blue").pixels.astype(int), FULL[:32, :32, 2], atol=3)


def feature(kind, rings, shape="Polygon", **properties):
    geometry = {"type": shape, "coordinates": rings}
    properties |= {"objectType": "annotation", "classification": {"name": kind}}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def square(left, top, side):
    return [[left + side * x, top + side * y] for x, y in [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]]


@pytest.mark.parametrize("level", [0, 2])
def test_qupath_annotations(tmp_path, level):
    features = [
        feature("Tumor", [square(8, 12, 40), square(16, 20, 8)], name="core"),
        feature("Tumor", [5, 5], "Point"),
        feature("Stroma", [[square(40, 40, 20)], [square(180, 100, 80)]], "MultiPolygon"),
    ]
    path = tmp_path / "a.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    expected = np.zeros((2, 130, 203), bool)
    expected[0, 12:52, 8:48], expected[0, 20:28, 16:24] = True, False
    expected[1, 40:60, 40:60] = expected[1, 100:, 180:] = True
    slide, expected = save_pyramid(tmp_path / "a.tif"), expected[:, None, :: 2**level, :: 2**level]
    regions = regions_of(slide, path, level=level)
    assert list(regions) == [(1, "core"), (3, "Stroma")]
    assert_array_equal(list(regions.values()), expected)
    assert_array_equal(inside_of(slide, path, level=level, roi="Tumor"), expected[0])
    with pytest.raises(ParameterError, match=r"Tumor, Stroma\. Choose with --roi"):
        inside_of(slide, path)


def test_any_polygon_holds_the_centres_that_scikit_image_finds(tmp_path):
    corners = np.random.default_rng(1).uniform(-20, 220, (30, 2))
    (tmp_path / "a.json").write_text(json.dumps([feature("a", [corners.tolist()])]))
    expected = grid_points_in_poly((130, 203), corners[:, ::-1] - 0.501)
    assert_array_equal(inside_of(FULL, tmp_path / "a.json")[0], expected)


def test_outlines_that_do_not_overlap_share_a_layer(tmp_path):
    cells = [feature("cell", [square(left, 5, 10)]) for left in (0, 20, 25, 40)]
    (tmp_path / "a.geojson").write_text(json.dumps(cells))
    with open_image(FULL) as image, place_labels(tmp_path / "a.geojson", image) as patches:
        assert [patch.layer for patch in patches] == [0, 0, 1, 0]
