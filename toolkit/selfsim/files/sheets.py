"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from selfsim.files.tables import FORMULA_STARTS
from selfsim.files.writing import StrPath
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError

_MAX_BYTES = 1 << 30
_SEPARATORS = "\t;|,"
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

_Line = tuple[int, list[str]]


@dataclass(frozen=True)
class SheetRow:
    """One row. Its cells are text, without the padding around them."""

    sheet: "Sheet"
    line: int
    cells: Sequence[str]

    def __getitem__(self, column: str) -> str:
        """A cell, or "" if the sheet has no such column."""
        return self.cells[self.sheet.position(column)] if column in self.sheet else ""

    def number(self, column: str) -> float:
        text = self[column]
        if _MAYBE_THOUSANDS.fullmatch(text) and text[-4] != self.sheet.decimal_mark:
            raise self.error(f"{column} is {text}, which may be thousands or a fraction")
        try:
            return float(text.replace("−", "-").replace(",", "."))
        except ValueError:
            raise self.error(f"{column} is {text!r}, which is not a number") from None

    def path(self, column: str) -> Path | None:
        """A file, from the sheet's folder or else from the working folder."""
        if not (text := self[column].strip('"')):
            return None
        written = Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 (it can raise)
        choices = self.sheet.path.parent / written, written
        return next(filter(os.path.exists, choices), choices[0])

    def error(self, problem: str) -> FileError:
        return FileError(f"{self.sheet.path}, line {self.line}: {problem.rstrip('.')}.")


class Sheet:
    """Rows under named columns. Names match whatever their case, spaces, `_` and `-`."""

    def __init__(
        self, path: Path, columns: Sequence[str], lines: Sequence[_Line], names: dict[str, int]
    ) -> None:
        self.path, self.columns, self._lines, self._positions = path, columns, lines, names

    def position(self, column: str) -> int:
        return self._positions[_plain(column)]

    def __contains__(self, column: str) -> bool:
        return _plain(column) in self._positions

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[SheetRow]:
        return (SheetRow(self, number, cells) for number, cells in self._lines)

    @cached_property
    def decimal_mark(self) -> str:
        """A comma if some number can only be read with one."""
        cells = (cell for _, cells in self._lines for cell in cells if "," in cell)
        clear = (_NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in cells)
        return "," if any(clear) else "."


def read_sheet(
    path: StrPath, required: Sequence[str | Sequence[str]] = (), *, numeric: bool = False
) -> Sheet:
    """Read a table. Its header is the first row with the `required` columns.

    Args:
        required: Column names. A tuple lists alternatives, which are then found under its first.
        numeric: The table starts at the first row of numbers, and needs no header. Its columns
            also answer to "0", "1" and so on.
    """
    file = file_path("The table", path)
    wanted = [[names] if isinstance(names, str) else list(names) for names in required]
    text = _text(file)
    splits = (_split(text, separator) for separator in _SEPARATORS + " " * numeric)
    tables = [t for lines in splits if (t := _numbers(lines) if numeric else _under(wanted, lines))]
    if not tables:
        lacks = "two numbers" if numeric else "the column " + " and ".join(n[0] for n in wanted)
        raise FileError(f"No row of {file} has {lacks}. It starts with {text[:60]!r}.")
    header, lines = max(tables, key=lambda table: _fit(*table))
    width = max(len(header), *(len(cells) for _, cells in lines), 0)
    for number, cells in lines:
        if any(cells[len(header) :]) or any("\0" in cell for cell in cells):
            problem = (
                "it has more cells than the header, or a quotation mark that is not closed. "
                "Put a cell that holds the separator in quotation marks"
            )
            raise FileError(f"{file}, line {number}: {problem}.")
        cells.extend([""] * (width - len(cells)))
    used = [n for n, name in enumerate(header) if name or any(cells[n] for _, cells in lines)]
    columns = [header[n] or f"column {n + 1}" for n in used]
    lines = [(number, [cells[n] for n in used]) for number, cells in lines]
    return Sheet(file, columns, lines, _positions(file, columns, wanted, numeric))


def _text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > _MAX_BYTES:
        raise FileError(f"Cannot read {path}: a table may take at most 1 GiB.")
    encodings = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
    text = from_bytes(content, cp_isolation=encodings, threshold=1).best()
    if text is None or "\0" in str(text):
        raise FileError(f"Cannot read {path}: it is not text. Save it as CSV UTF-8.")
    return str(text).replace("\ufeff", "").rstrip("\x1a")


def _split(text: str, separator: str) -> list[_Line]:
    """The rows that hold something, with their line numbers. An open quote leaves a NUL."""
    source = io.StringIO(text + "\n\0", newline=None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    lines: list[_Line] = []
    number = 1
    try:
        for row in reader:
            cells = list(map(_cell, row))
            is_comment = cells and cells[0].startswith("# ") and len(lines) > 0
            if any(cells) and not is_comment and cells != ["\0"]:
                lines.append((number, cells))
            number = reader.line_num + 1
    except csv.Error:
        lines.append((number, ["\0"]))
    return lines


def _cell(text: str) -> str:
    """Without padding, or the guards that keep a spreadsheet from running or rounding it."""
    text = text.strip()
    if text.startswith("'") and text.startswith(FORMULA_STARTS, 1):
        return text[1:]
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def _under(wanted: list[list[str]], lines: list[_Line]) -> tuple[list[str], list[_Line]] | None:
    for start, (_, header) in enumerate(lines[:100]):
        names = set(map(_plain, header))
        if all(names.intersection(map(_plain, choices)) for choices in wanted):
            return header, [line for line in lines[start + 1 :] if line[1] != header]
    return None


def _numbers(lines: list[_Line]) -> tuple[list[str], list[_Line]] | None:
    for start, (_, cells) in enumerate(lines[:100]):
        filled = list(filter(None, cells))
        if len(filled) > 1 and all(map(_NUMBER.fullmatch, filled)):
            above = lines[start - 1][1] if start else []
            own = [str(n) if cell else "" for n, cell in enumerate(cells)]
            return above if len(above) == len(cells) else own, lines[start:]
    return None


def _fit(header: list[str], lines: list[_Line]) -> tuple[int, int]:
    """The right separator gives the most columns, and then the fewest rows with more."""
    return len(header), -sum(len(cells) > len(header) for _, cells in lines)


def _positions(
    path: Path, columns: list[str], wanted: list[list[str]], numeric: bool
) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, name in enumerate(columns):
        if positions.setdefault(_plain(name), position) != position:
            raise FileError(f"{path} has two columns named {name}. Rename one.")
    for choices in wanted:
        found = [positions[name] for name in map(_plain, choices) if name in positions]
        positions |= {_plain(choices[0]): found[0]} if found else {}
    return positions | {str(n): n for n in range(len(columns)) if numeric}


@lru_cache(4096)
def _plain(name: str) -> str:
    """Digits stay apart, so that C_1_11 is not C_11_1."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", re.sub(r"[\s_-]+", "_", name.casefold()))
