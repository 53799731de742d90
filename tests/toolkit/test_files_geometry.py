"""Volumes have one orientation, and a mask lies where its header puts it."""

import itertools

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from selfsim import FileError, ImageError, ParameterError, read_image
from selfsim.files import Box, ReadOptions, files_of, open_image, read_pages
from tests.image_files import noise
from tests.volume_files import Volume, inside_of, pages_of, regions_of

PAGES = noise(4, 10, 12, dtype="i2", high=999)
INSIDE = np.zeros(PAGES.shape, "u1")
INSIDE[1:3, 2:5, 1:8] = INSIDE[2, 5, 1] = 1
IMAGE, MASK = Volume.axial(PAGES), Volume.axial(INSIDE)


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))], ids=str)
def test_every_storage_order_gives_the_same_pages_and_region(tmp_path, order):
    plain_image, plain_mask = IMAGE.save(tmp_path / "a.nrrd"), MASK.save(tmp_path / "m.nrrd")
    for flips in itertools.product(*[([], [axis]) for axis in range(3)]):
        flips = [*itertools.chain(*flips)]
        image = IMAGE.stored(order, flips).save(tmp_path / "b.nii")
        mask = MASK.stored(order, flips).save(tmp_path / "n.nii")
        assert_array_equal(pages_of(image), PAGES)
        assert_array_equal(inside_of(image, plain_mask), INSIDE)
        assert_array_equal(inside_of(plain_image, mask), INSIDE)


@pytest.mark.parametrize(
    ("spacing", "expected", "pixel"),
    [
        ((0.5, 0.6, 3), PAGES, (0.6, 0.5)),
        ((1, 1, 1), PAGES, (1, 1)),
        ((1, 1, 0.6), PAGES, (1, 1)),  # no plane is finer than 1 mm, and this one is square
        ((0.5, 3, 0.6), PAGES.transpose(1, 0, 2)[:, ::-1], (0.6, 0.5)),  # coronal, head up
        ((3, 0.5, 0.6), PAGES.transpose(2, 0, 1)[:, ::-1], (0.6, 0.5)),  # sagittal
    ],
)
def test_a_volume_is_sliced_in_its_finest_plane(tmp_path, spacing, expected, pixel):
    path = Volume.axial(PAGES, spacing).stored((1, 2, 0), [1]).save(tmp_path / "a.nii.gz")
    assert_array_equal(pages_of(path), expected)
    assert_array_equal(read_image(path, page=1, canonical=True), expected[1])
    with open_image(path) as image:
        assert image.spacing == image.page(0).spacing == pixel
        assert_array_equal(image.page(2, box=Box(1, 2, 3, 7)).pixels, expected[2, 1:3, 2:7])


def test_by_default_pages_are_read_as_stored(tmp_path):
    flipped = IMAGE.stored(flips=[1, 2])
    pages = [page.pixels for page in read_pages(flipped.save(tmp_path / "a.nii"))]
    assert_array_equal(pages, flipped.voxels.T)


@pytest.mark.parametrize("name", ["m.npy", "m.tif", "m.nii", "m.mha", None])
def test_a_mask_without_geometry_lies_on_the_stored_voxels(tmp_path, name):
    image = IMAGE.stored((2, 0, 1), [1]).save(tmp_path / "a.nii")
    mask = np.ascontiguousarray(MASK.stored((2, 0, 1), [1]).voxels.T)
    path = tmp_path / str(name)
    if name == "m.nii":  # the identity, as programs write it when they are given no geometry
        nibabel.Nifti1Image(mask.T, np.eye(4)).to_filename(path)
    elif name == "m.mha":
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(mask), str(path))
    elif name == "m.tif":
        tifffile.imwrite(path, mask, photometric="minisblack")
    elif name:
        np.save(path, mask)
    assert_array_equal(inside_of(image, path if name else mask), INSIDE)


