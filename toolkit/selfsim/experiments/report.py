"""What an experiment found, and the folder that it is written to."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from html import escape
from itertools import count
from pathlib import Path
from textwrap import fill

from selfsim.files.outputs import marked
from selfsim.files.tables import Table, unicode_text
from selfsim.files.writing import StrPath, check_output, replacing
from selfsim.pictures.confusion import Confusion as Confusion
from selfsim_runtime.progress import track
from selfsim_spec.checks import file_path
from selfsim_spec.errors import FileError

_CREDIT = "Made by selfsim reproduce."
_REPORT = marked("a report of selfsim's", (".txt",), _CREDIT.encode())


class TwoPlaces(float):
    """Shown with two decimals, so that a column lines up. A CSV file gets every digit."""

    def __format__(self, _: str) -> str:
        return f"{float(self):.2f}"


@dataclass(frozen=True, repr=False)
class Report:
    """Tables and confusion matrices by name, and notes on how to read them."""

    tables: Mapping[str, Table]
    notes: Sequence[str]
    confusions: Mapping[str, Confusion] = field(default_factory=dict)
    details: Mapping[str, Table] = field(default_factory=dict)
    """Tables too wide to show, which are only written as CSV."""

    def write(self, folder: StrPath) -> None:
        """Write `report.txt`, a `NAME.csv` per table and a `confusion-NAME.png` per matrix."""
        folder = _made(file_path("The folder", folder))
        with replacing(folder / "report.txt", _REPORT) as file:
            file.write(unicode_text(f"{self}\n").encode())
        for name, table in {**self.tables, **self.details}.items():
            table.write_csv(folder / f"{name}.csv")
        for name, confusion in track(self.confusions.items(), "Pictures", len(self.confusions)):
            confusion.figure().save(folder / f"confusion-{name}.png")

    @property
    def wrapped_notes(self) -> str:
        notes = *self.notes, _CREDIT
        return "\n".join(
            fill(one, 79, initial_indent="- ", subsequent_indent="  ") for one in notes
        )

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self.tables.values()), self.wrapped_notes])

    def _repr_html_(self) -> str:
        tables = "".join(table._repr_html_() for table in self.tables.values())
        return f"{tables}<pre>{escape(self.wrapped_notes)}</pre>"


@contextmanager
def results_folder(wanted: Path | None, name: str, data: Path | None) -> Iterator[Path]:
    """Make the folder before a long run, and remove it if it is new and stays empty.

    Unless one is `wanted`, it is the first of `name`, `name-2`... that does not exist yet.
    """
    choices = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    folder = wanted or next(choice for choice in choices if not choice.exists())
    if data is not None and folder.resolve().is_relative_to(data.resolve()):
        raise FileError(
            f"{folder} lies in {data}, where its pictures would be taken for data. "
            "Name a folder outside it with --output."
        )
    is_new = not folder.exists()
    try:
        check_output(_made(folder) / "report.txt", _REPORT)
        yield folder
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write into {folder}: {error.strerror}. Name another folder."
        ) from error
    return folder
