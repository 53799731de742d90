"""DICOM series, their encodings, and the regions that are drawn on them."""

import shutil

import highdicom
import imagecodecs
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from pydicom import encaps, uid
from pydicom.sr.codedict import codes

from selfsim import FileError, ImageError, ParameterError, read_image
from selfsim.files import files_of, find_images, open_image, read_pages
from selfsim.files.folders import listed_masks
from tests.image_files import noise, save_dicom
from tests.volume_files import (
    Volume,
    contours_of,
    dataset,
    inside_of,
    pages_of,
    regions_of,
    save_rtstruct,
)

PAGES = noise(5, 10, 12, dtype="i2", high=999)
RING, BAR = np.zeros((2, *PAGES.shape), "u1")
RING[[0, 1, 4], 1:8, 2:9], RING[1, 3:5, 4:6], BAR[1:3, 6:9, :11] = 1, 0, 1
IMAGE = Volume.axial(PAGES)


@pytest.fixture
def series(tmp_path):
    return IMAGE.save(tmp_path / "ct")


def slice_file(series, number):
    return next(p for p in series.iterdir() if pydicom.dcmread(p).InstanceNumber == number)


def test_a_folder_of_slices_is_one_volume_in_the_order_of_position(tmp_path, series):
    shutil.copy(slice_file(series, 2), series / "a copy.dcm")
    rtstruct = save_rtstruct(series / "RS.dcm", {"ring": contours_of(Volume.axial(RING))})
    assert list(find_images(tmp_path)) == list(find_images(series)) == [series]
    assert list(listed_masks(series)) == [rtstruct]
    assert_array_equal(pages_of(series), PAGES)
    assert len(files_of(series)) == 6


def test_several_series_are_told_apart(tmp_path):
    IMAGE.save(tmp_path, SeriesInstanceUID="1.2.5", SeriesNumber=3, SeriesDescription="venous")
    Volume.axial(PAGES + 1).save(tmp_path, SeriesInstanceUID="1.2.6")
    found = {path.name: pages_of(path) for path in find_images(tmp_path)}
    assert_array_equal(found.pop("series=3"), PAGES)
    assert_array_equal(found.pop("series=1.2.6"), PAGES + 1)
    assert not found
    with pytest.raises(FileError, match=r"series=3 \(CT venous, 5 slices\)"):
        pages_of(tmp_path)


def test_slices_at_one_position_are_time_points(series):
    Volume.axial(PAGES + 1).save(series, AcquisitionNumber=2)
    assert_array_equal(pages_of(series), [*PAGES, *PAGES + 1])
    slice_file(series, 3).unlink()
    with pytest.raises(FileError, match="add the missing ones"):
        pages_of(series)


@pytest.mark.parametrize("gone", [[3], [2, 3], [2, 3, 5]])
def test_a_missing_slice_is_named(series, gone):
    before, after = (slice_file(series, number).name for number in (gone[0] - 1, 4))
    for number in gone:
        slice_file(series, number).unlink()
    with pytest.raises(FileError, match=f"missing between {before} at .* and {after} at -61 mm"):
        pages_of(series)


def test_a_damaged_slice_is_named(series):
    path = slice_file(series, 5)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(FileError, match=path.name):
        pages_of(series)


def test_thicker_slices_are_no_gap_and_keep_their_places(tmp_path):
    heights, thicknesses = [-70, -67, -64, -58, -52], [3, 3, 3, 6, 6]
    for data, z, thickness in zip(IMAGE.slices(), heights, thicknesses, strict=True):
        data.ImagePositionPatient[2], data.SliceThickness = z, thickness
        data.save_as(tmp_path / f"{z}.dcm", enforce_file_format=True)
    labels = noise(7, 10, 12, high=1)
    mask = Volume.axial(labels).save(tmp_path / "m.nii")
    assert_array_equal(inside_of(tmp_path, mask), labels[[0, 1, 2, 4, 6]])


