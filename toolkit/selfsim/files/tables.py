"""One table type for terminals, notebooks, CSV and Parquet."""

from __future__ import annotations

import csv
import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from selfsim.files import outputs
from selfsim.files.writing import StrPath, replacing
from selfsim.terminal import printable
from selfsim_spec.checks import file_path

if TYPE_CHECKING:
    import rich.table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_NEGATIVE = re.compile(r"-(\d*[.,]?\d+([eE][-+]?\d+)?)?")


class Column(NamedTuple):
    """What a table's record says of one column."""

    name: str
    type: type
    """int, float or str."""
    definition: str
    unit: str | None = None


def unicode_text(text: str) -> str:
    """Text that UTF-8 can hold. A file's name may have bytes that are no letters."""
    return text.encode(errors="backslashreplace").decode()


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV rows at full precision. Text that a spreadsheet would run gets a leading `'`."""
    lines = io.StringIO()
    csv.writer(lines).writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return unicode_text(lines.getvalue())


def _inert(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) and not _NEGATIVE.fullmatch(text) else text


def _uniform(cells: list[object]) -> list[object]:
    """A column of numbers, or else of text."""
    if all(cell is None or isinstance(cell, Real) for cell in cells):
        return cells
    return [None if cell is None else unicode_text(str(cell)) for cell in cells]


def _shown(cell: object) -> str:
    return (
        "" if cell is None else f"{cell:.5g}" if isinstance(cell, float) else printable(str(cell))
    )


@dataclass(frozen=True, repr=False)
class Table:
    """Rows under named columns. Shows itself in a terminal and in a notebook."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def to_csv(self) -> str:
        return csv_text([self.columns, *self.rows])

    def write_csv(self, path: StrPath) -> None:
        """Write CSV, under any name that is not an image's."""
        with replacing(path, replace(outputs.table(self.columns[0]), endings=())) as file:
            file.write(self.to_csv().encode())

    def write(self, path: StrPath, *, keep_earlier: bool = False) -> None:
        """Write a .csv or a .parquet file."""
        with replacing(path, outputs.table(self.columns[0]), keep_earlier=keep_earlier) as file:
            if outputs.is_parquet(file_path("The output", path)):
                import pyarrow.parquet

                cells = [_uniform([row[n] for row in self.rows]) for n in range(len(self.columns))]
                pyarrow.parquet.write_table(pyarrow.table(cells, list(self.columns)), file)
            else:
                file.write(self.to_csv().encode())

    def __rich__(self) -> rich.table.Table:
        from rich import box, table
        from rich.text import Text

        title = Text(printable(self.title), style="bold")
        shown = table.Table(
            title=title,
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_edge=False,
            min_width=len(self.title),
        )
        for position, name in enumerate(self.columns):
            numeric = any(isinstance(row[position], Real) for row in self.rows)
            shown.add_column(
                Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
            )
        for row in self.rows:
            shown.add_row(*(Text(_shown(cell)) for cell in row))
        return shown

    def __repr__(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        Console(file=text, width=1000, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[object]) -> str:
            inner = "".join(f"<{tag}>{html.escape(_shown(cell))}</{tag}>" for cell in cells)
            return f"<tr>{inner}</tr>"

        body = line("th", self.columns) + "".join(line("td", row) for row in self.rows)
        return f"<table><caption>{html.escape(printable(self.title))}</caption>{body}</table>"


class ShownAsTable(ABC):
    """A result that a terminal and a notebook show as its `table()`."""

    @abstractmethod
    def table(self) -> Table: ...

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()
