"""Finding the object in scans, photographs and label images."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import selfsim
from selfsim import ImageError
from selfsim.shapes import ShapeIndex, extract, split_objects
from tests.shapes_cases import OUTLINES, disc, from_text, save, shape

MASK = np.pad(shape("crown", 160, 20), 40)
NOISE = np.random.default_rng(0).normal(size=MASK.shape)


def scan(noise=0, ink=60, paper=235):
    return np.rint(np.where(MASK, ink, paper) + noise * NOISE).clip(0, 255).astype(np.uint8)


def overlap(found, expected=MASK):
    return (found & expected).sum() / (found | expected).sum()


y, x = np.indices(MASK.shape)
EDGES = {
    "left": x < 2,
    "corner": (x > 234) | (y < 3),
    "wedge": x < y / 25 - 3,
    "frame": (np.minimum(x, y) < 2) | (np.maximum(x, y) > 237),
    "wide frame": (np.minimum(x, y) < 15) | (np.maximum(x, y) > 228),
}


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(("noise", "ink"), [(0, 60), (4, 60), (2, 190)])
@pytest.mark.parametrize("polarity", ["auto", "dark"])
def test_reading_46_a_scanners_edge_is_no_part_of_the_object(edge, noise, ink, polarity):
    picture = np.where(EDGES[edge], 10, scan(noise, ink))
    np.testing.assert_array_equal(extract(picture, polarity=polarity), MASK)
    assert len(split_objects(picture, polarity=polarity)) == 1


def test_reading_46_an_edge_that_touches_the_object_is_cut_off():
    picture = scan()[:, np.flatnonzero(MASK.any(axis=0))[0] :].copy()
    expected = picture < 100
    picture[:, :2] = 60
    assert overlap(extract(picture), expected) > 0.99


def test_reading_46_a_frame_of_the_objects_own_tone_may_be_a_margin():
    picture = np.where(EDGES["frame"], 60, scan())
    with pytest.raises(ImageError, match=r"dark object inside a frame.*polarity"):
        extract(picture)
    np.testing.assert_array_equal(extract(picture, polarity="dark"), MASK)
    np.testing.assert_array_equal(extract(picture, polarity="light"), picture > 100)


BOXY = {
    "L": ("#..", "#..", "###"),
    "U": ("#.#", "#.#", "###"),
    "H": ("#.#", "###", "#.#"),
    "E": ("####", "#...", "####", "#...", "####"),
    "notched": (".#####", "######", "######", "######"),
    "thin U": (*["#..........#"] * 11, "#" * 12),
}


@pytest.mark.parametrize("name", BOXY)
@pytest.mark.parametrize("is_light", [True, False])
def test_reading_47_a_tight_crop_needs_its_polarity_and_a_margin_does_not(name, is_light):
    mask = np.kron(from_text(*BOXY[name]), np.ones((15, 15), bool))
    picture = np.where(mask == is_light, 255, 0).astype(np.uint8)
    with pytest.raises(ImageError, match="polarity"):
        extract(picture)
    np.testing.assert_array_equal(extract(picture, polarity="light" if is_light else "dark"), mask)
    for margin in 1, 3, 9:
        padded = np.pad(picture, margin, constant_values=0 if is_light else 255)
        np.testing.assert_array_equal(extract(padded), np.pad(mask, margin))


@pytest.mark.parametrize("is_light", [True, False])
@pytest.mark.parametrize("values", [[65535], [65535, 30000, 9000], [-9999.0], [-3e38, 1e6]])
def test_reading_48_hot_pixels_are_not_the_object(is_light, values, backend):
    picture = np.rint(100 + 400 * (is_light == MASK) + 3 * NOISE)
    picture[5, 5 : 5 + 9 * len(values) : 9] = values
    np.testing.assert_array_equal(extract(picture, backend=backend), MASK)


@pytest.mark.parametrize("place", [(0, 0), (5, 9), (120, 120)])
def test_reading_48_one_transparent_or_missing_pixel_changes_nothing(place, tmp_path):
    alpha, floats = np.full_like(scan(), 255), scan().astype(np.float32)
    alpha[place], floats[place] = 0, np.nan
    for name, pixels in ("a.png", np.dstack([scan() * (alpha > 0), alpha])), ("a.tif", floats):
        np.testing.assert_array_equal(selfsim.read_shape(save(pixels, tmp_path / name)), MASK)


def with_bar(picture, tone=0, ticks=False, left=165):
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, 222, left + 60, 225), tone)
    draw.text((left + 5, 200), "10 mm", tone, font_size=18, stroke_width=0.5)
    for tick in range(0, 61 * ticks, 30):
        draw.line((left + tick, 222, left + tick, 231), tone)
    return np.asarray(image)


@pytest.mark.parametrize(
    "picture",
    [
        with_bar(scan()),
        with_bar(scan(4), ticks=True),
        with_bar(scan(0, 0, 255), left=10),
        with_bar(scan(1, 25, 8), 255),
        with_bar(scan(), left=179),
    ],
    ids=["plain", "ticks", "two tones", "brighter than a dim object", "on the border"],
)
def test_reading_49_a_scale_bar_goes_with_its_lettering(picture):
    np.testing.assert_array_equal(extract(picture), MASK)
    np.testing.assert_array_equal(extract(picture, parts="largest"), MASK)
    assert extract(picture, parts="all")[223].any()


def test_reading_49_something_else_in_the_picture_needs_a_choice():
    picture = scan(3)
    picture[3:26, 3:26][disc(10)] = 130
    with pytest.raises(ImageError, match=r"--parts largest or --parts all.*--objects"):
        extract(picture)
    np.testing.assert_array_equal(extract(picture, parts="largest"), MASK)
    assert extract(picture, parts="all").sum() == MASK.sum() + disc(10).sum()


@pytest.mark.parametrize("letter", "ij!?=%")
def test_reading_49_the_parts_of_a_letter_stay(letter):
    image = Image.new("L", (200, 200), 255)
    ImageDraw.Draw(image).text((40, 10), letter, 0, font_size=140, font=None)
    two_tones = np.where(np.asarray(image) < 128, 0, 255)
    np.testing.assert_array_equal(extract(two_tones), two_tones == 0)
    assert overlap(extract(image), two_tones == 0) > 0.95


def test_reading_49_two_specimens_in_one_mask_need_a_choice():
    tray = np.hstack([MASK, MASK]).astype(np.uint8)
    with pytest.raises(ImageError, match="--objects"):
        extract(tray)
    np.testing.assert_array_equal(extract(tray, parts="all"), tray)


@pytest.mark.parametrize("light", [0.45 + x / 440, 1 - ((x - 120) ** 2 + (y - 120) ** 2) / 57600])
@pytest.mark.parametrize(("ink", "paper"), [(100, 230), (220, 90)])
def test_reading_50_a_grey_photograph_under_uneven_light(light, ink, paper):
    np.testing.assert_array_equal(extract(np.rint(scan(3, ink, paper) * light)), MASK)


def photograph(colour, background, shadow):
    light = 1 - 0.25 * ((x - 90) ** 2 + (y - 100) ** 2) / 150**2
    shade = 1 - shadow * ndimage.gaussian_filter(np.roll(MASK, (9, 12), (0, 1)) * 1.0, 3)
    veins = 1 + 0.25 * np.sin(x / 3)[..., None]
    pixels = np.where(MASK[..., None], veins * colour, shade[..., None] * background)
    pixels[118:121, 118:121] = 255  # glare
    return (pixels * light[..., None] + 3 * NOISE[..., None]).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("colour", "background", "shadow"),
    [
        ((50, 110, 40), (240, 238, 230), 0.45),
        ((200, 190, 90), (235, 235, 235), 0.35),
        ((190, 70, 60), (60, 135, 70), 0.3),  # equally bright
        ((150, 100, 50), (40, 70, 180), 0.4),
        ((200, 170, 120), (12, 12, 14), 0),
        ((60, 60, 62), (230, 225, 200), 0.15),
    ],
)
def test_reading_50_a_photograph_on_a_plain_background(colour, background, shadow, tmp_path):
    pixels = photograph(colour, background, shadow)
    for given in pixels, pixels / 255, save(pixels, tmp_path / "a.jpg", quality=85):
        assert overlap(extract(given)) > 0.95
    assert extract(Image.fromarray(pixels))[119, 119]


def cells(count, size=24):
    labels = np.zeros((size * -(-count // 10), size * 10), np.uint16)
    for n in range(count):
        top, left = n // 10 * size, n % 10 * size
        labels[top : top + size, left : left + size] = shape("crown", size, 30 * n) * (n + 1)
    return labels


@pytest.mark.parametrize("count", [2, 40, 300])
def test_reading_51_each_label_is_an_object(count, tmp_path):
    labels = cells(count)
    for given in labels, labels.astype(float), save(labels, tmp_path / "labels.png"):
        areas = sorted(mask.sum() for mask in split_objects(given).values())
        assert areas == sorted(np.bincount(labels.ravel())[1:])


def test_reading_51_labels_that_touch_stay_apart(tmp_path):
    labels = np.kron([[0, 0, 0, 0], [0, 7, 200, 0], [0, 7, 1, 1]], np.ones((9, 9))).astype("u1")
    boxes = [(9, 9, 27, 18), (9, 18, 18, 27), (18, 18, 27, 36)]
    palette = (
        np.random.default_rng(0).integers(1, 255, (256, 3), np.uint8)
        * (np.arange(256) > 0)[:, None]
    )
    indexed = Image.fromarray(labels)
    indexed.putpalette(palette.tobytes())
    indexed.save(tmp_path / "indexed.png")
    for given in labels, tmp_path / "indexed.png", save(palette[labels], tmp_path / "rgb.png"):
        assert list(split_objects(given)) == boxes
    assert len(split_objects(np.kron([[1, 2], [3, 4]], np.ones((9, 9))))) == 4  # no background


def test_reading_51_classes_are_split_and_soft_edges_are_not_labels():
    labels = cells(20)
    assert len(split_objects(np.where(labels, 1 + labels % 2, 0))) == 20
    soft = np.rint(ndimage.gaussian_filter(np.hstack([MASK, MASK]) * 255.0, 1.5))
    assert len(split_objects(soft)) == 2
    assert len(split_objects(np.rint(20 * np.exp(-((x - 120) ** 2 + (y - 120) ** 2) / 2e3)))) == 1


def test_reading_52_pixels_are_made_square(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    squashed = np.pad(shape("kite", 180)[::3], 3).astype(np.uint8)
    volume = nibabel.Nifti1Image(squashed.T[..., None], np.diag([1, 3, 3, 1]))
    nibabel.save(volume, tmp_path / "kite.nii")
    found = selfsim.read_shape(tmp_path / "kite.nii")
    assert overlap(found[10:-8, 3:-3], shape("kite", 180)) > 0.95
    index = ShapeIndex().add([squashed, *map(shape, OUTLINES)], ["squashed", *OUTLINES])
    for objects in False, True:
        assert index.query(tmp_path / "kite.nii", objects=objects).rows[0][2] == "kite"
