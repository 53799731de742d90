"""The vectors as files, for those who test in their own way or have no adapter."""

import gzip
import io
import json
from pathlib import Path

import numpy as np

from selfsim.conformance import vectors
from selfsim.conformance.cases import large
from selfsim.conformance.cases.patterns import pattern
from selfsim.conformance.twins import Pixels, reference
from selfsim.conformance.wire import schema
from selfsim.files import outputs
from selfsim.files.image_writing import write_image
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath, check_output, replacing, write_errors
from selfsim_spec.checks import file_path
from selfsim_spec.similarity import SimilarityParameters

_JSON = outputs.marked("one of selfsim's files", (".json", ".gz"), b"selfsim conformance")
_EXPECTED = outputs.marked("the table of expected values", (".csv",), b"\nimages/photo-8.png,")


def _images() -> dict[str, tuple[Pixels, list[float]]]:
    """Each image with all its features. The small ones are for a first try and for slow code."""
    photo = large.images()["photo-64"].values
    small = {f"photo-{side}": photo[20 : 20 + side, 20 : 20 + side] for side in (8, 16, 32)}
    small["flat-parts-16"] = np.where(np.tri(16, dtype=bool), 90, pattern("noise", (16, 16)))
    found = {name: (pixels, reference.features(pixels).tolist()) for name, pixels in small.items()}
    for name in large.TABLED:
        case = vectors.named(f"features/{name}")
        assert case
        found[name] = case.inputs["image"], vars(case.expected)["values"]
    return found


def _zipped(text: str) -> bytes:
    """The name that gzip stores marks the file as ours."""
    content = io.BytesIO()
    with gzip.GzipFile("selfsim conformance vectors.json", "wb", 6, content, mtime=0) as file:
        file.write(text.encode())
    return content.getvalue()


def export(folder: StrPath) -> list[Path]:
    """Write the vectors, their schema, test images and `expected.csv` with their features.

    It returns the files. Only those of an earlier export are replaced.
    """
    root, images = file_path("The folder", folder), _images()
    pictures = {root / "images" / f"{name}.png": pixels for name, (pixels, _) in images.items()}
    levels, rows = SimilarityParameters().levels(128), []
    for name, (_, values) in images.items():  # a smaller image's features come first in the list
        rows.append([f"images/{name}.png", *values, *[None] * (len(levels) - len(values))])
    table = Table("", ["path", *(f"C_{i}_{j}" for i, j in levels)], rows)
    texts = {
        root / "vectors.json": (_JSON, vectors.STORED.read_bytes()),
        root / "large-vectors.json.gz": (_JSON, _zipped(vectors.large_text())),
        root / "schema.json": (_JSON, json.dumps(schema(), indent=1).encode() + b"\n"),
        root / "expected.csv": (_EXPECTED, table.to_csv().encode()),
    }
    with write_errors(root):
        (root / "images").mkdir(parents=True, exist_ok=True)
    for path in [*texts, *pictures]:
        check_output(path, texts[path][0] if path in texts else outputs.IMAGE)
    for path, (kind, content) in texts.items():
        with replacing(path, kind) as file:
            file.write(content)
    for path, pixels in pictures.items():
        write_image(path, pixels)
    return [*texts, *pictures]
