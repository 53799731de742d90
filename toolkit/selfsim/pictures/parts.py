"""The parts of each sheet and the formats, named without loading Matplotlib."""

from typing import Literal, TypeAlias

from selfsim.files.outputs import Kind
from selfsim.files.writing import StrPath
from selfsim_spec.checks import file_path
from selfsim_spec.errors import ParameterError

TexturePart: TypeAlias = Literal["division", "match", "errors", "pools", "map", "triangle"]
ShapePart: TypeAlias = Literal[
    "orientations", "division", "arrows", "graph", "matches", "differences"
]


def file_format(path: StrPath, kind: Kind) -> str:
    """The format that a name ends in, if it is one of this kind's."""
    suffix = file_path("The output", path).suffix.lower()
    if suffix not in kind.endings:
        raise ParameterError(f"Cannot write {path}: end its name in {' or '.join(kind.endings)}.")
    return suffix[1:]
