"""Channels, slices and time points keep their meaning, and display settings are not data."""

import os

import imagecodecs
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.color import rgb2hed

from selfsim import FileError, ParameterError, read_image
from selfsim.files import Box, ImageFile, files_of, find_images, open_image, read_labels, read_pages
from tests.image_files import noise, save
from tests.volume_files import inside_of, pages_of, regions_of

TZC = noise(2, 3, 4, 6, 7, dtype="u2")
NAMES = ["DAPI", "GFP", "red", "Cy5"]
GREY, RGB = noise(6, 7), noise(6, 7, 3)


@pytest.mark.parametrize("kind", ["TZCYX", "CTZYX", "ZCTYX", "TZYXC", "imagej", "truncated"])
def test_hyperstacks(tmp_path, kind):
    path = tmp_path / "a.tif"
    if kind.isupper():
        pixels = TZC.transpose(["TZCYX".index(axis) for axis in kind])
        metadata = {"axes": kind, "Channel": {"Name": NAMES}}
        options = {"planarconfig": "contig"} if kind.endswith("C") else {}
        metadata = {"axes": "TZYXS"} if options else metadata
        tifffile.imwrite(
            path,
            pixels,
            ome=True,
            photometric="minisblack",
            metadata=metadata,
            extrasamples=[0] * 3 if options else None,
            **options,
        )
    else:
        metadata = {"axes": "TZCYX", "Labels": NAMES * 6}
        tifffile.imwrite(path, TZC, imagej=True, truncate=kind == "truncated", metadata=metadata)
    with open_image(path) as image:
        assert image.sizes == {"time": 2, "z": 3, "channel": 4, "y": 6, "x": 7}
        assert image.needs_channel
        assert kind == "TZYXC" or image.channels == tuple(NAMES)
    for channel, number in [(3, 3)] if kind == "TZYXC" else [(3, 3), ("gfp", 1), ("red", 2)]:
        assert_array_equal(pages_of(path, channel), TZC[:, :, number].reshape(6, 6, 7))
    for channel in None, 4, "blue", "eosin":
        with pytest.raises(ParameterError, match="channel"):
            pages_of(path, channel)
    inside = noise(3, 6, 7, high=1)
    assert_array_equal(inside_of(path, inside), [*inside, *inside])


def test_the_images_of_an_ome_file_stay_apart_with_their_own_units(tmp_path):
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(TZC[0, 0, :2], metadata={"axes": "ZYX", **sizes})
        tiff.write(TZC[1, 0, :2], metadata={"axes": "ZYX"})
    with open_image(tmp_path / "a.ome.tif") as image:
        assert [image.position(page) for page in range(4)] == [(0, 0), (0, 1), (1, 0), (1, 1)]
        assert image.page(1).spacing == pytest.approx((5e-4, 2.5e-4))
        assert image.page(2).spacing is None
        assert_array_equal(image.page(3).pixels, TZC[1, 0, 1])


def test_an_ome_image_in_several_files(tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" '
            f'DimensionOrder="XYCZT" SizeX="7" SizeY="6" SizeC="2" SizeZ="1" SizeT="1">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"c{c}.ome.tif", TZC[0, 0, c], description=xml, metadata=None)
    first, second = sorted(tmp_path.iterdir())
    assert_array_equal(read_image(first, channel=1), TZC[0, 0, 1])
    assert files_of(first) == (first, second)
    assert list(find_images(tmp_path)) == [first]
    second.unlink()
    with pytest.raises(FileError, match="missing"):
        read_image(first, channel=1)


def test_imagej_colour_tables_are_not_data(tmp_path):
    blue = np.outer([0, 0, 256], np.arange(256)).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, colormap=blue)
    inverted = {"photometric": "miniswhite", "description": "ImageJ=1.54\n", "metadata": None}
    tifffile.imwrite(tmp_path / "b.tif", GREY, **inverted)
    for path in tmp_path.iterdir():
        assert_array_equal(read_image(path), GREY)


def test_imagej_stores_signed_values_with_an_offset(tmp_path):
    description = "ImageJ=1.54\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value\n"
    stored = np.array([[32768, 32769, 32000]], "u2")
    tifffile.imwrite(tmp_path / "a.tif", stored, description=description, metadata=None)
    assert read_labels(tmp_path / "a.tif").tolist() == [[0, 1, -768]]
    assert read_image(tmp_path / "a.tif").tolist() == [[0, 1, -768]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [3, 4])
def test_a_short_stack_that_tifffile_stored_as_colours(tmp_path, count):
    deep, labels = TZC[0, 0, :count], noise(count, 6, 7, high=1)
    for name, planes in ("deep", deep), ("byte", deep.astype("u1")), ("labels", labels):
        tifffile.imwrite(
            tmp_path / f"{name}.tif", planes, photometric="rgb", planarconfig="separate"
        )
    assert_array_equal(pages_of(tmp_path / "deep.tif"), deep)
    assert_array_equal(read_image(tmp_path / "deep.tif", channel=count - 1), deep[-1])
    assert_array_equal(regions_of(tmp_path / "deep.tif", tmp_path / "labels.tif")[1, None], labels)
    with pytest.raises(ParameterError, match="--axes"):
        read_image(tmp_path / "byte.tif")
    assert_array_equal(pages_of(tmp_path / "byte.tif", axes="ZYX"), deep.astype("u1"))
    assert len(pages_of(tmp_path / "byte.tif", axes="SYX")) == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "ZYXC", "XYCZ"])
