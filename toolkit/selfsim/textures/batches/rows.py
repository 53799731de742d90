"""From files to the rows of the features table: one for each page, or each label on a page."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from selfsim.files import ImageFile, Page
from selfsim.files.raster import Pixels, Spacing
from selfsim.textures.batches.sources import Source
from selfsim.textures.measuring import Tiles, cover, measure
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import MismatchError, Region, mask_of_page, split_labels
from selfsim_spec.errors import ImageError, SelfsimError


class Row(NamedTuple):
    page: int
    label: int | None
    tiles: int
    pixel_type: str
    spacing: Spacing | None
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Job:
    """A file to measure, and the rows that an earlier run finished, by page and label."""

    source: Source
    by_label: bool
    stamp: str = ""
    """What the journal knows this version of the file by."""
    known: Mapping[tuple[int, int | None], Row] = field(default_factory=dict)
    complete: bool = False


Outcome: TypeAlias = Row | str | None
"""A row, or why one is missing. None ends a file."""


def outcomes(
    jobs: Iterable[Job], options: TextureOptions, n_jobs: int | None
) -> Generator[tuple[Job, Outcome], None, None]:
    """Measure the files, in order."""
    work = (((job, outcome), tiles) for job in jobs for outcome, tiles in plan(job, options))
    with closing(measure(work, options, n_jobs)) as measured:
        for (job, outcome), values in measured:
            if isinstance(outcome, Row) and not outcome.values:
                yield job, outcome._replace(values=tuple(values.mean(0).tolist()))
            else:
                yield job, outcome


def plan(job: Job, options: TextureOptions) -> Iterator[tuple[Outcome, Tiles | None]]:
    """A file's outcomes. A row that still lacks its values comes with its tiles."""
    if job.complete:
        yield from ((row, None) for row in job.known.values())
    else:
        try:
            yield from _plan_pages(job, options)
        except (SelfsimError, MemoryError) as error:
            yield f"{job.source.name}: {_cause(error, job.source)}", None
    yield None, None


def _plan_pages(job: Job, options: TextureOptions) -> Iterator[tuple[Outcome, Tiles | None]]:
    source, empty = job.source, True
    with ExitStack() as files:
        image = files.enter_context(ImageFile(source.image))
        if source.problem:
            raise ImageError(source.problem)
        mask = files.enter_context(ImageFile(source.mask)) if source.mask else None
        for index in range(len(image)):
            where = f"{source.name}, page {index}" if len(image) > 1 else source.name
            try:
                page = image.page(index, options.channel)
                for label, region in _regions(page, mask, job.by_label):
                    empty = False
                    yield _plan_row(job, page, label, region, options, where)
            except MismatchError:
                raise
            except SelfsimError as error:
                empty = False
                yield f"{where}: {_cause(error, source)}", None
    if empty:
        raise ImageError(f"Its mask {source.mask} is empty. Mark the region with non-zero pixels.")


def _regions(
    page: Page, mask: ImageFile | None, by_label: bool
) -> Iterable[tuple[int | None, Pixels | Region]]:
    if mask is None:
        return [(None, page.pixels)]
    stored = mask_of_page(page, mask)
    if by_label:
        return split_labels(page.pixels, stored)
    return [(None, Region(page.pixels, stored))] if stored.any() else []


def _plan_row(
    job: Job,
    page: Page,
    label: int | None,
    region: Pixels | Region,
    options: TextureOptions,
    where: str,
) -> tuple[Outcome, Tiles | None]:
    if (page.index, label) in job.known:
        return job.known[page.index, label], None
    try:
        tiles = cover(region, options)
    except SelfsimError as error:
        return f"{where}{'' if label is None else f', label {label}'}: {error}", None
    return Row(page.index, label, len(tiles.corners), page.pixel_type, page.spacing), tiles


def _cause(error: Exception, source: Source) -> str:
    """An error's message, without the image's path, which comes before it."""
    return str(error).replace(f"Cannot read {source.image}:", "Cannot read it:")
