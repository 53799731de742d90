"""A batch of files, from their paths to one CSV table."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from selfsim.files.tables import csv_line
from selfsim.files.writing import StrPath
from selfsim.terminal import progress, say
from selfsim.textures.batches.cases import found_cases
from selfsim.textures.batches.rows import Findings, Job, Mixtures, Recipe, measure_jobs
from selfsim.textures.batches.table_file import TableFile, write_to_stdout
from selfsim_runtime.threads import thread_count
from selfsim_spec.errors import ParameterError

_TRAINING_FILES = 256


@dataclass
class BatchReport:
    """What a batch wrote."""

    rows: int = 0
    failures: int = 0
    """Files, pages or labels without a row. Each was named on standard error."""


def write_features(
    paths: StrPath | Iterable[StrPath],
    output: StrPath | None = None,
    *,
    mask: StrPath | None = None,
    labels: StrPath | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> BatchReport:
    """Write a CSV table with a row for each image, page or label. This is `selfsim features`.

    A file that cannot be measured is named on standard error and counted in the report.

    Args:
        paths: Files and folders.
        output: The table's file. None is standard output.
        mask: A mask for every image, or a folder of masks that are named like their images.
        labels: The same for label images, which give a row for each label.
        resume: Keep the rows that an earlier run finished for this output.
        scheduler: The address of a Dask scheduler, whose workers see the same files.
        options: Those of `SimilarityFeatures`.
    """
    recipe = Recipe.of(labels is not None, **options)
    thread_count(n_jobs)
    if mask is not None and labels is not None:
        raise ParameterError("Give masks or labels, not both.")
    if resume and output is None:
        raise ParameterError("Only a table in a file can be resumed. Name it with -o.")
    table = None if output is None else TableFile(Path(output))
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    regions = labels if mask is None else mask
    cases = found_cases(list(map(Path, named)), None if regions is None else Path(regions))
    sample = cases[:: math.ceil(len(cases) / _TRAINING_FILES)]
    recipe = recipe.trained(map(Job, sample), n_jobs)
    measure = partial(measure_jobs, recipe=recipe, n_jobs=n_jobs)
    if scheduler is not None:
        from selfsim.textures.batches.cluster import measure_on_cluster

        measure = partial(measure_on_cluster, recipe=recipe, n_jobs=n_jobs, scheduler=scheduler)
    report = BatchReport()
    if table is None:
        _write(measure(map(Job, cases)), len(cases), recipe, write_to_stdout, report)
        return report

    from selfsim.textures.batches.journal import open_journal

    parameters = recipe.parameters() | {
        "mask": mask and str(Path(mask).resolve()),
        "labels": labels and str(Path(labels).resolve()),
    }
    with open_journal(table.path, parameters, resume) as journal:
        try:
            found = journal.recording(measure(map(journal.job, cases)))
            _write(found, len(cases), recipe, table.write, report)
        except BaseException:
            if report.rows:
                say(f"The finished rows are in {table.draft}. Add --resume to complete the table.")
            raise
        if report.rows:
            if kept := table.finish(keep_earlier=report.failures > 0):
                say(f"The earlier table is kept as {kept}, because this one lacks rows.")
            journal.forget_other_runs()
    return report


def _write(
    findings: Generator[Findings, None, None],
    total: int,
    recipe: Recipe,
    write: Callable[[str], None],
    report: BatchReport,
) -> None:
    mixtures = Mixtures(recipe)

    def finished_cases() -> Iterator[Job]:
        for found in findings:
            for row in found.rows:
                if not report.rows:
                    write(csv_line(["path", *recipe.columns()]))
                write(csv_line([found.job.case.name, *row.cells]))
                report.rows += 1
            for failure in found.failures:
                say(f"Error: {failure}")
                report.failures += 1
            mixtures.add(found.rows)
            if found.last:
                yield found.job

    with closing(findings):
        for _ in progress(finished_cases(), "Files", total):
            pass
    for warning in mixtures.warnings():
        say(f"Warning: {warning}")