@pytest.mark.parametrize("name", ["a.npy", "a.tif", None])
def test_axes_can_be_given(tmp_path, axes, name):
    source = np.ascontiguousarray(TZC[0].transpose(["ZCYX".index(axis) for axis in axes]))
    if name:
        (np.save if name == "a.npy" else tifffile.imwrite)(tmp_path / name, source)
    assert_array_equal(pages_of(tmp_path / name if name else source, 3, axes=axes), TZC[0, :, 3])


@pytest.mark.parametrize(("name", "write"), [("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_a_short_last_axis_must_be_named(tmp_path, name, write):
    write(tmp_path / name, bands := noise(32, 40, 5))
    with pytest.raises(ParameterError, match="YXC"):
        pages_of(tmp_path / name, 4)
    assert_array_equal(pages_of(tmp_path / name, 4, axes="YXC")[0], bands[..., 4])


def test_a_print_resolution_in_whole_dots_a_centimetre(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, resolution=(118, 118), resolutionunit="centimeter")
    assert next(read_pages(tmp_path / "a.tif")).spacing is None


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii"])
def test_vectors_are_channels_and_not_colours(tmp_path, name):
    vectors = SimpleITK.GetImageFromArray(RGB.astype("f4"), isVector=True)
    SimpleITK.WriteImage(vectors, str(tmp_path / name))
    assert_array_equal(read_image(tmp_path / name, channel=2), RGB[..., 2])
    with pytest.raises(ParameterError, match="--channel"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("extra", ["unspecified", "unassalpha"])
def test_a_band_beside_the_colours(tmp_path, extra):
    bands = noise(6, 7, 4)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", extrasamples=[extra])
    with open_image(tmp_path / "a.tif") as image:
        assert image.channels == ("red", "green", "blue", "3")
        assert_array_equal(image.page(0, 3).pixels, bands[..., 3])
        assert_array_equal(image.page(0).pixels, pages_of(bands[..., :3])[0])


@pytest.mark.parametrize(("name", "stain"), [("Hematoxylin", 0), ("eosin", 1), ("DAB", 2)])
def test_stains_are_scikit_images(tmp_path, name, stain):
    expected = rgb2hed(RGB)[..., stain]
    assert_allclose(read_image(save(tmp_path / "a.png", RGB), channel=name), expected, atol=1e-14)
    for same in RGB.astype("u2") * 257, RGB / 255:
        assert_allclose(pages_of(same, name)[0], expected, atol=1e-14)
    with pytest.raises(ParameterError, match="no channel"):
        pages_of(GREY, name)


@pytest.mark.parametrize("mode", ["CMYK", "P", "LA", "1", "I;16", "F"])
def test_a_pillow_image_is_read_as_its_file(tmp_path, mode):
    image = Image.fromarray(RGB if mode in ("CMYK", "P") else GREY).convert(mode)
    image.save(tmp_path / "a.tif")
    assert_array_equal(pages_of(image)[0], read_image(tmp_path / "a.tif"))


def test_pixels_that_are_not_data(tmp_path):
    valid = GREY > 60
    nowhere = [(42113, "s", 0, "-9999", True)]
    tifffile.imwrite(
        tmp_path / "a.tif", np.where(valid, GREY, np.float32(-9999)), extratags=nowhere
    )
    save(tmp_path / "a.png", np.dstack([GREY, valid.astype("u1")]))
    for source in (
        *tmp_path.iterdir(),
        np.where(valid, GREY, np.nan),
        np.ma.array(GREY, mask=~valid),
    ):
        with open_image(source) as image:
            assert image.may_lack_data
            assert_array_equal(image.page(0).valid, valid)
    with open_image(GREY) as image:
        assert not image.may_lack_data
        assert image.page(0).valid is None


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "bmp"])
@pytest.mark.parametrize(("dpi", "size"), [(144, None), (300, None), (254, 0.1), (50800, 5e-4)])
def test_a_print_resolution_is_not_the_specimens(tmp_path, suffix, dpi, size):
    (page,) = read_pages(save(tmp_path / f"a.{suffix}", GREY, dpi=(dpi, dpi)))
    assert page.spacing == (size and pytest.approx((size, size)))


def test_jpeg_2000_keeps_its_depth(tmp_path):
    deep = noise(6, 7, 3, dtype="u2")
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, reversible=True))
    assert_array_equal(read_image(tmp_path / "a.jp2", channel="blue"), deep[..., 2])


def test_a_4_bit_grey_bmp_of_os2(tmp_path):
    header = (
        b"BM" + np.array([78, 0, 74, 12], "<u4").tobytes() + np.array([4, 1, 1, 4], "<u2").tobytes()
    )
    (tmp_path / "a.bmp").write_bytes(
        header + np.arange(16, dtype="u1").repeat(3).tobytes() + b"\x0f\x72\0\0"
    )
    assert read_image(tmp_path / "a.bmp").tolist() == [[0, 15, 7, 2]]


@pytest.mark.parametrize("change", ["truncated", "rewritten"])
@pytest.mark.parametrize("name", ["a.npy", "a.nii", "a.tif"])
def test_a_file_that_changes_while_it_is_open(tmp_path, name, change):
    path, stack = tmp_path / name, noise(5, 128, 128)
    if name == "a.nii":
        nibabel.Nifti1Image(stack.T, None).to_filename(path)
    else:
        (np.save if name == "a.npy" else tifffile.imwrite)(path, stack)
    os.utime(path, (0, 0))
    with ImageFile(path) as image:
        assert_array_equal(image.page(0, box=Box(3, 4, 9, 20)).pixels, stack[0, 3:9, 4:20])
        with path.open("r+b") as file:
            file.seek(1000)
            file.truncate() if change == "truncated" else file.write(bytes(70_000))
        with pytest.raises(FileError, match="changed while it was being read"):
            image.page(3)
