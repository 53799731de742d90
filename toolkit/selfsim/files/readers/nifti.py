"""NIfTI and Analyze through nibabel. A page's columns run along the first axis, as in DICOM."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from selfsim.files.geometry import FROM_RAS, Geometry
from selfsim.files.raster import check_size, check_volume
from selfsim.files.readers.arrays import ArrayOnDisk, array_stack
from selfsim.files.stack import Stack
from selfsim.files.units import millimetres, spacing_of


@contextmanager
def open_nifti(path: Path) -> Iterator[Stack]:
    image: Any = nibabel.load(path, mmap=False)
    voxels, header = image.dataobj, image.header
    check_size(*image.shape[1::-1])
    check_volume(image.shape)
    data = Path(voxels.file_like)
    is_nifti = "sform_code" in header
    unit = millimetres(header.get_xyzt_units()[0].replace("unknown", "mm")) if is_nifti else 1
    slices = image.shape[2] if image.ndim > 2 else 1
    zooms = [float(str(zoom)) * unit for zoom in header.get_zooms()[:3]]  # from float32
    if is_nifti and (header["sform_code"] or header["qform_code"]):
        *steps, origin = image.affine[:3].T * FROM_RAS * unit
        geometry = Geometry.regular(np.array(steps), origin, slices)
    else:
        geometry = Geometry.regular(np.diag(zooms), None, slices, placed=False)
    across, down = (geometry.lengths if geometry else zooms)[:2]
    with ExitStack() as resources:
        volume: Any
        if data.suffix.lower() == ".gz":
            with gzip.open(data) as stream:
                volume = type(image).from_stream(stream).dataobj.get_unscaled().T
                stream.read(1)  # the checksum comes after the last voxel
        else:
            file = resources.enter_context(data.open("rb"))
            volume = ArrayOnDisk(file, voxels.offset, voxels.dtype, image.shape[::-1])
        stack = array_stack(
            volume,
            "XYZTCQQ"[: image.ndim][::-1],
            rescale=(float(voxels.slope), float(voxels.inter)),
            spacing=spacing_of(down, across),
        )
        yield replace(stack, geometry=geometry, files=[] if data == path else [data])
