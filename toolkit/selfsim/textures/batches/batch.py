"""A batch of files, from their paths to one CSV table."""

import math
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfsim.files.tables import csv_line
from selfsim.files.writing import StrPath
from selfsim.terminal import progress, say
from selfsim.textures.batches.output import TableFile, write_to_stdout
from selfsim.textures.batches.rows import Job, Outcome, Row, outcomes, plan
from selfsim.textures.batches.sources import Sources
from selfsim.textures.measuring import train_bounds
from selfsim.textures.options import TextureOptions
from selfsim_runtime.threads import thread_count
from selfsim_spec.errors import ParameterError

if TYPE_CHECKING:
    from selfsim.textures.batches.journal import Journal

_JOURNAL_VERSION = 1
_TRAINING_FILES = 256
_SAME_SPACING = 1.01  # spacings within this ratio are not worth a warning


@dataclass
class BatchReport:
    """What a batch wrote."""

    rows: int = 0
    failures: int = 0
    """Files, pages or labels without a row. Each was named on standard error."""
    pixel_types: set[str] = field(default_factory=set)
    finest: tuple[float, ...] = (math.inf, math.inf)
    coarsest: tuple[float, ...] = (0.0, 0.0)
    """The least and greatest spacing of rows and of columns, in millimetres."""

    def add(self, row: Row) -> None:
        self.rows += 1
        self.pixel_types.add(row.pixel_type)
        if row.spacing:
            self.finest = tuple(map(min, self.finest, row.spacing))
            self.coarsest = tuple(map(max, self.coarsest, row.spacing))

    def warnings(self, invariant: bool) -> Iterator[str]:
        if len(self.pixel_types) > 1 and not invariant:
            yield (
                f"The files mix pixel types ({', '.join(sorted(self.pixel_types))}), and features "
                "are in each file's own grey units. --invariant makes them comparable."
            )
        if any(b > a * _SAME_SPACING for a, b in zip(self.finest, self.coarsest, strict=True)):
            yield (
                f"The files mix pixel spacings ({min(self.finest):g} to {max(self.coarsest):g} "
                "mm), and features are in each file's own pixels. --invariant evens out grey "
                "units only: resample to one spacing before comparing rows."
            )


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
    checked = TextureOptions(**options)
    thread_count(n_jobs)
    if mask is not None and labels is not None:
        raise ParameterError("Give masks or labels, not both.")
    if resume and output is None:
        raise ParameterError("Only a table in a file can be resumed. Name it with -o.")
    table = None if output is None else TableFile(Path(output))
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    regions = labels if mask is None else mask
    sources = Sources(list(map(Path, named)), None if regions is None else Path(regions))
    batch = _Batch(sources, labels is not None, checked, n_jobs, scheduler)
    if checked.automatic:
        batch.choose_bounds()
    if table is None:
        return batch.run(write_to_stdout, None)

    from selfsim.textures.batches.journal import open_journal

    parameters = vars(batch.options) | {
        "backend": None,  # both give the same answers
        "mask": mask and str(Path(mask).resolve()),
        "labels": labels and str(Path(labels).resolve()),
        "journal version": _JOURNAL_VERSION,
    }
    with open_journal(table.path, parameters, resume) as journal:
        try:
            report = batch.run(table.write, journal)
        except BaseException:
            if batch.report.rows:
                say(f"The finished rows are in {table.draft}. Add --resume to complete the table.")
            raise
        if report.rows:
            if kept := table.finish(keep_earlier=report.failures > 0):
                say(f"The earlier table is kept as {kept}, because this one lacks rows.")
            journal.forget_other_runs()
    return report


@dataclass
class _Batch:
    sources: Sources
    by_label: bool
    options: TextureOptions
    n_jobs: int | None
    scheduler: str | None
    report: BatchReport = field(default_factory=BatchReport)

    def choose_bounds(self) -> None:
        stride = math.ceil(sum(1 for _ in self.sources) / _TRAINING_FILES)
        jobs = islice(self._jobs(None), 0, None, stride)
        regions = (tiles for job in jobs for _, tiles in plan(job, self.options) if tiles)
        chosen = train_bounds(regions, self.options, self.n_jobs)
        self.options = self.options.with_bounds(chosen.bounds)
        say(
            f"Chose --bounds {','.join(map(repr, chosen.bounds))}, which accept "
            f"{chosen.domains_accepted:.1%} of domains while {chosen.ranges_kept:.1%} of ranges "
            "keep their best. Pass them to measure other files alike."
        )

    def run(self, write: Callable[[str], None], journal: "Journal | None") -> BatchReport:
        total = sum(1 for _ in self.sources) if sys.stderr.isatty() else None
        with closing(self._outcomes(journal)) as measured:
            for _ in progress(self._write_files(measured, write, journal), "Files", total):
                pass
        for warning in self.report.warnings(self.options.invariant):
            say(f"Warning: {warning}")
        return self.report

    def _jobs(self, journal: "Journal | None") -> Iterator[Job]:
        jobs = (Job(source, self.by_label) for source in self.sources)
        return map(journal.recall, jobs) if journal else jobs

    def _outcomes(self, journal: "Journal | None") -> Generator[tuple[Job, Outcome], None, None]:
        if self.scheduler is None:
            return outcomes(self._jobs(journal), self.options, self.n_jobs)
        from selfsim.textures.batches.cluster import cluster_outcomes

        return cluster_outcomes(self._jobs(journal), self.options, self.n_jobs, self.scheduler)

    def _write_files(
        self,
        measured: Iterable[tuple[Job, Outcome]],
        write: Callable[[str], None],
        journal: "Journal | None",
    ) -> Iterator[None]:
        """Yields at the end of each file."""
        whole = True
        for job, outcome in measured:
            if isinstance(outcome, str):
                say(f"Error: {outcome}")
                self.report.failures += 1
                whole = False
                continue
            if journal and (outcome or whole):
                journal.record(job, outcome)
            if outcome is None:
                whole = True
                yield
                continue
            cells = self._cells(job, outcome)
            if not self.report.rows:
                write(csv_line([*cells, *self.options.names()]))
            write(csv_line([*cells.values(), *outcome.values]))
            self.report.add(outcome)

    def _cells(self, job: Job, row: Row) -> dict[str, object]:
        """The columns before the features."""
        down, across = row.spacing or (None, None)
        return {
            "path": job.source.name,
            "page": row.page,
            **({"label": row.label} if self.by_label else {}),
            "tile": self.options.tile,
            "tiles": row.tiles,
            "pixel_type": row.pixel_type,
            "row_spacing_mm": down,
            "column_spacing_mm": across,
        }