def test_a_tilted_gantry(tmp_path):
    affine = IMAGE.affine.copy()
    affine[1, 2] = 1  # each slice lies two rows further back
    series = Volume(PAGES.T, affine).save(tmp_path / "ct")
    labels = noise(5, 18, 12, high=1)
    expected = [labels[z, 2 * z : 2 * z + 10] for z in range(5)]
    assert_array_equal(inside_of(series, Volume.axial(labels).save(tmp_path / "m.nii")), expected)


def test_a_multi_frame_file_takes_the_mask_of_its_conversion(tmp_path):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.5, 0.5])],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    frames = [
        dataset(PlanePositionSequence=[dataset(ImagePositionPatient=[-20.25, 31.5, z])])
        for z in range(-58, -71, -3)
    ]
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    path = save_dicom(tmp_path / "a.dcm", PAGES[::-1], **groups)
    assert_array_equal([page.pixels for page in read_pages(path)], PAGES[::-1])
    assert_array_equal(pages_of(path), PAGES)
    mask = Volume.axial(RING).stored(flips=[1]).save(tmp_path / "m.nii")
    assert_array_equal(inside_of(path, mask), RING)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_contours_on_a_series_and_on_its_conversion(tmp_path, series, order):
    rtstruct = save_rtstruct(tmp_path / "RS.dcm", {"ring": contours_of(Volume.axial(RING))})
    assert_array_equal(inside_of(series, rtstruct), RING)
    converted = IMAGE.stored(order, [0, 1]).save(tmp_path / "a.nii")
    assert_array_equal(inside_of(converted, rtstruct), RING)


def test_contours_across_the_finest_plane(tmp_path):
    image = Volume.axial(PAGES, (3, 0.5, 0.5)).save(tmp_path / "a.nii")
    ring = Volume.axial(RING, (3, 0.5, 0.5))
    rtstruct = save_rtstruct(tmp_path / "RS.dcm", {"ring": contours_of(ring)})
    assert_array_equal(inside_of(image, rtstruct), RING.transpose(2, 0, 1)[:, ::-1])


def test_contours_between_the_slices_hold_for_half_of_their_distance(tmp_path, series):
    drawn = Volume.axial(BAR[1:3], (0.5, 0.5, 6), (-20.25, 31.5, -68.5))
    rtstruct = save_rtstruct(tmp_path / "RS.dcm", {"bar": contours_of(drawn)})
    assert_array_equal(inside_of(series, rtstruct), BAR[[1, 1, 1, 1, 0]])


def test_a_centre_on_a_contour_is_inside(tmp_path, series):
    corners = np.array([(2, 1, 0, 1), (6, 1, 0, 1), (2, 5, 0, 1)]) @ IMAGE.affine[:3].T
    rows, columns = np.ogrid[:10, :12]
    inside = inside_of(series, save_rtstruct(tmp_path / "RS.dcm", {"a": [corners]}))
    assert_array_equal(inside[0], (columns >= 2) & (rows >= 1) & (rows + columns <= 7))


def save_seg(path, kind, layers):
    descriptions = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Mass, "MANUAL")
        for number, name in enumerate(layers, 1)
    ]
    pixels = np.stack(list(layers.values()), -1)
    pixels = 0.2 + 0.6 * pixels if kind == "FRACTIONAL" else pixels
    names = "1.2.7", 9, "1.2.8", 1, "maker", "model", "1", "1"
    highdicom.seg.Segmentation(list(IMAGE.slices()), pixels, kind, descriptions, *names).save_as(
        path
    )
    return path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["RTSTRUCT", "BINARY", "FRACTIONAL", "LABELMAP"])
