"""Each kind of file gives the right values, and a damaged one is refused."""

import sys

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from selfsim import FileError, LimitError, ParameterError, read_image
from selfsim.files import read_labels, read_pages
from tests.image_files import noise, save, save_dicom, save_png

GREY = noise(6, 7)
RGB = noise(6, 7, 3)
STACK = noise(5, 6, 7, dtype="i2")


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    assert actual.dtype == np.asarray(expected).dtype.newbyteorder("=")


def luma(rgb):
    return ((rgb.astype(int) @ [299, 587, 114] + 500) // 1000).astype(rgb.dtype)


def only_page(path):
    (page,) = read_pages(path)
    return page


def volume(path):
    return np.stack([page.pixels for page in read_pages(path)])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "gif", "pgm", "webp"])
def test_grey_comes_back_as_written(tmp_path, suffix):
    pixels = read_image(save(tmp_path / f"a.{suffix}", GREY, lossless=True))
    assert_same(pixels, GREY)
    assert pixels.flags.writeable


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm"])
def test_colour_becomes_luma_or_the_chosen_channel(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RGB)
    assert_same(read_image(path), luma(RGB))
    assert_same(read_image(path, channel="green"), RGB[..., 1])
    assert_same(read_image(path, channel=2), RGB[..., 2])
    for channel in 3, "mauve", -1:
        with pytest.raises(ParameterError, match="channel"):
            read_image(path, channel=channel)


def test_the_grey_rule_by_hand(tmp_path):
    colours = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]]], "u1")
    assert read_image(save(tmp_path / "a.png", colours)).tolist() == [[76, 150, 29, 255]]
    np.save(tmp_path / "a.npy", colours / 255)
    assert_allclose(read_image(tmp_path / "a.npy"), [[0.299, 0.587, 0.114, 1]])


