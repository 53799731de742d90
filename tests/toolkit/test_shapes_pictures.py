import numpy as np
import pytest
from PIL import Image

import selfsim
from selfsim import ImageError, LimitError, ParameterError
from selfsim.shapes import ShapeIndex, extract, split_objects
from tests.shapes_cases import OUTLINES, disc, drawing, save, shape

GREY = drawing("crown", 96, 20)
MASK = GREY > 127


def tinted(back, fore):
    share = GREY[..., None] / 255
    return np.rint(share * fore + (1 - share) * back).astype(np.uint8)


KINDS = {
    "light on dark.png": MASK,
    "dark on light.png": ~MASK,
    "dark on light.gif": ~MASK,
    "anti-aliased.png": GREY,
    "anti-aliased dark.bmp": 255 - GREY,
    "low contrast.png": 100 + GREY // 8,
    "16-bit.png": 30000 - 100 * GREY.astype(np.uint16),
    "yellow on white.png": tinted((255, 255, 255), (255, 255, 0)),
    "alpha only.png": np.dstack([np.zeros((96, 96, 3), np.uint8), GREY]),
    "alpha over noise.png": np.dstack(
        [np.random.default_rng(0).integers(0, 255, (96, 96), "u1"), GREY]
    ),
    "opaque.png": np.dstack([255 - GREY, np.full_like(GREY, 255)]),
    "noisy.jpg": np.clip(np.random.default_rng(0).normal(220 - 0.7 * GREY, 15), 0, 255).astype(
        "u1"
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_silhouette_gives_the_same_shape(name, backend, tmp_path):
    found = selfsim.read_shape(save(KINDS[name], tmp_path / name), backend=backend)
    is_clear = abs(GREY - 127.5) > (70 if name == "noisy.jpg" else 16)
    assert found.dtype == bool
    np.testing.assert_array_equal(found[is_clear], MASK[is_clear])


@pytest.mark.parametrize("invert", [False, True])
def test_one_bit_files_and_shapes_that_touch_the_border(invert, tmp_path):
    rows, columns = np.nonzero(MASK)
    tight = MASK[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    Image.fromarray(tight ^ invert).save(tmp_path / "bits.png")
    np.testing.assert_array_equal(selfsim.read_shape(tmp_path / "bits.png"), tight)


def test_specks_do_not_move_the_box(tmp_path):
    speckled = MASK.copy()
    speckled[1, 1] = speckled[90:92, 90:92] = True
    np.testing.assert_array_equal(selfsim.read_shape(save(speckled, tmp_path / "a.png")), MASK)
    assert ShapeIndex("fdg").add([MASK], ["crown"]).distances([speckled]) == 0


def test_an_even_border_names_the_file_and_asks_for_the_polarity(tmp_path):
    half = np.arange(20) < np.full((20, 1), 10)
    path = save(half, tmp_path / "half.png")
    with pytest.raises(ImageError, match=r"half\.png.*polarity"):
        selfsim.read_shape(path)
    np.testing.assert_array_equal(selfsim.read_shape(path, polarity="dark"), ~half)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda mask: mask.astype(">i2") * -7,
        lambda mask: mask / 3,
        lambda mask: mask.tolist(),
        lambda mask: (mask * np.uint8(255)).view(bool),
        lambda mask: np.broadcast_to(mask, mask.shape),
    ],
)
def test_any_kind_of_array(convert):
    np.testing.assert_array_equal(extract(convert(MASK)), MASK)


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((4, 4), bool), ImageError, "empty"),
        (np.full((4, 4), 7), ImageError, "blank"),
        (np.zeros((4, 4, 5)), ImageError, "2-D"),
        (np.array([[0, np.nan]]), ImageError, "NaN"),
        (np.ones((1, 32769), bool), LimitError, "32768"),
    ],
)
def test_bad_pictures_are_refused(image, error, message, backend):
    with pytest.raises(error, match=message):
        extract(image, backend=backend)


def test_the_longest_side_is_accepted():
    strip = np.ones((2, 32768), bool)
    assert selfsim.shapes.shape_stages(strip).normalised.all()


def test_a_thin_drawing_is_recognised_by_default_and_refused_by_the_papers_method():
    circle = disc(300) & ~np.pad(disc(299), 1)
    frame = np.pad(np.zeros((400, 500), bool), 1, constant_values=True)
    index = ShapeIndex().add([circle, frame], ["circle", "frame"])
    assert index.nearest([frame.T, circle])[1].tolist() == [[1], [0]]
    with pytest.raises(ImageError, match=r"shape 0: .* so thin"):
        ShapeIndex("fdg").add([frame], ["frame"])


def test_objects_are_split_with_what_lies_in_their_holes():
    target = disc(20) ^ np.pad(disc(14), 6) ^ np.pad(disc(6), 14)
    picture = np.zeros((300, 400), bool)
    picture[2:45, 100:143], picture[60:290, 10:390], picture[50, 3] = target, True, True
    picture[48:57, 20:29] = True  # under 1% of the largest, and too large for a speck
    objects = split_objects(picture)
    assert list(objects) == [(3, 101, 44, 142), (48, 20, 57, 29), (60, 10, 290, 390)]
    np.testing.assert_array_equal(objects[3, 101, 44, 142], target[1:-1, 1:-1])


def test_each_object_and_each_page_is_a_query(tmp_path):
    index = ShapeIndex().add([shape(name) for name in OUTLINES], OUTLINES)
    kite, ell = shape("kite", 80, 50), shape("ell", 80, 200)
    both = save(~np.vstack([kite, ell]), tmp_path / "both.png")
    assert [row[2] for row in index.query(both, objects=True).rows] == ["kite", "ell"]

    book = save(kite, tmp_path / "book.tif", save_all=True, append_images=[Image.fromarray(ell)])
    rows = index.query(book).rows
    assert [(row[0][-6:], row[2]) for row in rows] == [("page 0", "kite"), ("page 1", "ell")]
    np.testing.assert_array_equal(selfsim.read_shape(book, page=1), ell)
    for silently_first in selfsim.read_shape, index.nearest, split_objects:
        with pytest.raises(ParameterError, match="2 pages"):
            silently_first(book)
