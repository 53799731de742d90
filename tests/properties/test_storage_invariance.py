"""How an image and its mask are saved never changes their row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from selfsim.textures import region_features
from tests.image_files import noise
from tests.volume_files import Volume, contours_of, save_rtstruct

SIZES, MARGIN = (30, 26, 6), (4, 4, 1)
VOXELS = gaussian_filter(noise(*SIZES, dtype="i2", high=4000), (1, 0.5, 0))
INSIDE = np.zeros(SIZES, "u1")
INSIDE[4:26, 4:22, 1:5], INSIDE[17:, :9], INSIDE[9:11, 12:15, 2] = 1, 0, 0

TURN = np.linalg.qr(np.eye(3) + 0.2 * noise(3, 3, dtype="f8"))[0]
GRIDS = [np.diag([0.7, 0.7, 3]), np.eye(3)[[2, 0, 1]] * [0.9, 0.6, 4], TURN * [0.8, 0.8, 2.5]]
FORMATS = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", "-dicom"]


@st.composite
def storages(draw, margin):
    """A crop that keeps the region, an order of the axes, and those that run backwards."""
    first = [draw(st.integers(0, room)) for room in margin]
    last = [size - draw(st.integers(0, room)) for size, room in zip(SIZES, margin, strict=True)]
    order, flips = draw(st.permutations(range(3))), draw(st.sets(st.integers(0, 2)))
    return lambda volume: volume.cropped(first, last).stored(order, flips)


def row(image, mask, spacing):
    table = region_features(image, mask=mask, tile=8, extended=True, spacing=spacing)
    (cells,) = (dict(zip(table.columns, cells, strict=True)) for cells in table.rows)
    return {name: cell for name, cell in cells.items() if isinstance(cell, int | float)}


@settings(max_examples=settings().max_examples // 2)
@given(
    grid=st.sampled_from(GRIDS),
    image_storage=storages((2, 2, 1)),
    mask_storage=storages(MARGIN),
    image_format=st.sampled_from(FORMATS),
    mask_format=st.sampled_from([*FORMATS, "-rtstruct"]),
    spacing=st.sampled_from([None, 1.0]),
)
def test_orientation_crop_and_format_never_change_the_row(
    tmp_path_factory, grid, image_storage, mask_storage, image_format, mask_format, spacing
):
    folder = tmp_path_factory.mktemp("case")
    affine = np.block([[grid, np.array([[-81.3], [40.7], [-612.9]])], [0, 0, 0, 1]])
    image, mask = Volume(VOXELS, affine), Volume(INSIDE, affine)
    expected = row(image.save(folder / "a.nrrd"), mask.save(folder / "m.nrrd"), spacing)
    assert spacing or expected["pixels"] == INSIDE.sum()

    image_path = image_storage(image).save(folder / f"image{image_format}")
    if mask_format == "-rtstruct":
        mask_path = save_rtstruct(folder / "RS.dcm", {"lesion": contours_of(mask)})
    else:
        mask_path = mask_storage(mask).save(folder / f"mask{mask_format}")
    # Headers round the pixel size, which only resampling passes on to the values.
    assert row(image_path, mask_path, spacing) == pytest.approx(
        expected, rel=1e-3 if spacing else 1e-6
    )