def test_contents_decide_the_format_and_not_the_name(tmp_path):
    assert_same(read_image(save(tmp_path / "a.jpg", GREY, format="PNG")), GREY)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_depth_is_kept_in_either_byte_order(tmp_path, order, kind):
    pixels = noise(6, 7, dtype=order + kind)
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=order)
    np.save(tmp_path / "a.npy", np.asfortranarray(pixels))
    for name in "a.tif", "a.npy":
        assert_same(read_image(tmp_path / name), pixels)
        assert only_page(tmp_path / name).pixel_type == pixels.dtype.name


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(("colour", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_png_keeps_its_depth_with_colour_and_alpha(tmp_path, bits, colour, channels):
    samples = noise(6, 7, channels, dtype=f"u{bits // 8}")
    page = only_page(save_png(tmp_path / "a.png", samples, bits, colour))
    assert_same(page.pixels, luma(samples[..., :3]) if channels > 2 else samples[..., 0])
    if channels in (2, 4):
        assert_allclose(page.alpha, samples[..., -1] / (2**bits - 1), rtol=1e-6)
    else:
        assert page.alpha is None


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_grey_png_keeps_its_units_and_its_transparent_value(tmp_path, bits):
    samples = noise(6, 7, dtype="u2" if bits == 16 else "u1", high=2**bits - 1)
    clear = int(samples[0, 0])
    page = only_page(save_png(tmp_path / "a.png", samples, bits, 0, tRNS=clear.to_bytes(2)))
    assert_same(page.pixels, samples)
    assert (page.alpha == (samples != clear)).all()
    assert page.pixel_type == f"uint{bits}"


def test_a_transparent_colour_must_match_in_every_channel(tmp_path):
    samples = np.array([[[1, 2, 3], [1, 2, 4]]], "u1")
    path = save_png(tmp_path / "a.png", samples, 8, 2, tRNS=b"\0\1\0\2\0\3")
    assert only_page(path).alpha.tolist() == [[0, 1]]


@pytest.mark.parametrize(("bits", "entries"), [(1, 2), (2, 4), (4, 9), (8, 2), (8, 256)])
def test_png_palettes_are_resolved_but_labels_are_indices(tmp_path, bits, entries):
    indices, palette = noise(6, 7, high=entries - 1), noise(entries, 3, seed=entries)
    path = save_png(tmp_path / "a.png", indices, bits, 3, PLTE=palette.tobytes(), tRNS=b"\0")
    assert_same(read_image(path), luma(palette)[indices])
    assert_same(read_image(path, channel="red"), palette[indices, 0])
    assert_same(read_labels(path), indices)
    assert (only_page(path).alpha == (indices != 0)).all()


def test_a_palette_png_with_filtered_rows(tmp_path, monkeypatch):
    indices = np.cumsum(np.ones((6, 7), "u1"), axis=0, dtype="u1")
    up_filtered = (b"\2" + b"\1" * 7) * 6
    monkeypatch.setattr("zlib.compress", lambda _: imagecodecs.zlib_encode(up_filtered))
    path = save_png(tmp_path / "a.png", indices, 8, 3, PLTE=RGB.tobytes())
    assert_same(read_labels(path), indices)


@pytest.mark.parametrize("suffix", ["tif", "bmp", "gif"])
def test_other_palettes(tmp_path, suffix):
    palette = noise(256, 3)
    path = save(tmp_path / f"a.{suffix}", GREY, palette, optimize=False)
    assert_same(read_image(path), luma(palette)[GREY])
    assert_same(read_labels(path), GREY)


def test_an_8_bit_bmp_of_black_and_white(tmp_path):
    path = save(tmp_path / "a.bmp", GREY & 1, [[0, 0, 0], [255, 255, 255]])
    assert_same(read_image(path), (GREY & 1) * 255)
    assert_same(read_labels(path), GREY & 1)


def test_a_16_bit_palette_keeps_its_depth(tmp_path):
    palette = noise(256, 3, dtype="u2")
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=palette.T)
    assert_same(read_image(tmp_path / "a.tif"), luma(palette)[GREY])


def test_colours_of_equal_grey_are_different_labels(tmp_path):
    colours = np.array([[[0, 0, 0], [0, 0, 1], [97, 0, 0], [0, 0, 255]]], "u1")
    assert read_labels(save(tmp_path / "a.png", colours)).tolist() == [[0, 1, 0x610000, 255]]


@pytest.mark.parametrize("ink", [0, 255])
def test_a_mask_drawn_by_alpha_alone(tmp_path, ink):
    inside = GREY > 128
    path = save(tmp_path / "a.png", np.dstack([np.full_like(RGB, ink), inside * np.uint8(255)]))
    assert ((read_labels(path) != 0) == inside).all()


def test_a_jpeg_is_refused_as_a_mask(tmp_path):
    with pytest.raises(FileError, match="Save it as PNG"):
        read_labels(save(tmp_path / "a.jpg", GREY))


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, suffix, orientation):
    stored = Image.open(save(tmp_path / f"plain.{suffix}", GREY)).copy()
    exif = stored.getexif()
    exif[274] = orientation
    page = only_page(save(tmp_path / f"a.{suffix}", GREY, exif=exif, dpi=(254, 508)))
    assert_same(page.pixels, np.asarray(ImageOps.exif_transpose(stored)))
    assert page.spacing == pytest.approx((0.1, 0.05) if orientation > 4 else (0.05, 0.1))


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "bmp"])
@pytest.mark.parametrize("dpi", [{}, {"dpi": (72, 72)}])
def test_a_placeholder_resolution_is_no_spacing(tmp_path, suffix, dpi):
    assert only_page(save(tmp_path / f"a.{suffix}", GREY, **dpi)).spacing is None


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pbm"])
def test_one_bit_files_are_1_where_white(tmp_path, suffix):
    white = GREY > 128
    assert_same(read_image(save(tmp_path / f"a.{suffix}", white)), white.astype("u1"))


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (np.array([[False, True]]), [[1, 0]]),
        (np.array([[0, 55]], "u1"), [[255, 200]]),
        (np.array([[0, 535]], "u2"), [[65535, 65000]]),
        (np.array([[-32768, 5]], "i2"), [[32767, -6]]),
        (np.array([[0.25, 2]], "f4"), [[-0.25, -2]]),
    ],
)
def test_min_is_white_is_turned_round_but_not_as_labels(tmp_path, stored, shown):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert read_image(tmp_path / "a.tif").tolist() == shown
    assert (read_labels(tmp_path / "a.tif") == stored).all()


