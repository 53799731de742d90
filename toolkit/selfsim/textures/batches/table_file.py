"""Where a batch's rows go. An earlier table stays until the new one is whole."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from selfsim.files import outputs
from selfsim.files.tables import Column, csv_text, unicode_text
from selfsim.files.writing import (
    check_output,
    copy_permissions,
    real_path,
    replacing,
    write_errors,
)
from selfsim.terminal import show
from selfsim_spec.errors import FileError

Cells = Sequence[Sequence[Any]]

_FORMAT = "selfsim table record"
_TABLE = outputs.table("path", "pixel_type")
_DRAFT = replace(_TABLE, endings=(".partial",))
_RECORD = outputs.marked("the record of a table", (".json",), _FORMAT.encode())
_ROW_GROUP = 16_384


class TableSink:
    """Takes the rows, and puts the header before the first. This one is standard output."""

    def __init__(self, columns: Sequence[Column], facts: Mapping[str, object]) -> None:
        self._columns, self._facts = columns, facts
        self._header = [[column.name for column in columns]]

    def write(self, rows: Cells) -> None:
        self._put(csv_text([*self._header, *rows]))
        self._header = []

    def _put(self, text: str) -> None:
        if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):  # a terminal or a notebook
            show(text.replace("\r\n", "\n").removesuffix("\n"))
        else:  # the same bytes as in a file
            sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()

    def _record(self) -> bytes:
        columns = [column._asdict() | {"type": column.type.__name__} for column in self._columns]
        record = {"format": _FORMAT, **self._facts, "columns": columns}
        plain = json.loads(json.dumps(record), parse_constant=str)  # JSON has no infinity
        return json.dumps(plain, indent=2, ensure_ascii=False).encode(errors="backslashreplace")


class CsvFile(TableSink):
    """Rows are appended to `NAME.partial`. The record goes beside the table, as `NAME.json`."""

    def __init__(self, path: Path, columns: Sequence[Column], facts: Mapping[str, object]) -> None:
        super().__init__(columns, facts)
        self._path, self._size = path, 0
        self._file: BinaryIO | None = None
        self.draft = _beside(path, ".partial")

    def _put(self, text: str) -> None:
        with write_errors(self.draft):
            if self._file is None:
                self.draft.unlink(missing_ok=True)
                self._file = self.draft.open("a+b")  # held open, so that deleting it costs nothing
                copy_permissions(self._path, self.draft)
            self._size += self._file.write(text.encode())
            self._file.flush()

    def finish(self, keep_earlier: bool) -> None:
        assert self._file
        record_path = _beside(self._path, ".json")
        with replacing(record_path, _RECORD, keep_earlier=keep_earlier) as record:
            if not record_path.exists():
                copy_permissions(self._path, Path(record.name))
            record.write(self._record())
            record.flush()
            with replacing(self._path, _TABLE, keep_earlier=keep_earlier) as table:
                self._file.seek(0)
                shutil.copyfileobj(self._file, table)
                if table.tell() != self._size:
                    raise FileError(f"Something else changed {self.draft} during the run.")
        self.close()
        with suppress(OSError):
            self.draft.unlink()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # the write that failed has said why
                self._file.close()


class ParquetFile(TableSink):
    """Rows gather in a file without a name. The record is in the metadata, under `selfsim`."""

    def __init__(self, path: Path, columns: Sequence[Column], facts: Mapping[str, object]) -> None:
        import pyarrow.parquet

        super().__init__(columns, facts)
        types = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.string()}
        fields = [(column.name, types[column.type]) for column in columns]
        self._path = path
        self._rows: list[Sequence[Any]] = []
        self._schema = pyarrow.schema(fields, {"selfsim": self._record()})
        with write_errors(path):
            self._file = tempfile.TemporaryFile(dir=real_path(path).parent)  # noqa: SIM115
            self._writer = pyarrow.parquet.ParquetWriter(self._file, self._schema)

    def write(self, rows: Cells) -> None:
        self._rows += rows
        if len(self._rows) >= _ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        import pyarrow

        arrays = [
            [cell and unicode_text(cell) for cell in cells] if column.type is str else cells
            for column, cells in zip(self._columns, zip(*self._rows, strict=True), strict=True)
        ]
        with write_errors(self._path):
            self._writer.write_table(pyarrow.table(list(map(list, arrays)), schema=self._schema))
        self._rows.clear()

    def finish(self, keep_earlier: bool) -> None:
        if self._rows:
            self._flush()
        with replacing(self._path, _TABLE, keep_earlier=keep_earlier) as table:
            self._writer.close()
            self._file.seek(0)
            shutil.copyfileobj(self._file, table)

    def close(self) -> None:
        for part in self._writer, self._file:
            with suppress(OSError):
                part.close()


def check_table(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a table that could not be written, with all that goes beside it."""
    check_output(path, _TABLE, inputs)
    if not outputs.is_parquet(path):
        check_output(_beside(path, ".json"), _RECORD)
        if not journal_path(path).exists():  # or else the draft is an earlier run's, however cut
            check_output(_beside(path, ".partial"), _DRAFT)


def journal_path(table: Path) -> Path:
    return real_path(table).with_name(f".{real_path(table).name}.journal")


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)