def test_an_identity_that_covers_the_same_voxels_is_geometry(tmp_path):
    image = Volume(PAGES.T, np.eye(4)).stored(flips=[0]).save(tmp_path / "a.nrrd")
    mask = Volume(INSIDE.T, np.eye(4)).save(tmp_path / "m.nrrd")
    assert_array_equal(inside_of(image, mask), INSIDE)


def test_cropped_shifted_and_missing_masks(tmp_path):
    image = IMAGE.save(tmp_path / "a.nii")
    cropped = MASK.cropped((1, 2, 1), (8, 6, 3)).save(tmp_path / "m.mha")
    assert_array_equal(inside_of(image, cropped), INSIDE)
    shifted = Volume.axial(INSIDE, origin=(-20.25 + 1.5, 31.5, -67)).save(tmp_path / "m.nii")
    assert_array_equal(inside_of(image, shifted), np.roll(INSIDE, (1, 3), (0, 2)))
    with pytest.raises(ImageError, match="misses the image"):
        inside_of(image, Volume.axial(INSIDE, origin=(3.75, 31.5, -70)).save(tmp_path / "m.nii"))
    with pytest.raises(ImageError, match="is empty"):
        inside_of(image, Volume.axial(0 * INSIDE).save(tmp_path / "m.nii"))


@pytest.mark.parametrize("angles", [(0, 0, 0), (0, 0, 0.5), (0.3, -0.2, 0.5)])
@pytest.mark.parametrize("spacing", [(1.1, 0.9, 4.3), (0.21, 0.33, 1.3)])
def test_labels_on_another_grid_are_resampled_as_itk_does(tmp_path, angles, spacing):
    affine = Volume.axial(PAGES, spacing, (-19.437, 31.134, -69.215)).affine
    affine[:3, :3] = np.reshape(SimpleITK.Euler3DTransform((0, 0, 0), *angles).GetMatrix(), (3, 3))
    affine[:3, :3] *= spacing
    image = IMAGE.save(tmp_path / "a.mha")
    labels = Volume(noise(9, 8, 5, high=3), affine).save(tmp_path / "l.mha")
    moved = SimpleITK.Resample(
        *(SimpleITK.ReadImage(str(path)) for path in (labels, image)),
        interpolator=SimpleITK.sitkNearestNeighbor,
    )
    expected = SimpleITK.GetArrayFromImage(moved)
    found = sum(label * inside for (label, _), inside in regions_of(image, labels).items())
    assert (found != expected).sum() <= 0.04 * np.count_nonzero(expected)  # centres near a face


def test_a_centre_between_two_voxels_falls_one_way_in_every_storage_order(tmp_path):
    image, coarse = IMAGE.save(tmp_path / "a.nii"), Volume.axial(INSIDE, (1, 1, 6))
    first = inside_of(image, coarse.save(tmp_path / "m.nii"))
    flipped = coarse.stored((1, 2, 0), [0, 1, 2]).save(tmp_path / "m.nii")
    assert_array_equal(inside_of(image, flipped), first)


@pytest.mark.parametrize("space", [{"space": "lps"}, {"space dimension": 2}])
def test_a_flipped_mask_in_two_dimensions(tmp_path, space):
    width = 3 if "space" in space else 2
    for name, pixels, way, y in ("a", PAGES[2], 1, 7), ("m", INSIDE[2, ::-1], -1, 7 + 4.5):
        directions = np.diag([0.5, 0.5 * way, 0])[:2, :width]
        header = space | {"space directions": directions, "space origin": [3, y, 9][:width]}
        nrrd.write(str(tmp_path / f"{name}.nrrd"), pixels.T, header)
    assert_array_equal(inside_of(tmp_path / "a.nrrd", tmp_path / "m.nrrd"), INSIDE[2:3])


def test_units_and_spaces_are_converted(tmp_path):
    image = nibabel.Nifti1Image(PAGES.T, IMAGE.affine * [[-1e-3], [-1e-3], [1e-3], [1]])
    image.header.set_xyzt_units("meter")
    image.to_filename(tmp_path / "a.nii")
    ras = Volume(MASK.voxels, MASK.affine * [[-1], [-1], [1], [1]])
    mask = ras.save(tmp_path / "m.nrrd", space="right-anterior-superior")
    assert_array_equal(inside_of(tmp_path / "a.nii", mask), INSIDE)


