"""The record of finished rows that lets a killed run resume.

It is an SQLite file, so a kill cannot leave half a row and no row has to be held in memory. A row
is filed under the run's parameters and under its files' paths, sizes and times of change.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

from selfsim.textures.batches.rows import Job, Row
from selfsim_spec.errors import FileError, ParameterError

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -256;
    CREATE TABLE IF NOT EXISTS runs (run INTEGER PRIMARY KEY, parameters TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS rows (
        run INTEGER, stamp TEXT, page INTEGER, label TEXT, row TEXT,
        PRIMARY KEY (run, stamp, page, label)
    );
"""
_COMPLETE = -1  # in place of a page: the file has all its rows


class Journal:
    """The rows of one set of parameters."""

    def __init__(self, database: sqlite3.Connection, run: int, resume: bool) -> None:
        self._database, self._run, self._resume = database, run, resume

    def recall(self, job: Job) -> Job:
        """The job, with what a resumed run need not do again."""
        job = replace(job, stamp=_stamp(job))
        if not self._resume or job.source.problem:
            return job
        query = "SELECT row FROM rows WHERE run = ? AND stamp = ?"
        found = [
            json.loads(row) for (row,) in self._database.execute(query, (self._run, job.stamp))
        ]
        rows = sorted(Row(*row) for row in found if row)
        known = {(row.page, row.label): row for row in rows}
        return replace(job, known=known, complete=None in found)

    def record(self, job: Job, row: Row | None) -> None:
        """Keep a row. None says that the file has all its rows."""
        page, label = (row.page, row.label) if row else (_COMPLETE, None)
        if not job.complete and (page, label) not in job.known:
            entry = self._run, job.stamp, page, str(label), json.dumps(row)
            self._database.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", entry)

    def forget_other_runs(self) -> None:
        for table in "runs", "rows":
            self._database.execute(f"DELETE FROM {table} WHERE run != ?", (self._run,))


@contextmanager
def open_journal(table: Path, parameters: Mapping[str, object], resume: bool) -> Iterator[Journal]:
    """The journal beside a table. Only one run can have it open."""
    path = table.with_name(f".{table.name}.journal")
    if resume and table.exists() and not path.exists():
        raise FileError(
            f"Cannot resume {table}: its parameters are unknown without {path.name}. "
            "Leave out --resume to start again."
        )
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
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
        changes = [f"{k} was {was.get(k)} and is {v}" for k, v in now.items() if was.get(k) != v]
        raise ParameterError(
            f"Cannot resume, because the parameters differ: {'; '.join(changes)}. "
            "Use the earlier ones, or leave out --resume to start again."
        )
    run = runs.get(parameters, max(runs.values(), default=0) + 1)
    database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (run, parameters))
    return run


def _stamp(job: Job) -> str:
    facts: list[object] = []
    for path in filter(None, (job.source.image, job.source.mask)):
        facts.append(str(path))
        with suppress(OSError):  # reading it will say what is wrong
            status = path.stat()
            facts += status.st_size, status.st_mtime_ns
    return blake2b(json.dumps(facts).encode(), digest_size=16).hexdigest()
