"""A folder of DICOM slices as one volume."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from selfsim.files.failures import naming, version_of
from selfsim.files.formats import SERIES_PREFIX, format_of
from selfsim.files.raster import Raster
from selfsim.files.readers.dicom import frame_count, frame_raster, mask_kind, read_dicom
from selfsim.files.readers.dicom_slices import Frame, arranged, frame_in_space
from selfsim.files.stack import Stack
from selfsim_spec.errors import FileError

_RECORDS = {"RTPLAN", "RTRECORD", "SR", "PR", "KO", "REG", "DOC", "RWV", "FID", "ECG", "AU"}
_IN_TIME = ("TemporalPositionIdentifier", "EchoNumbers", "AcquisitionNumber", "InstanceNumber")


class Header(NamedTuple):
    """What places a slice in its series."""

    path: Path
    frame: Frame
    series: str
    number: str
    description: str
    instance: str
    space: str | None
    shape: tuple[int, int]
    moment: tuple[float, ...]


class DicomFolder(NamedTuple):
    series: dict[Path, list[Header]]
    """The slices of each series, by the path that names it."""
    slices: set[Path]
    masks: set[Path]
    records: set[Path]
    """Plans, reports and others that hold no image."""


def dicom_folder(folder: Path) -> DicomFolder:
    """The DICOM files directly in a folder. Any that is in none of its sets stands alone."""
    with os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if entry.name[0] != "." and entry.is_file())
    return _sorted_out(folder, tuple((name, version_of(folder / name)) for name in names))


@lru_cache(8)
def _sorted_out(folder: Path, versions: tuple[tuple[str, object], ...]) -> DicomFolder:
    found = DicomFolder({}, set(), set(), set())
    by_series: dict[str, list[list[Header]]] = defaultdict(list)
    for path in (folder / name for name, _ in versions):
        with suppress(Exception):  # a damaged file stands alone, and is named when it is read
            if header := _header(path, found):
                groups = by_series[header.series]
                alike = (g for g in groups if g[0].shape == header.shape)
                if group := next((g for g in alike if g[0].frame.is_like(header.frame)), None):
                    group.append(header)
                else:
                    groups.append([header])
    volumes = [group for groups in by_series.values() for group in groups if len(group) > 1]
    numbers, seen = Counter(groups[0][0].number for groups in by_series.values()), Counter[str]()
    for slices in volumes:
        first = slices[0]
        name = first.number if first.number and numbers[first.number] == 1 else first.series
        seen[name] += 1
        name = f"{SERIES_PREFIX}{name}" + (f"-{seen[name]}" if seen[name] > 1 else "")
        found.series[folder if len(volumes) == 1 else folder / name] = slices
        found.slices.update(header.path for header in slices)
    return found


def _header(path: Path, found: DicomFolder) -> Header | None:
    if format_of(path) != "dicom":
        return None
    data = read_dicom(path, stop_before_pixels=True)
    if mask_kind(data) or (data.get("Modality") in _RECORDS and "Rows" not in data):
        (found.masks if mask_kind(data) else found.records).add(path)
        return None
    frame = frame_in_space(data, 0, path.name)
    if not (frame and data.get("SeriesInstanceUID")) or int(data.get("NumberOfFrames") or 1) > 1:
        return None
    moment = (data.get(name) for name in _IN_TIME)
    return Header(
        path,
        frame._replace(number=int(data.get("InstanceNumber") or 0)),
        str(data.SeriesInstanceUID),
        str(data.get("SeriesNumber") or ""),
        f"{data.get('Modality') or ''} {data.get('SeriesDescription') or ''}".strip(),
        str(data.get("SOPInstanceUID") or path),
        data.get("FrameOfReferenceUID") or None,
        (data.Rows, data.Columns),
        tuple(float(value) if isinstance(value, int | float) else 0 for value in moment),
    )


def slices_of(path: Path) -> list[Header]:
    """The slices of the series that a path names."""
    series = dicom_folder(path if path.is_dir() else path.parent).series
    if path in series:
        return series[path]
    only, wanted = series.get(path.parent), path.name.removeprefix(SERIES_PREFIX)
    if only and wanted in (only[0].number, only[0].series):
        return only
    if not series:
        raise FileError("it is a directory that holds no series of DICOM slices. Name a file")
    listed = (f"{name} ({s[0].description}, {len(s)} slices)" for name, s in series.items())
    raise FileError(f"it is not one DICOM series. Name one of {'; '.join(listed)}")


@contextmanager
def open_series(path: Path) -> Iterator[Stack]:
    copies = {(header.instance, *header.frame.origin): header for header in slices_of(path)}
    headers = sorted(copies.values(), key=lambda header: header.moment)
    order, times, geometry = arranged([header.frame for header in headers], keep_order=False)
    files = [headers[number].path for number in order]

    def load(page: int, *_: object) -> Raster:
        with naming(files[page]):
            data = read_dicom(files[page])
            frame_count(data, files[page])
            return frame_raster(data, 0)

    yield Stack(
        load,
        len(files),
        times,
        shape=headers[0].shape,
        geometry=replace(geometry, frame=headers[0].space),
        files=files,
        file_a_page=True,
    )
