"""The file of a shape index.

Its lasting part is the parameters, the names and labels, and the masks themselves. Descriptions
are saved too, but only to open faster: those of another revision are made again from the masks.
So a release may change how any method works and still open every earlier index.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.files.archives import MAX_ARCHIVE_BYTES, Archive, read_archive, write_archive
from selfsim.files.writing import StrPath
from selfsim.shapes.base import SHORTLIST
from selfsim.shapes.entries import Entry, StoredMask
from selfsim.shapes.specimens import check_count
from selfsim_runtime.threads import map_threads
from selfsim_spec.checks import flag
from selfsim_spec.errors import FileError, LimitError
from selfsim_spec.margins import WEIGHTS
from selfsim_spec.shapes import REVISION, Description, ShapeParameters, ShapeTwin, codes_fit, layout
from selfsim_spec.silhouettes import MAX_SIDE

KIND = "selfsim shape index"
VERSION = 1

_VIEWS = {"contour": 1, "hull": 1, "margins": 2}

Arrays = Mapping[str, NDArray[Any]]


def write_index(
    path: StrPath,
    parameters: ShapeParameters,
    entries: list[Entry],
    kept: Arrays,
    keep_earlier: bool,
) -> None:
    """`kept` holds the base's slow results, with its neighbours only if it re-ranks."""
    masks = [entry.mask for entry in entries if entry.mask is not None]
    text = json.dumps([[entry.name, entry.label] for entry in entries])
    arrays: dict[str, NDArray[Any]] = {
        "entries": np.frombuffer(text.encode("ascii"), np.uint8),
        "mask_shapes": np.array([mask.shape for mask in masks], np.int64),
        **_joined("mask_runs", [np.diff(mask.changes, prepend=np.int32(0)) for mask in masks]),
        "revision": np.array(REVISION),
    }
    for part in layout(parameters):
        arrays |= _joined(part, [getattr(entry.description, part) for entry in entries])
    arrays |= kept
    if sum(array.nbytes + 1024 for array in arrays.values()) > MAX_ARCHIVE_BYTES:
        raise LimitError(f"The index would be over {MAX_ARCHIVE_BYTES >> 30} GiB. Split it up.")
    stated = {**asdict(parameters), "rerank": "neighbours" in kept}
    write_archive(path, KIND, Archive(VERSION, stated, arrays), keep_earlier=keep_earlier)


def read_index(
    path: StrPath, twin: ShapeTwin, n_jobs: int | None
) -> tuple[ShapeParameters, list[Entry], bool, dict[str, NDArray[Any]]]:
    """The parameters, the entries, whether to re-rank, and the slow results that still hold."""
    with read_archive(path, KIND, VERSION) as archive:
        arrays, stated = archive.arrays, archive.parameters
        mirror, rerank = flag("mirror", stated["mirror"]), flag("rerank", stated["rerank"])
        parameters = ShapeParameters(stated["method"], stated["division"], mirror)
        texts, masks = _texts(arrays), _masks(arrays)
        _require(len(texts) == len(masks), "labels")
        is_current = arrays.get("revision", np.array(0)).item() == REVISION
        descriptions = _descriptions(arrays, parameters, len(masks)) if is_current else []
        kept = _kept(arrays, len(masks)) if is_current else {}
    descriptions = descriptions or map_threads(
        lambda mask: twin.describe([mask.unpack()], parameters)[0], masks, n_jobs
    )
    rows = zip(texts, descriptions, masks, strict=True)
    entries = [Entry(name, label, description, mask) for (name, label), description, mask in rows]
    return parameters, entries, rerank, kept


def _require(condition: object, what: str) -> None:
    if not condition:
        raise FileError(f"its {what} are inconsistent. Index the shapes again")


def _joined(name: str, pieces: list[NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name: np.concatenate(pieces), f"{name}_counts": np.array(list(map(len, pieces)))}


def _split(arrays: Arrays, name: str, count: int) -> list[NDArray[Any]]:
    joined, counts = np.ascontiguousarray(arrays[name]), arrays[f"{name}_counts"]
    _require(counts.dtype.kind == "i" and counts.shape == (count,), name)
    _require(counts.min() >= 1 and sum(counts.tolist()) == len(joined), name)
    return [joined[start:stop] for start, stop in pairwise([0, *np.cumsum(counts).tolist()])]


def _texts(arrays: Arrays) -> list[list[str]]:
    texts: list[list[str]] = json.loads(arrays["entries"].tobytes())
    _require(isinstance(texts, list) and texts, "labels")
    _require(all(type(t) is list and list(map(type, t)) == [str, str] for t in texts), "labels")
    check_count(texts)
    return texts


def _masks(arrays: Arrays) -> list[StoredMask]:
    shapes, runs = arrays["mask_shapes"], arrays["mask_runs"]
    _require(shapes.dtype.kind == "i" and shapes.shape[1:] == (2,), "masks")
    _require(shapes.min() >= 1 and shapes.max() <= MAX_SIDE, "masks")
    _require(runs.dtype == np.int32 and runs.ndim == 1 and runs.min() >= 0, "masks")
    masks = []
    for (rows, columns), own in zip(
        shapes.tolist(), _split(arrays, "mask_runs", len(shapes)), strict=True
    ):
        changes = own.cumsum(dtype=np.int64)
        _require(own[1:].all() and changes[-1] < rows * columns, "masks")
        masks.append(StoredMask((rows, columns), changes.astype(np.int32)))
    return masks


def _descriptions(arrays: Arrays, parameters: ShapeParameters, count: int) -> list[Description]:
    parts = {}
    for name, (dtype, shape) in layout(parameters).items():
        _require(arrays[name].dtype == dtype and arrays[name].shape[1:] == shape, name)
        parts[name], views = _split(arrays, name, count), arrays[f"{name}_counts"]
        _require(name not in _VIEWS or (views == _VIEWS[name]).all(), name)
    if parameters.has_code:
        _require(np.array_equal(arrays["codes_counts"], arrays["silhouettes_counts"]), "codes")
        _require(codes_fit(arrays["codes"], parameters.partition), "codes")
    return [Description(**{name: parts[name][i] for name in parts}) for i in range(count)]


def _kept(arrays: Arrays, count: int) -> dict[str, NDArray[Any]]:
    names = "calibration", "neighbours", "shortlist", "shortlist_distances"
    kept = {name: arrays[name] for name in names if name in arrays}
    for name in kept.keys() & {"neighbours", "shortlist"}:
        positions = kept[name]
        _require(positions.dtype == np.int64 and positions.ndim == 2, name)
        _require(len(positions) == count >= positions.shape[1] >= 1, name)
        _require(positions.min() >= 0 and positions.max() < count, name)
    if kept.keys() & {"shortlist", "shortlist_distances"}:
        distances, shape = kept["shortlist_distances"], (count, min(SHORTLIST, count))
        _require(kept["shortlist"].shape == distances.shape == shape, "shortlists")
        _require(distances.dtype == np.float64 and (distances >= 0).all(), "shortlists")
    if "calibration" in kept:
        weight, sharpness, stranger = kept["calibration"].tolist()
        _require(weight in WEIGHTS and 0 < sharpness < 1000 and not stranger <= 0, "confidences")
    return kept