def test_named_regions(tmp_path, series, kind):
    layers = {"Ring": RING, "Bar": BAR & ~RING if kind == "LABELMAP" else BAR}
    path = tmp_path / "regions.dcm"
    if kind == "RTSTRUCT":
        rois = {name: contours_of(Volume.axial(layer)) for name, layer in layers.items()}
        save_rtstruct(path, rois | {"Isocentre": [[(0, 0, 0)]]})
    else:
        save_seg(path, kind, layers)
    regions = regions_of(series, path)
    assert list(regions) == [(1, "Ring"), (2, "Bar")]
    assert_array_equal(list(regions.values()), list(layers.values()))
    assert_array_equal(inside_of(series, path, roi="bar"), layers["Bar"])
    assert_array_equal(inside_of(series, path, roi=["Ring", "Bar"]), RING | BAR)
    assert list(regions_of(series, path, roi="Bar")) == [(2, "Bar")]
    for roi in None, "liver":
        with pytest.raises(ParameterError, match=r"Ring, Bar\b"):
            inside_of(series, path, roi=roi)


def test_contours_that_do_not_belong_to_the_image(tmp_path, series):
    rois = {"ring": contours_of(Volume.axial(RING))}
    with pytest.raises(ImageError, match="another scan"):
        inside_of(series, save_rtstruct(tmp_path / "RS.dcm", rois, frame="1.9"))
    with pytest.raises(ImageError, match="has no position"):
        inside_of(PAGES, tmp_path / "RS.dcm")
    with pytest.raises(FileError, match="--mask"):
        read_image(tmp_path / "RS.dcm")
    tilted = {"a": [[(-19, 32, -70), (-16, 32, -67), (-16, 35, -64)]]}
    with pytest.raises(ImageError, match="oblique"):
        inside_of(series, save_rtstruct(tmp_path / "RS.dcm", tilted))


ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12),
    uid.JPEGLossless: lambda a: imagecodecs.jpeg8_encode(
        a, lossless=True, predictor=6, bitspersample=12
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(
        a, codecformat="j2k", bitspersample=12
    ),
}


@pytest.mark.parametrize("kind", ["u2", "i2"])
@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_lossless_encodings(tmp_path, syntax, kind):
    pixels = (PAGES[0] - (500 if kind == "i2" else 0)).astype(kind)
    data = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", pixels, bits=12))
    stored = pixels.view("u2") & (0xFFFF if syntax == uid.JPEGLSLossless else 0xFFF)
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encaps.encapsulate([bytes(ENCODERS[syntax](stored))])
    data["PixelData"].VR = "OB"
    data.save_as(tmp_path / "a.dcm")
    assert_array_equal(read_image(tmp_path / "a.dcm"), pixels)


@pytest.mark.parametrize("palette", [False, True])
def test_big_endian_without_file_meta(tmp_path, palette):
    data = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", PAGES[0].astype("u2")))
    data = pydicom.Dataset(dict(data.items()))
    data.PixelData, table = PAGES[0].astype(">u2").tobytes(), np.arange(1000) * 7
    for colour in ("Red", "Green", "Blue") if palette else ():
        data.PhotometricInterpretation = "PALETTE COLOR"
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [1000, 0, 16])
        data.add_new(f"{colour}PaletteColorLookupTableData", "OW", table.astype(">u2").tobytes())
    data.save_as(tmp_path / "IM1", implicit_vr=False, little_endian=False)
    assert_array_equal(read_image(tmp_path / "IM1"), table[PAGES[0]] if palette else PAGES[0])


@pytest.mark.parametrize(
    ("tags", "valid"),
    [
        ([("SS", -2000)], [False, True, True, True]),
        ([("US", 65536 - 2000)], [False, True, True, True]),
        ([("SS", -1500), ("SS", -2000)], [False, False, False, True]),
    ],
)
def test_padding_is_not_data(tmp_path, tags, valid):
    stored = np.array([[-2000, -1999, -1500, 0]], "i2")
    data = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", stored, RescaleIntercept=-1024))
    for tag, (kind, value) in enumerate(tags, 0x00280120):
        data.add_new(tag, kind, value)
    data.save_as(tmp_path / "a.dcm")
    with open_image(tmp_path / "a.dcm") as image:
        assert image.may_lack_data
        assert image.page(0).valid.tolist() == [valid]
