"""Where a table's lines go. An earlier table stays until the new one is whole."""

import filecmp
import os
import sys
from pathlib import Path

from selfsim.files.formats import check_not_image
from selfsim.files.writing import set_aside
from selfsim_spec.errors import FileError


def write_to_stdout(line: str) -> None:
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):  # a terminal or a notebook
        print(line.encode(errors="replace").decode().removesuffix("\r\n"))
    else:  # the same bytes as in a file
        sys.stdout.buffer.write(line.encode(errors="surrogateescape"))
    sys.stdout.flush()


class TableFile:
    """Lines are appended to `NAME.partial`, which `finish` renames."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.draft = self.path.with_name(f"{self.path.name}.partial")
        self._started = False
        check_not_image(path)
        if path.exists() and not path.is_file():
            raise FileError(f"Cannot write the table to {path}. Name a file such as features.csv.")
        if not self.path.parent.is_dir():
            raise FileError(f"Cannot write {path}: there is no folder {path.parent}.")

    def write(self, line: str) -> None:
        try:
            with self.draft.open("ab" if self._started else "wb") as file:
                file.write(line.encode(errors="surrogateescape"))
        except OSError as error:
            raise FileError(f"Cannot write {self.draft}: {error.strerror}.") from error
        self._started = True

    def finish(self, keep_earlier: bool) -> Path | None:
        """Put the table in place. Gives the new name of an earlier table that was kept."""
        kept = None
        try:
            with self.draft.open("ab") as file:
                os.fsync(file.fileno())
            if keep_earlier and self.path.exists() and not filecmp.cmp(self.path, self.draft):
                kept = set_aside(self.path)
            self.draft.replace(self.path)
        except OSError as error:
            raise FileError(
                f"Cannot write {self.path}: {error.strerror}. The table is in {self.draft}."
            ) from error
        return kept
