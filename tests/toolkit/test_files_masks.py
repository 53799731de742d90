"""What is inside a mask, and which regions a label image holds."""

import io

import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from selfsim import FileError, ImageError, ParameterError
from selfsim.files import read_labels
from selfsim.textures import region_features
from tests.image_files import noise, save
from tests.volume_files import Volume, inside_of, regions_of

GREY = noise(64, 96)
DISC = np.hypot(*np.ogrid[-30:34, -26:70]) < 21
WHITE = DISC * np.uint8(255)
STRIPES = np.broadcast_to(np.arange(96) // 8, GREY.shape)


def once_jpeg(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize(
    "mask",
    [
        DISC,
        DISC * -3,
        DISC * 0.25,
        DISC * (STRIPES + 1),
        DISC * np.where(STRIPES % 3, STRIPES, 255),
        once_jpeg(WHITE, 50),
        once_jpeg(WHITE, 95),
        np.where(DISC, 0.6, 0.1) + GREY / 1000,
    ],
)
def test_masks_of_the_disc(mask):
    assert_array_equal(inside_of(GREY, mask)[0], DISC)


def test_a_smoothed_mask_keeps_its_upper_half():
    soft = gaussian_filter(WHITE, 1.5)
    assert_array_equal(inside_of(GREY, soft)[0], soft >= 128)
    with pytest.raises(ImageError, match="blurred mask"):
        regions_of(GREY, soft)


@pytest.mark.parametrize("ink", [(128, 128, 128), (255, 0, 0), (255, 0, 0, 255), (0, 0, 0, 255)])
def test_a_soft_brush_of_any_colour(ink):
    share = gaussian_filter(DISC * 1.0, 2)
    painted = (share[..., None] * ink).round().astype("u1")
    if len(ink) == 4:
        painted[..., :3] = ink[:3]
    inside = inside_of(GREY, painted)[0]
    assert inside[share > 0.51].all()
    assert not inside[share < 0.49].any()


def test_many_labels_beside_a_large_one_are_not_a_soft_mask():
    labels = np.where(STRIPES < 4, np.arange(64)[:, None] // 4 * 6 + STRIPES, 101 * DISC)
    assert_array_equal(inside_of(GREY, labels)[0], labels > 0)


def test_an_array_that_may_be_in_nibabels_order(tmp_path):
    cube, slab = noise(2, 6, 6, 6, high=1)
    for inside in slab[:5], cube:
        scan = Volume.axial(inside).save(tmp_path / "a.nii")
        with pytest.raises(ImageError, match=r"mask\.T"):
            inside_of(scan, inside.T)
        assert_array_equal(inside_of(scan, inside, axes="ZYX"), inside)


def test_a_mask_of_one_value_is_the_whole_image():
    assert inside_of(GREY, np.full(GREY.shape, 255)).all()


@pytest.mark.parametrize(
    "mask", [DISC + 1, 2 * DISC - 1, np.where(DISC[..., None], (255, 0, 0), 255).astype("u1")]
)
def test_a_mask_without_zero_is_refused_but_has_labels(mask):
    with pytest.raises(ImageError, match=r"no 0 .* --labels"):
        inside_of(GREY, mask)
    assert any((inside == DISC).all() for inside in regions_of(GREY, mask).values())


@pytest.mark.parametrize("mask", [GREY, GREY * 1.5])
def test_other_soft_values_need_a_threshold(mask):
    with pytest.raises(ImageError, match="--threshold"):
        inside_of(GREY, mask)
    assert_array_equal(inside_of(GREY, mask, threshold=99)[0], mask > 99)


def test_an_image_may_be_its_own_mask(tmp_path):
    path = save(tmp_path / "a.png", GREY * DISC)
    assert_array_equal(inside_of(path, path)[0], GREY * DISC != 0)


def test_lossy_files(tmp_path):
    with pytest.raises(FileError, match="lossy"):
        inside_of(GREY, save(tmp_path / "m.webp", WHITE))
    assert_array_equal(inside_of(GREY, save(tmp_path / "m.webp", WHITE, lossless=True))[0], DISC)
    lossy = {"compression": "jpeg2000", "compressionargs": {"level": 35, "reversible": False}}
    tifffile.imwrite(tmp_path / "m.tif", WHITE, **lossy)
    assert np.count_nonzero(read_labels(tmp_path / "m.tif")) > DISC.sum()
    assert_array_equal(inside_of(GREY, tmp_path / "m.tif")[0], DISC)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (DISC[::2, ::2], r"shape \(32, 48\) and the image \(64, 96\)"),
        (np.stack([DISC] * 5), "its mask has 5"),
        (np.where(DISC, 1, np.nan), "NaN"),
        (0 * DISC, "empty"),
    ],
)
def test_masks_that_do_not_serve(mask, cause):
    with pytest.raises(ImageError, match=cause):
        inside_of(GREY, mask)


@pytest.mark.parametrize("values", [(0, 3, 7), (0, -2, 2**40), (0.0, 1.0, 70000.0)])
def test_any_whole_numbers_are_labels(values):
    labels = np.take(values, STRIPES % 3)
    regions = regions_of(GREY, labels)
    assert [label for label, _ in regions] == sorted(values[1:])
    assert all((inside == (labels == label)).all() for (label, _), inside in regions.items())


def test_a_gif_stack_keeps_its_indices(tmp_path):
    palette = [[255, 255, 255], [255, 0, 0], [0, 0, 255]]
    stack = noise(3, 6, 7, high=2)
    frames = [Image.fromarray(frame) for frame in stack]
    for frame in frames:
        frame.putpalette(np.ravel(palette).tolist())
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], optimize=False)
    assert_array_equal([read_labels(tmp_path / "a.gif", page=n) for n in range(3)], stack)


