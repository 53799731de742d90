"""The parts of each sheet and the formats, named without loading Matplotlib."""

from pathlib import Path
from typing import Literal, TypeAlias

from selfsim.files.writing import StrPath
from selfsim_spec.errors import ParameterError

TexturePart: TypeAlias = Literal["division", "match", "errors", "pools", "map", "triangle"]
ShapePart: TypeAlias = Literal[
    "orientations", "division", "arrows", "graph", "matches", "differences"
]

STILL, MOVING = (".png", ".pdf", ".svg"), (".gif",)


def file_format(path: StrPath, suffixes: tuple[str, ...]) -> str:
    """The format that a name ends in, if it is one of these."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise ParameterError(f"Cannot write {path}: end its name in {' or '.join(suffixes)}.")
    return suffix[1:]