@pytest.mark.parametrize("suffix", ["tif", "jpg"])
def test_cmyk(tmp_path, suffix):
    Image.new("CMYK", (8, 8), (255, 0, 0, 51)).save(tmp_path / f"a.{suffix}", quality=100)
    assert (read_image(tmp_path / f"a.{suffix}") == 143).all()  # (0, 204, 204)


def test_planar_and_jpeg_compressed_colour_tiff(tmp_path):
    deep = noise(6, 7, 3, dtype="u2")
    planes = np.moveaxis(deep, 2, 0)
    tifffile.imwrite(
        tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", metadata=None
    )
    assert_same(read_image(tmp_path / "a.tif"), luma(deep))
    red = np.full((16, 16, 3), (200, 0, 0), "u1")
    tifffile.imwrite(tmp_path / "b.tif", red, compression="jpeg")
    assert_allclose(read_image(tmp_path / "b.tif"), 60, atol=1)


def test_tiff_channels_need_a_choice_unless_one_is_alpha(tmp_path):
    samples = noise(6, 7, 2)
    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "alpha.tif", samples, extrasamples=["unassalpha"], **options)
    page = only_page(tmp_path / "alpha.tif")
    assert_same(page.pixels, samples[..., 0])
    assert_allclose(page.alpha, samples[..., 1] / 255, rtol=1e-6)
    tifffile.imwrite(tmp_path / "two.tif", samples, extrasamples=["unspecified"], **options)
    assert_same(read_image(tmp_path / "two.tif", channel=1), samples[..., 1])
    with pytest.raises(ParameterError, match="Choose a channel"):
        read_image(tmp_path / "two.tif")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True, "compression": "lzw"},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"volumetric": True, "tile": (16, 16)},
    ],
    ids=str,
)
def test_tiff_stacks(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK, **options)
    assert_same(volume(path), STACK)
    assert_same(read_image(path, page=3), STACK[3])
    for page in None, 5, -1:
        with pytest.raises(ParameterError, match="0 to 4"):
            read_image(path, page=page)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}},
        {"resolution": (40000, 20000), "resolutionunit": "centimeter"},
    ],
    ids=str,
)
def test_tiff_spacing(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert_allclose(only_page(tmp_path / "a.tif").spacing, (5e-4, 2.5e-4))


@pytest.mark.parametrize(("subfiletype", "subifds", "pages"), [(1, 0, 1), (1, 1, 1), (0, 0, 2)])
def test_a_smaller_page_is_dropped_only_if_marked_as_reduced(tmp_path, subfiletype, subifds, pages):
    full = noise(64, 64)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(full, subifds=subifds, metadata=None)
        tiff.write(full[::2, ::2], subfiletype=subfiletype, metadata=None)
    found = list(read_pages(tmp_path / "a.tif"))
    assert len(found) == pages
    assert_same(found[0].pixels, full)


def test_a_thumbnail_that_comes_first_is_dropped(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[:2, :2], subfiletype=1)
        tiff.write(GREY)
    assert_same(read_image(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_animations_give_every_frame(tmp_path, suffix):
    frames = noise(3, 6, 7)
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    path = save(tmp_path / f"a.{suffix}", frames[0], save_all=True, append_images=rest)
    assert_same(volume(path), frames)


def test_a_camera_preview_is_no_page(tmp_path):
    preview = [Image.fromarray(RGB[:2, :2])]
    path = save(tmp_path / "a.jpg", RGB, format="MPO", save_all=True, append_images=preview)
    assert read_image(path).shape == (6, 7)


@pytest.mark.parametrize(
    ("data", "pages", "pixel_type"),
    [
        (b"P1 3 1 010", [[[1, 0, 1]]], "uint1"),
        (b"P2\n# 9 9\n2 1 #\n100\n7 100\n", [[[7, 100]]], "uint7"),
        (b"P3 1 1 1000 1000 0 0", [[[299]]], "uint10"),
        (b"P5 2 1 1023\n\x03\xff\x00\x0a", [[[1023, 10]]], "uint10"),
        (b"P5 2 1 255\n\n P5 1 1 255\n#\n", [[[10, 32]], [[35]]], "uint8"),
        (b"P6 1 1 65535\n\x03\xe8\0\0\0\0", [[[299]]], "uint16"),
    ],
)
def test_pnm_values_are_not_stretched(tmp_path, data, pages, pixel_type):
    (tmp_path / "a.pnm").write_bytes(data)
    found = list(read_pages(tmp_path / "a.pnm"))
    assert [page.pixels.tolist() for page in found] == pages
    assert found[0].pixel_type == pixel_type


def test_npy_volumes_and_colour(tmp_path):
    for array, expected in (STACK, STACK), (RGB, luma(RGB)[None]), (GREY[..., None], GREY[None]):
        np.save(tmp_path / "a.npy", array)
        assert_same(volume(tmp_path / "a.npy"), expected)


@pytest.mark.parametrize("array", [np.arange(4), np.eye(2) * 1j, np.array([[None]]), np.eye(0)])
def test_npy_that_is_no_image(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(FileError, match=r"a\.npy"):
        read_image(tmp_path / "a.npy")


def test_dicom_is_rescaled(tmp_path):
    stored = np.array([[0, 65535]], "u2")
    options = {"RescaleSlope": 1, "RescaleIntercept": -1024, "PixelSpacing": [0.5, 0.25]}
    page = only_page(save_dicom(tmp_path / "a.dcm", stored, **options))
    assert page.pixels.tolist() == [[-1024, 64511]]
    assert (page.pixel_type, page.spacing) == ("uint16 rescaled", (0.5, 0.25))


def test_monochrome1_is_turned_round_within_its_stored_bits(tmp_path):
    stored = np.array([[0, 4095]], "u2")
    options = {"RescaleSlope": 0.5, "RescaleIntercept": 10}
    path = save_dicom(tmp_path / "a.dcm", stored, "MONOCHROME1", 12, **options)
    assert read_image(path).tolist() == [[2057.5, 10]]


def test_each_dicom_frame_has_its_own_rescaling(tmp_path):
    groups = [pydicom.Dataset() for _ in STACK]
    for slope, group in enumerate(groups, 1):
        values = pydicom.Dataset()
        values.update({"RescaleSlope": slope, "RescaleIntercept": 0})
        group.PixelValueTransformationSequence = [values]
    path = save_dicom(tmp_path / "a.dcm", STACK, PerFrameFunctionalGroupsSequence=groups)
    assert (volume(path) == STACK * np.arange(1, 6)[:, None, None]).all()


def test_colour_dicom(tmp_path):
    assert_same(read_image(save_dicom(tmp_path / "a.dcm", RGB, "RGB", 8)), luma(RGB))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "A.NII.GZ"])
def test_nifti(tmp_path, name):
    image = nibabel.Nifti1Image(STACK.T, np.diag([0.3, 0.7, 2, 1]))
    image.header.set_slope_inter(0.5, 3)
    image.to_filename(tmp_path / name)
    assert_same(volume(tmp_path / name), STACK * 0.5 + 3)
    assert next(read_pages(tmp_path / name)).spacing == (0.7, 0.3)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize(
    "header", [{"spacings": [0.3, 0.7, 2]}, {"space directions": np.diag([-0.3, 0.7, 2])}]
)
def test_nrrd(tmp_path, name, header):
    nrrd.write(str(tmp_path / name), STACK.astype(">i2"), dict(header), index_order="C")
    assert_same(volume(tmp_path / name), STACK)
    assert next(read_pages(tmp_path / name)).spacing == pytest.approx((0.7, 0.3))


def test_colour_nrrd(tmp_path):
    header = {"kinds": ["RGB-color", "domain", "domain"]}
    nrrd.write(str(tmp_path / "a.nrrd"), RGB, header, index_order="C")
    assert_same(read_image(tmp_path / "a.nrrd"), luma(RGB))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = save_dicom(tmp_path / "a.dcm", STACK)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    monkeypatch.delitem(sys.modules, "selfsim.files.readers.dicom", raising=False)
    with pytest.raises(FileError, match=r"install \"\.\[medical\]"):
        read_image(path)


def write_any(path):
    stack = noise(5, 32, 32, dtype="u2")
    writers = {
        "stack.tif": lambda: tifffile.imwrite(path, stack),
        "lzw.tif": lambda: tifffile.imwrite(path, stack, compression="lzw"),
        "imagej.tif": lambda: tifffile.imwrite(
            path, stack, imagej=True, truncate=True, metadata={"axes": "ZYX"}
        ),
        "a.npy": lambda: np.save(path, stack),
        "a.dcm": lambda: save_dicom(path, stack),
        "a.nii": lambda: nibabel.Nifti1Image(stack, None).to_filename(path),
        "a.nii.gz": lambda: nibabel.Nifti1Image(stack, None).to_filename(path),
        "a.nrrd": lambda: nrrd.write(str(path), stack),
    }
    writers.get(path.name, lambda: save(path, noise(64, 64)))()
    return path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "a.png",
        "a.jpg",
        "a.gif",
        "a.bmp",
        "a.pgm",
        "a.webp",
        "a.tif",
        "stack.tif",
        "lzw.tif",
        "imagej.tif",
        "a.npy",
        "a.dcm",
        "a.nii",
        "a.nii.gz",
        "a.nrrd",
    ],
)
def test_a_truncated_file_is_refused(tmp_path, name):
    path = write_any(tmp_path / name)
    data = path.read_bytes()
    for length in range(0, len(data) - 200, len(data) // 23):
        path.write_bytes(data[:length])
        with pytest.raises(FileError, match=name):
            volume(path)


def test_any_changed_byte_of_a_png_is_noticed(tmp_path):
    path = save(tmp_path / "a.png", GREY)
    data = path.read_bytes()
    for at in [*range(4), *range(8, len(data))]:
        path.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        with pytest.raises(FileError):
            read_image(path)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_a_changed_byte_of_a_compressed_volume_is_noticed(tmp_path, name):
    data = bytearray(write_any(tmp_path / name).read_bytes())
    data[5000] ^= 4
    (tmp_path / name).write_bytes(data)
    with pytest.raises(FileError, match="damaged"):
        volume(tmp_path / name)


@pytest.mark.parametrize("colour", [0, 3])
def test_a_png_with_fewer_rows_than_it_states(tmp_path, colour):
    with pytest.raises(FileError, match="damaged"):
        read_image(save_png(tmp_path / "a.png", GREY, 8, colour, (9, 7), PLTE=bytes(768)))


def test_values_beyond_the_palette_or_the_maximum(tmp_path):
    with pytest.raises(FileError, match="palette"):
        read_image(save_png(tmp_path / "a.png", GREY, 8, 3, PLTE=bytes(6)))
    (tmp_path / "a.pgm").write_bytes(b"P5 1 1 15\n\x10")
    with pytest.raises(FileError, match="maximum"):
        read_image(tmp_path / "a.pgm")


def test_a_header_beyond_the_limit_is_refused_before_decoding(tmp_path):
    save_png(tmp_path / "a.png", GREY, 8, 0, (40_000, 40_000))
    (tmp_path / "a.pgm").write_bytes(b"P5 40000 40000 255\n")
    save_dicom(tmp_path / "a.dcm", STACK, Rows=40_000, Columns=40_000)
    with tifffile.TiffFile(save(tmp_path / "a.tif", GREY), mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength":
            tiff.pages.first.tags[tag].overwrite(40_000)
    bmp = save(tmp_path / "a.bmp", GREY).read_bytes()
    (tmp_path / "a.bmp").write_bytes(bmp[:18] + (40_000).to_bytes(4, "little") * 2 + bmp[26:])
    (tmp_path / "a.nrrd").write_text("NRRD0005\ndimension: 3\nsizes: 4000 4000 4000\n\n")
    for path in tmp_path.iterdir():
        with pytest.raises(LimitError, match="limit"):
            volume(path)


def test_what_is_no_image_file(tmp_path):
    (tmp_path / "notes.png").write_text("words")
    for name, cause in ("notes.png", "not a PNG"), ("gone.png", "No such file"), (".", "directory"):
        with pytest.raises(FileError, match=cause):
            read_image(tmp_path / name)
