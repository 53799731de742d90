"""One DICOM file through pydicom. Rescaling is applied; display windows are not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from selfsim.files.raster import Pixels, Raster, check_size, interleaved
from selfsim.files.readers.dicom_codecs import plugin_for
from selfsim.files.readers.dicom_slices import arranged, frame_in_space, of_frame
from selfsim.files.stack import Stack
from selfsim.files.units import spacing_of
from selfsim_spec.errors import FileError

_BARE_ENCODINGS = {  # by whether types are implicit, and whether the low byte comes first
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dicom(path: Path, **options: Any) -> Any:
    data = pydicom.dcmread(path, force=True, **options)
    if not data.file_meta.get("TransferSyntaxUID"):
        encoding: Any = data.original_encoding
        data.file_meta.TransferSyntaxUID = _BARE_ENCODINGS.get(encoding, uid.ImplicitVRLittleEndian)
    return data


def mask_kind(data: Any) -> str | None:
    """ "RTSTRUCT" or "SEG" for the files that hold regions."""
    kinds = {uid.RTStructureSetStorage: "RTSTRUCT", uid.SegmentationStorage: "SEG"}
    kind = kinds.get(data.get("SOPClassUID"), data.get("Modality"))
    return kind if kind in kinds.values() else None


def frame_count(data: Any, path: Path) -> int:
    if not any(f"{kind}PixelData" in data for kind in ("", "Float", "DoubleFloat")):
        if mask_kind(data) == "RTSTRUCT":
            raise FileError("it holds outlines, and no image. Pass it with --mask or --labels")
        raise FileError("it holds no image, or is truncated before its pixels")
    check_size(data.Rows, data.Columns)
    count = int(data.get("NumberOfFrames") or 1)
    if count > path.stat().st_size:
        raise FileError(f"it is damaged: it is too short for its {count} frames")
    return count


@contextmanager
def open_dicom(path: Path) -> Iterator[Stack]:
    data = read_dicom(path)
    count = frame_count(data, path)
    order, times, geometry = list(range(count)), 1, None
    frames = [frame for n in order if (frame := frame_in_space(data, n, f"frame {n + 1}"))]
    is_volume = len(frames) == count and all(frames[0].is_like(frame) for frame in frames)
    if is_volume and mask_kind(data) is None:
        order, times, geometry = arranged(frames, keep_order=True)
        geometry = replace(geometry, frame=data.get("FrameOfReferenceUID") or None)
    yield Stack(
        lambda page, *_: frame_raster(data, order[page]),
        count,
        times,
        shape=(data.Rows, data.Columns),
        geometry=geometry,
    )


def frame_samples(data: Any, frame: int) -> Pixels:
    plugin = plugin_for(data.file_meta.TransferSyntaxUID)
    samples: Pixels = pixel_array(data, index=frame, decoding_plugin=plugin)
    return samples.astype(samples.dtype.newbyteorder("="), copy=False)


def frame_raster(data: Any, frame: int) -> Raster:
    samples = frame_samples(data, frame)
    bits = None if samples.dtype.kind == "f" else data.get("BitsStored")
    distances = of_frame(data, frame, "PixelMeasuresSequence").get("PixelSpacing")
    distances = distances or data.get("ImagerPixelSpacing")
    meaning = {
        "spacing": spacing_of(*distances) if distances else None,
        "missing": _padding(data, samples),
    }
    if data.PhotometricInterpretation == "PALETTE COLOR":
        return interleaved(_palette_colours(data, samples), **meaning)  # type: ignore[arg-type]

    values = of_frame(data, frame, "PixelValueTransformationSequence")
    slope = values.get("RescaleSlope") or data.get("DoseGridScaling") or 1
    rescale = float(slope), float(values.get("RescaleIntercept") or 0)
    if data.get("ModalityLUTSequence"):
        samples, rescale = apply_modality_lut(samples, data), (1, 0)
        bits = data.ModalityLUTSequence[0].LUTDescriptor[2]
    is_inverted = data.PhotometricInterpretation == "MONOCHROME1"
    return interleaved(
        samples, None, bits=bits, min_is_white=is_inverted, rescale=rescale, **meaning
    )


def _palette_colours(data: Any, indices: Pixels) -> Pixels:
    """pydicom reads a plain table in the machine's byte order, whatever the file's is."""
    colours: Pixels = apply_color_lut(indices, data)
    is_plain = "RedPaletteColorLookupTableData" in data
    is_big_endian = data.file_meta.TransferSyntaxUID == uid.ExplicitVRBigEndian
    return colours.byteswap() if is_plain and is_big_endian else colours


def _padding(data: Any, samples: Pixels) -> Pixels | None:
    """The stored values that lie outside the field of view (PS3.3 C.7.5.1.1.2)."""
    kind = {"f4": "Float", "f8": "DoubleFloat"}.get(samples.dtype.str[1:], "")
    ends = [data.get(f"{kind}PixelPadding{end}") for end in ("Value", "RangeLimit")]
    if ends[0] is None or samples.ndim > 2:
        return None
    ends = [end for end in ends if end is not None]
    if not kind:  # scanners often write the value with the other signedness
        ends = [int.from_bytes(end, "little") if isinstance(end, bytes) else end for end in ends]
        ends = np.array(ends).astype(f"{samples.dtype.kind}2").tolist()
    padding: Pixels = (samples >= min(ends)) & (samples <= max(ends))
    return padding
