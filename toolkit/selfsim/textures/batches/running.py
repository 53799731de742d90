"""A batch, from its paths or its list to one table."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from selfsim.files.outputs import is_parquet
from selfsim.files.tables import Column
from selfsim.files.writing import StrPath, real_path
from selfsim.terminal import say
from selfsim.textures.batches.cases import Case, found_cases, listed_cases
from selfsim.textures.batches.rows import Findings, Job, Mixtures, Recipe, measure_jobs
from selfsim.textures.batches.stamps import Stamps
from selfsim.textures.batches.table_file import CsvFile, ParquetFile, TableSink, check_table
from selfsim.version import VERSION, build
from selfsim_runtime.progress import task
from selfsim_runtime.threads import thread_count
from selfsim_spec.checks import file_path, flag
from selfsim_spec.errors import FileError, ParameterError

_TRAINING_FILES = 256
_PATH = Column("path", str, "The image, as it was named to selfsim.")
_MASK = Column("mask", str, "The file that holds the region.")


@dataclass
class BatchReport:
    """What a batch wrote."""

    rows: int = 0
    failures: int = 0
    """Files, pages or labels without a row. Each was named on standard error."""


def write_features(
    paths: StrPath | Iterable[StrPath] | None = None,
    output: StrPath | None = None,
    *,
    cases: StrPath | None = None,
    mask: StrPath | None = None,
    labels: StrPath | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> BatchReport:
    """Write a table with a row for each image, page or region. This is `selfsim features`.

    A file that cannot be measured is named on standard error and counted in the report.

    Args:
        paths: Files and folders.
        output: A .csv or .parquet file. None is standard output.
        cases: In place of paths, a CSV list with the column `image`, and `mask` or `labels`.
        mask: A mask for every image, or a folder of masks that are named like their images.
        labels: The same for label images, which give a row for each label.
        resume: Keep the rows that an earlier run finished for this output.
        scheduler: The address of a Dask scheduler, whose workers see the same files.
        options: Those of `SimilarityFeatures`, and those that choose regions.
    """
    thread_count(n_jobs)
    if flag("resume", resume) and output is None:
        raise ParameterError("Only a table in a file can be resumed. Name it with -o.")
    inputs = _Inputs.checked(paths, cases, mask, labels)
    found = inputs.cases()
    by_label = any(case.by_label for case in found)
    masked = bool(inputs.mask or inputs.labels) or any(case.mask for case in found)
    recipe = Recipe.of(by_label=by_label, masked=masked, **options)
    table = None if output is None else file_path("output", output)
    if table:
        check_table(table, chain([inputs.listing], chain.from_iterable(map(Case.files, found))))
    sample = found[:: math.ceil(len(found) / _TRAINING_FILES)]
    batch = _Batch(found, recipe.trained(map(Job, sample), n_jobs), masked, n_jobs, scheduler)
    if table:
        batch.write_file(table, inputs, resume)
    else:
        batch.write(batch.measure(), TableSink(batch.columns(), {}))
    return batch.report


@dataclass(frozen=True)
class _Inputs:
    paths: Sequence[Path]
    listing: Path | None
    mask: Path | None
    labels: Path | None

    @staticmethod
    def checked(paths: object, cases: object, mask: object, labels: object) -> "_Inputs":
        many = isinstance(paths, Iterable) and not isinstance(paths, str | bytes | os.PathLike)
        given: Any = paths if many else [] if paths is None else [paths]
        named = [file_path("A path", path) for path in given]
        if cases is None and len(named) == 1 and named[0].suffix.lower() == ".csv":
            cases = named.pop()
        if (cases is None) == (not named):
            raise ParameterError("Name either images and folders, or a list of them with --list.")
        if mask is not None and labels is not None:
            raise ParameterError("Give masks or labels, not both.")
        files = {"cases": cases, "mask": mask, "labels": labels}.items()
        return _Inputs(named, *(None if v is None else file_path(name, v) for name, v in files))

    def cases(self) -> list[Case]:
        if self.listing:
            return listed_cases(self.listing, self.mask or self.labels, self.labels is not None)
        return found_cases(self.paths, self.mask or self.labels, self.labels is not None)

    def regions(self) -> dict[str, str | None]:
        named = {"mask": self.mask, "labels": self.labels}
        return {name: str(real_path(path)) if path else None for name, path in named.items()}


@dataclass
class _Batch:
    cases: Sequence[Case]
    recipe: Recipe
    masked: bool
    n_jobs: int | None
    scheduler: str | None
    report: BatchReport = field(default_factory=BatchReport)

    def columns(self) -> list[Column]:
        first, measured = [_PATH, _MASK][: 1 + self.masked], self.recipe.columns()
        carried = self.cases[0].carried
        ours = {column.name for column in first + measured}
        names = [f"list_{name}" if name in ours else name for name in carried]
        if len(set(names)) < len(names):
            raise FileError("The list has columns that are named like the table's. Rename them.")
        return first + [Column(name, str, "Copied from the list.") for name in names] + measured

    def measure(
        self, recall: Callable[[Job], Job] | None = None
    ) -> Generator[Findings, None, None]:
        stamps = Stamps()
        jobs = map(stamps.job, self.cases)
        jobs = map(recall, jobs) if recall else jobs
        if self.scheduler is None:
            return stamps.unchanged(measure_jobs(jobs, self.recipe, self.n_jobs))
        from selfsim.textures.batches.cluster import measure_on_cluster

        return stamps.unchanged(measure_on_cluster(jobs, self.recipe, self.n_jobs, self.scheduler))

    def write_file(self, path: Path, inputs: _Inputs, resume: bool) -> None:
        from selfsim.textures.batches.journal import open_journal

        parameters = self.recipe.parameters() | inputs.regions()
        facts = {
            "version": VERSION,
            "build": build(),
            "list": inputs.listing and str(inputs.listing),
            "parameters": parameters,
        }
        kind: type[ParquetFile | CsvFile] = ParquetFile if is_parquet(path) else CsvFile
        with (
            open_journal(path, {"selfsim": build()} | parameters, resume) as journal,
            closing(kind(path, self.columns(), facts)) as table,
        ):
            try:
                self.write(journal.recording(self.measure(journal.recall)), table)
                if self.report.rows:
                    table.finish(keep_earlier=self.report.failures > 0)
            except BaseException:
                if self.report.rows:
                    kept = f"in {table.draft}" if isinstance(table, CsvFile) else "kept"
                    say(f"The finished rows are {kept}. Add --resume to complete the table.")
                raise
            if self.report.rows:
                journal.forget_other_runs()

    def write(self, findings: Generator[Findings, None, None], table: TableSink) -> None:
        mixtures = Mixtures(self.recipe)
        with closing(findings), task("Files", len(self.cases)) as files:
            for found in findings:
                if found.rows:
                    case = found.job.case
                    first = [case.name, case.mask_name][: 1 + self.masked]
                    first += case.carried.values()
                    table.write([(*first, *row.cells) for row in found.rows])
                    mixtures.add(found.rows)
                for failure in found.failures:
                    say(f"Error: {failure}")
                self.report.rows += len(found.rows)
                self.report.failures += len(found.failures)
                files.advance(found.last)
        for warning in mixtures.warnings():
            say(f"Warning: {warning}")
