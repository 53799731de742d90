"""Getting an IFS by name or from a file, and listing its maps."""

import json
import os
from pathlib import Path
from typing import TypeAlias

import numpy as np

from selfsim.backends import Backend, ifs_twin
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.ifs import fractint
from selfsim.ifs.classics import CLASSICS
from selfsim_spec.errors import FileError, LimitError, ParameterError, SelfsimError
from selfsim_spec.ifs import AffineMap, Ifs

__all__ = ["AffineMap", "Ifs", "IfsLike", "describe", "load"]

IfsLike: TypeAlias = Ifs | StrPath
"""An IFS, the name of a classic, or a file: JSON, or Fractint's if it ends in .ifs."""

MAX_FILE_BYTES = 16 << 20


def load(source: IfsLike, name: str | None = None) -> Ifs:
    """The classic of this name, or the IFS in this file. An `Ifs` is returned as it is.

    `name` chooses among the systems of a Fractint file.
    """
    is_fractint = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".ifs"
    if name is not None and not (is_fractint and isinstance(name, str)):
        raise ParameterError("A name is text that chooses among the systems of a .ifs file.")
    if isinstance(source, Ifs):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ParameterError(f"Give an Ifs, a name or a file, not a {type(source).__name__}.")
    if isinstance(source, str) and source in CLASSICS:
        return CLASSICS[source]
    try:
        with Path(source).open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise LimitError(f"It is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
        if is_fractint:
            return fractint.parse(text.decode(json.detect_encoding(text), "replace"), name)
        from selfsim.ifs.schema import parse

        return parse(json.loads(text), Path(source).stem)
    except SelfsimError as error:
        raise type(error)(f"Cannot use {source} as an IFS. {error}") from None
    except OSError as error:
        raise FileError(
            f"Cannot read {source}: {error.strerror}. "
            f"Name a JSON or .ifs file, or one of {', '.join(CLASSICS)}."
        ) from error
    except (ValueError, RecursionError) as error:
        raise FileError(f"Cannot read {source} as JSON: {error}.") from error


def describe(ifs: IfsLike, *, backend: Backend = "optimized") -> Table:
    """A row per map: x′ = ax + by + e, y′ = cx + dy + f, its contractivity and its probability."""
    ifs, twin = load(ifs), ifs_twin(backend)
    numbers = ifs.coefficients + 0.0, twin.contractivity_factors(ifs), twin.probabilities(ifs)
    rows = [
        [ifs.maps[k].name or str(k + 1), *row] for k, row in enumerate(np.column_stack(numbers))
    ]
    return Table(ifs.name, ["map", *"abcdef", "contractivity", "probability"], rows)
