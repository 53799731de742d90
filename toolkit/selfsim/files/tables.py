"""One table type for terminals, notebooks and CSV files."""

from __future__ import annotations

import csv
import html
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from selfsim.files.writing import StrPath, atomic_write

if TYPE_CHECKING:
    import rich.table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row at full precision. Text that a spreadsheet would run gets a leading `'`."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue()


def _shown(cell: object) -> str:
    return "" if cell is None else f"{cell:.5g}" if isinstance(cell, float) else str(cell)


@dataclass(frozen=True, repr=False)
class Table:
    """Rows under named columns. Shows itself in a terminal and in a notebook."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def to_csv(self) -> str:
        return "".join(map(csv_line, [self.columns, *self.rows]))

    def write_csv(self, path: StrPath) -> None:
        with atomic_write(path) as file:
            file.write(self.to_csv().encode(errors="surrogateescape"))

    def __rich__(self) -> rich.table.Table:
        from rich import box, table
        from rich.text import Text

        title = Text(self.title, style="bold")
        shown = table.Table(
            title=title,
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_edge=False,
            min_width=len(self.title),
        )
        for position, name in enumerate(self.columns):
            numeric = any(isinstance(row[position], Real) for row in self.rows)
            shown.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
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
        return f"<table><caption>{html.escape(self.title)}</caption>{body}</table>"


class ShownAsTable(ABC):
    """A result that a terminal and a notebook show as its `table()`."""

    @abstractmethod
    def table(self) -> Table: ...

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()
