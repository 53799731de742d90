"""The finished rows, which let a killed run resume.

It is an SQLite file, so a kill cannot leave half a row and no row has to be held in memory. Rows
are filed under the run's parameters, which include selfsim's build, and under their case's stamp.
"""

import json
import marshal
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Mapping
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
    CREATE TABLE IF NOT EXISTS found (run INTEGER, stamp TEXT, rows BLOB, complete INTEGER);
    CREATE INDEX IF NOT EXISTS found_by_stamp ON found (run, stamp);
"""


class Journal:
    """The rows of one set of parameters."""

    def __init__(self, database: sqlite3.Connection, run: int, resume: bool) -> None:
        self._database, self._run, self._resume = database, run, resume

    def recall(self, job: Job) -> Job:
        """The job, with what a resumed run need not do again."""
        if not self._resume or job.case.problem:
            return job
        query = "SELECT rows, complete FROM found WHERE run = ? AND stamp = ? ORDER BY rowid"
        found = self._database.execute(query, (self._run, job.stamp)).fetchall()
        known = {key: Row(key, cells) for r, _ in found for key, cells in marshal.loads(r)}
        return job._replace(known=known, complete=any(complete for _, complete in found))

    def recording(
        self, findings: Generator[Findings, None, None]
    ) -> Generator[Findings, None, None]:
        """The same findings, each kept before it is passed on."""
        whole, first = True, None
        with closing(findings):
            for found in findings:
                job = found.job
                whole = whole and not found.failures
                if not job.complete and (found.rows or (found.last and whole)):
                    entry = self._run, job.stamp, _packed(found.rows), found.last and whole
                    added = self._database.execute("INSERT INTO found VALUES (?, ?, ?, ?)", entry)
                    first = first or added.lastrowid
                    if found.last and whole:  # earlier passes over this case add nothing now
                        stale = "DELETE FROM found WHERE run = ? AND stamp = ? AND rowid < ?"
                        self._database.execute(stale, (self._run, job.stamp, first))
                if found.last:
                    whole, first = True, None
                yield found

    def forget_other_runs(self) -> None:
        for table in "runs", "found":
            self._database.execute(f"DELETE FROM {table} WHERE run != ?", (self._run,))


def _packed(rows: Iterable[Row]) -> bytes:
    return marshal.dumps(list(map(tuple, rows)))  # JSON would take as long as the CSV does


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
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            copy_permissions(table, path)
            database.executescript(_SCHEMA)
            yield Journal(database, _run_number(database, json.dumps(parameters), resume), resume)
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