def test_white_is_one_label_on_every_page(tmp_path):
    colours = np.array([[[(255, 255, 255), (0, 0, 0)]], [[(255, 255, 255), (0, 0, 255)]]], "u1")
    tifffile.imwrite(tmp_path / "m.tif", colours, photometric="rgb")
    regions = regions_of(noise(2, 1, 2, 1), tmp_path / "m.tif")
    assert {label: inside.sum() for (label, _), inside in regions.items()} == {255: 1, 0xFFFFFF: 2}


def test_a_label_that_resampling_loses_keeps_its_row():
    labels = DISC.astype("u1")
    labels[63, 95] = 2
    table = region_features(GREY, labels=labels, tile=4, pixel_size=1, spacing=4)
    pixels = [row[table.columns.index("pixels")] for row in table.rows]
    assert pixels == [DISC[2::4, 2::4].sum(), 0]


def test_a_stack_of_labels_that_is_called_channels(tmp_path):
    labels = noise(5, 6, 7, high=1)
    tifffile.imwrite(tmp_path / "m.tif", labels, imagej=True)
    assert_array_equal(inside_of(noise(5, 6, 7), tmp_path / "m.tif"), labels)


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_turned_photograph(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    photo, tagged = (
        save(tmp_path / n, a, exif=exif) for n, a in [("a.jpg", GREY), ("t.png", WHITE)]
    )
    shown = np.asarray(ImageOps.exif_transpose(Image.open(tagged)))
    stored_file, shown_file = save(tmp_path / "m.png", WHITE), save(tmp_path / "s.png", shown)
    with pytest.raises(ParameterError, match="--mask-orientation"):
        inside_of(photo, stored_file)
    cases = [(tagged, None), (shown, None), (stored_file, "stored"), (shown_file, "shown")]
    for mask, drawn in cases + [(shown_file, None)] * (orientation == 6):
        assert_array_equal(inside_of(photo, mask, mask_orientation=drawn)[0], shown > 0)


@pytest.mark.parametrize("values", [(4, 9), (1, 1)])
@pytest.mark.parametrize("named", [True, False])
def test_the_layers_of_a_slicer_segmentation(tmp_path, named, values):
    layers = np.array([[DISC] * 2, [np.roll(DISC, 9, 1), 0 * DISC]], "u1")
    image = Volume.axial([GREY] * 2)
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": np.vstack([[np.nan] * 3, image.affine[:3, :3]]),
        "space origin": image.affine[:3, 3],
    }
    names = ["tumour", "XXdem"] if named else [None, None]
    for layer, name in enumerate(names if named else ()):
        fields = {"Name": name, "Layer": layer, "LabelValue": values[layer]}
        header |= {f"Segment{layer}_{key}": str(value) for key, value in fields.items()}
    path, scan = tmp_path / "a.seg.nrrd", image.save(tmp_path / "a.nii")
    nrrd.write(str(path), (layers.T * np.uint8(values)).transpose(3, 0, 1, 2), header)
    path.write_bytes(path.read_bytes().replace(b"XXdem", "Ödem".encode()))
    names = [name and name.replace("XX", "Ö") for name in names]
    regions = regions_of(scan, path)
    assert list(regions) == list(zip((4, 9) if values[0] == 4 else (1, 2), names, strict=True))
    assert_array_equal(list(regions.values()), layers)
    assert_array_equal(inside_of(scan, path), layers.any(0))
    if named:
        assert_array_equal(inside_of(scan, path, roi="ödem"), layers[1])
    else:
        with pytest.raises(ParameterError, match="names none"):
            inside_of(scan, path, roi="ödem")
