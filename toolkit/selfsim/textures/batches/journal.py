"""The finished rows, which let a killed run resume.

It is an SQLite file, so a kill cannot leave half a row and no row has to be held in memory. Rows
are filed under the run's parameters, which include selfsim's build, and under their case's stamp.
"""

import json
import marshal
import sqlite3
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from selfsim.files.writing import copy_permissions
from selfsim.textures.batches.rows import Findings, Job, Row
from selfsim.textures.batches.table_file import journal_path
from selfsim_spec.errors import FileError, ParameterError

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -256;
    CREATE TABLE IF NOT EXISTS runs (run INTEGER PRIMARY KEY, parameters TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS findings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER, stamp TEXT, rows BLOB, complete INTEGER
    );
    CREATE INDEX IF NOT EXISTS findings_by_stamp ON findings (run, stamp);
"""
_COMMIT_SECONDS = 0.1
"""A kill loses at most this much finished work."""


class Journal:
    """The rows of one set of parameters."""

    def __init__(self, database: sqlite3.Connection, run: int, resume: bool) -> None:
        self._database, self._run, self._resume = database, run, resume
        (self._earlier,) = database.execute("SELECT max(id) FROM findings").fetchone()
        self._rows: dict[str, list[object]] = {}
        self._complete: set[str] = set()

    def recall(self, job: Job) -> Job:
        """The job, with what a resumed run need not do again."""
        if not self._resume or job.case.problem:
            return job
        query = "SELECT rows, complete FROM findings WHERE run = ? AND stamp = ? ORDER BY id"
        found = self._database.execute(query, (self._run, job.stamp)).fetchall()
        known = {key: Row(key, cells) for r, _ in found for key, cells in marshal.loads(r)}
        return job._replace(known=known, complete=any(complete for _, complete in found))

    def recording(
        self, findings: Generator[Findings, None, None]
    ) -> Generator[Findings, None, None]:
        """The same findings, which are kept as they pass."""
        whole, due = True, 0.0
        with closing(findings):
            for found in findings:
                job = found.job
                whole = whole and not found.failures
                if not job.complete:
                    self._rows.setdefault(job.stamp, []).extend(map(tuple, found.rows))
                    if found.last and whole:
                        self._complete.add(job.stamp)
                if self._rows and time.monotonic() >= due:
                    self.commit()
                    due = time.monotonic() + _COMMIT_SECONDS
                whole = whole or found.last
                yield found

    def commit(self) -> None:
        entries = (  # JSON would take as long to write as the table does
            (self._run, stamp, marshal.dumps(rows), stamp in self._complete)
            for stamp, rows in self._rows.items()
        )
        self._database.executemany("INSERT INTO findings VALUES (NULL, ?, ?, ?, ?)", entries)
        if self._earlier:  # what earlier runs found of a case that is now complete
            stale = [(self._run, stamp, self._earlier) for stamp in self._complete]
            query = "DELETE FROM findings WHERE run = ? AND stamp = ? AND id <= ?"
            self._database.executemany(query, stale)
        self._database.commit()
        self._rows, self._complete = {}, set()

    def forget_other_runs(self) -> None:
        for table in "runs", "findings":
            self._database.execute(f"DELETE FROM {table} WHERE run != ?", (self._run,))


@contextmanager
def open_journal(table: Path, parameters: Mapping[str, object], resume: bool) -> Iterator[Journal]:
    """The journal beside a table. Only one run can have it open."""
    path = journal_path(table)
    if resume and table.exists() and table.stat().st_size and not path.exists():
        raise FileError(
            f"Cannot resume {table}: its parameters are unknown without {path.name}. "
            "Leave out --resume to start again."
        )
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            copy_permissions(table, path)
            database.executescript(_SCHEMA)
            run = _run_number(database, json.dumps(parameters), resume)
            journal = Journal(database, run, resume)
            try:
                yield journal
            finally:
                journal.commit()
    except sqlite3.Error as error:
        remedies = {
            "SQLITE_BUSY": "Another run is writing the same table.",
            "SQLITE_NOTADB": "Delete it to start again.",
            "SQLITE_CORRUPT": "Delete it to start again.",
        }
        remedy = remedies.get(error.sqlite_errorname, "Check its folder's space and permissions.")
        raise FileError(f"Cannot keep the journal {path}: {error}. {remedy}") from error


def _run_number(database: sqlite3.Connection, parameters: str, resume: bool) -> int:
    runs: dict[str, int] = dict(database.execute("SELECT parameters, run FROM runs ORDER BY run"))
    if resume and runs and parameters not in runs:
        was, now = json.loads(list(runs)[-1]), json.loads(parameters)
        if was.get("selfsim") != now.get("selfsim"):
            raise ParameterError(
                "Cannot resume, because another version of selfsim measured the earlier rows, and "
                "its features may differ. Leave out --resume to start again."
            )
        changes = [f"{k} was {was.get(k)} and is {v}" for k, v in now.items() if was.get(k) != v]
        raise ParameterError(
            f"Cannot resume, because the parameters differ: {'; '.join(changes)}. "
            "Use the earlier ones, or leave out --resume to start again."
        )
    run = runs.get(parameters, max(runs.values(), default=0) + 1)
    database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (run, parameters))
    return run