def test_one_mask_serves_every_time_point(tmp_path):
    affine = IMAGE.stored(flips=[2]).affine * [[-1], [-1], [1], [1]]
    voxels = np.stack([PAGES[::-1].T, PAGES[::-1].T + 1], -1)
    nibabel.Nifti1Image(voxels, affine).to_filename(path := tmp_path / "a.nii")
    with open_image(path) as image:
        assert image.sizes == {"time": 2, "z": 4, "channel": 1, "y": 10, "x": 12}
        assert image.position(5) == (1, 1)
    assert_array_equal(pages_of(path), [*PAGES, *PAGES + 1])
    assert_array_equal(inside_of(path, MASK.save(tmp_path / "m.nii")), [*INSIDE, *INSIDE])


@pytest.mark.parametrize(("name", "data"), [("a.nhdr", "a.raw.gz"), ("a.mhd", "a.raw")])
def test_a_header_names_its_data_file(tmp_path, name, data):
    path = IMAGE.save(tmp_path / name)
    assert_array_equal(pages_of(path), PAGES)
    assert files_of(path) == (path, tmp_path / data)
    (tmp_path / data).write_bytes((tmp_path / data).read_bytes()[:100])
    with pytest.raises(FileError, match="damaged"):
        pages_of(path)


def test_a_nifti_pair(tmp_path):
    nibabel.Nifti1Pair(PAGES.T, np.diag([-1, -1, 2, 1])).to_filename(tmp_path / "a.img")
    assert_array_equal(pages_of(tmp_path / "a.hdr"), PAGES)
    assert files_of(tmp_path / "a.hdr")[1] == tmp_path / "a.img"


def test_larger_pixels_are_means_and_smaller_ones_are_interpolated():
    means = PAGES[0].reshape(5, 2, 4, 3).mean((1, 3))
    assert_allclose(pages_of(PAGES[0], pixel_size=(0.3, 0.2), spacing=0.6)[0], means)
    finer = pages_of(np.array([[0, 4, 12]]), pixel_size=1, spacing=0.5)
    assert finer.tolist() == [[[0, 1, 3, 6, 10, 12]] * 2]
    assert (pages_of(np.full((9, 9), 0.1), pixel_size=1, spacing=1.37) == 0.1).all()
    assert pages_of(PAGES[0], pixel_size=2, spacing=2).dtype == PAGES.dtype


def test_a_resampled_box_is_a_crop_and_no_data_does_not_leak():
    pixels = PAGES[0].astype(float)
    pixels[4, 4] = np.nan
    with open_image(pixels, ReadOptions(pixel_size=1, spacing=1.5)) as image:
        whole, part = image.page(0), image.page(0, box=Box(1, 2, 5, 7))
    assert whole.spacing == (1.5, 1.5)
    assert_array_equal(part.pixels, whole.pixels[1:5, 2:7])
    assert np.argwhere(~whole.valid).tolist() == [[2, 2], [2, 3], [3, 2], [3, 3]]


def test_a_mask_follows_the_resampling():
    inside = inside_of(PAGES[2], INSIDE[2], pixel_size=1, spacing=0.5)
    assert_array_equal(inside[0], INSIDE[2].repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"spacing": 1}, "--pixel-size"),
        ({"spacing": 500, "pixel_size": 1}, "in millimetres"),
        ({"spacing": 0}, "positive"),
        ({"pixel_size": (1, 2, 3)}, "one length, or two"),
        ({"level": 1}, "no level 1"),
        ({"axes": "ZZ"}, "as in ZYX"),
        ({"axes": "ZYX"}, "one letter for each"),
    ],
)
def test_options_that_cannot_be_met(options, remedy):
    with pytest.raises(ParameterError, match=remedy):
        pages_of(PAGES[0], **options)
