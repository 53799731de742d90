"""Which format a file has. Its first bytes decide, and otherwise its name."""

import re
from pathlib import Path

from selfsim_spec.errors import FileError

SUFFIXES = (
    *(".ome.tif", ".ome.tiff", ".ome.btf", ".seg.nrrd", ".nii.gz"),
    *(".png", ".tif", ".tiff", ".btf", ".tf8", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif"),
    *(".webp", ".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm", ".npy"),
    *(".svs", ".ndpi", ".scn", ".bif", ".qptiff", ".lsm", ".stk"),
    *(".dcm", ".dicom", ".ima", ".nii", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"),
)
"""The endings of the images that are read, in either case."""

FOREIGN_SUFFIXES = (
    *(".czi", ".nd2", ".lif", ".oib", ".oif", ".oir", ".vsi", ".ims", ".zvi", ".dv", ".ics"),
    *(".mrxs", ".vms", ".vmu", ".isyntax", ".svslide", ".zarr", ".h5", ".hdf5", ".mrc", ".dm3"),
    *(".dm4", ".mgz", ".mgh", ".mnc", ".gipl", ".vtk", ".fits", ".heic", ".heif", ".avif"),
    *(".jxl", ".jxr", ".exr", ".psd", ".xcf", ".tga", ".pcx", ".pam", ".pfm", ".qoi", ".sgi"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
)
"""The endings of images that are not read. In a folder they are named, and not passed over."""

OUTLINE_SUFFIXES = (".geojson", ".geojson.gz")

_SIGNATURES = re.compile(
    rb"(?P<dicom>.{128}DICM)|(?P<png>\x89PNG)|(?P<tiff>II[*+]\0|MM\0[*+])|(?P<pnm>P[1-6][\s#])"
    rb"|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<bmp>BM)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<jpeg2000>\0\0\0\x0cjP  |\xff\x4f\xff\x51)|(?P<npy>\x93NUMPY)|(?P<nrrd>NRRD)"
    rb"|(?P<metaimage>ObjectType *= *Image)",
    re.DOTALL,
)
_BY_NAME = {  # formats whose first bytes may say nothing
    "nifti": (".nii", ".nii.gz", ".hdr"),
    "dicom": (".dcm", ".dicom", ".ima"),
    "metaimage": (".mha", ".mhd"),
    "geojson": (*OUTLINE_SUFFIXES, ".json"),
}
_BARE_DICOM = re.compile(rb"(\x08\0[\0-\x16]\0|\0\x08\0[\0-\x16]).*1\.2\.840\.10008\.", re.DOTALL)

SERIES_PREFIX = "series="
"""`folder/series=3` names one of several DICOM series in a folder."""


def format_of(path: Path) -> str | None:
    if path.is_dir() or (path.name.startswith(SERIES_PREFIX) and not path.exists()):
        return None if path.name.lower().endswith(FOREIGN_SUFFIXES) else "series"
    if path.exists() and not path.is_file():  # reading might never end
        raise FileError("it is a pipe or a device. Save the image to a file")
    with path.open("rb", buffering=0) as file:
        start = file.read(256)
    name = path.name.lower()
    if match := _SIGNATURES.match(start):
        return match.lastgroup
    named = next((kind for kind, endings in _BY_NAME.items() if name.endswith(endings)), None)
    return named or ("dicom" if _BARE_DICOM.match(start) else None)
