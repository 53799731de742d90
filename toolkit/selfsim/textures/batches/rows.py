"""From cases to the rows of the features table: one for each page, or each label on a page."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from selfsim.files import ImageFile, Page
from selfsim.files.raster import Pixels
from selfsim.terminal import say
from selfsim.textures.batches.cases import Case
from selfsim.textures.measuring import Tiles, cover, measure, train_bounds
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import MismatchError, Region, mask_of_page, split_labels
from selfsim_spec.errors import ImageError, SelfsimError

_SAME_SPACING = 1.01  # spacings within this ratio are not worth a warning


class Row(NamedTuple):
    key: str
    """Tells it from the other rows of its case."""
    cells: tuple[Any, ...]


class Job(NamedTuple):
    """A case to measure, and the rows that an earlier run finished, by key."""

    case: Case
    stamp: str = ""
    """What the journal knows this version of the case's files by."""
    known: Mapping[str, Row] = {}
    complete: bool = False


class Findings(NamedTuple):
    """Some rows of a job, why others are missing, and whether the job ends here."""

    job: Job
    rows: Sequence[Row] = ()
    failures: Sequence[str] = ()
    last: bool = False


@dataclass(frozen=True)
class Recipe:
    """How a case becomes rows."""

    by_label: bool
    options: TextureOptions

    @classmethod
    def of(cls, by_label: bool, **options: Any) -> Self:
        return cls(by_label, TextureOptions.of(**options))

    def parameters(self) -> dict[str, Any]:
        """All that can change a row. Every backend gives the same answers."""
        return self.options.keywords() | {"backend": None}

    def columns(self) -> list[str]:
        place = ["page", "label"] if self.by_label else ["page"]
        facts = ["tile", "tiles", "pixel_type", "row_spacing_mm", "column_spacing_mm"]
        return place + facts + self.options.names()

    def trained(self, jobs: Iterable[Job], n_jobs: int | None) -> Self:
        """The recipe, with whatever is automatic in it chosen on these jobs."""
        if not self.options.automatic:
            return self
        regions = (tiles for job in jobs for _, tiles in _plan(job, self) if tiles)
        chosen = train_bounds(regions, self.options, n_jobs)
        say(
            f"Chose --bounds {','.join(map(repr, chosen.bounds))}, which accept "
            f"{chosen.domains_accepted:.1%} of domains while {chosen.ranges_kept:.1%} of ranges "
            "keep their best. Pass them to measure other files alike."
        )
        return replace(self, options=self.options.with_bounds(chosen.bounds))


@dataclass
class Mixtures:
    """Notices rows that cannot be compared with each other."""

    recipe: Recipe
    pixel_types: set[str] = field(default_factory=set)
    spacings: set[tuple[float, float]] = field(default_factory=set)

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            pixel_type, down, across = row.cells[3 + self.recipe.by_label :][:3]
            self.pixel_types.add(pixel_type)
            if down:
                self.spacings.add((down, across))

    def warnings(self) -> Iterator[str]:
        if len(self.pixel_types) > 1 and not self.recipe.options.search.invariant:
            yield (
                f"The files mix pixel types ({', '.join(sorted(self.pixel_types))}), and features "
                "are in each file's own grey units. --invariant makes them comparable."
            )
        if any(max(axis) > min(axis) * _SAME_SPACING for axis in zip(*self.spacings, strict=True)):
            finest, coarsest = min(map(min, self.spacings)), max(map(max, self.spacings))
            yield (
                f"The files mix pixel spacings ({finest:g} to {coarsest:g} mm), and features are "
                "in each file's own pixels. --invariant evens out grey units only: resample to "
                "one spacing before comparing rows."
            )


_Step = tuple[Findings, Tiles | None]
"""With tiles, the findings hold one row, which still lacks their features."""


def measure_jobs(
    jobs: Iterable[Job], recipe: Recipe, n_jobs: int | None
) -> Generator[Findings, None, None]:
    """Measure the cases, in order."""
    steps = (step for job in jobs for step in _plan(job, recipe))
    with closing(measure(steps, recipe.options, n_jobs)) as measured:
        for found, values in measured:
            if len(values):
                key, cells = found.rows[0]
                found = found._replace(rows=[Row(key, (*cells, *values.mean(0).tolist()))])
            yield found


def _plan(job: Job, recipe: Recipe) -> Iterator[_Step]:
    try:
        if not job.complete:
            yield from _plan_pages(job, recipe)
    except (SelfsimError, MemoryError) as error:
        yield _failure(job, job.case.name, error)
    yield Findings(job, list(job.known.values()) if job.complete else (), last=True), None


def _plan_pages(job: Job, recipe: Recipe) -> Iterator[_Step]:
    case, empty = job.case, True
    with ExitStack() as files:
        image = files.enter_context(ImageFile(case.image))
        if case.problem:
            raise ImageError(case.problem)
        mask = files.enter_context(ImageFile(case.mask)) if case.mask else None
        for index in range(len(image)):
            where = f"{case.name}, page {index}" if len(image) > 1 else case.name
            try:
                page = image.page(index, recipe.options.channel)
                for label, region in _regions(page, mask, recipe.by_label):
                    empty = False
                    yield _plan_row(job, page, label, region, recipe.options, where)
            except MismatchError:
                raise
            except SelfsimError as error:
                empty = False
                yield _failure(job, where, error)
    if empty:
        raise ImageError(f"Its mask {case.mask} is empty. Mark the region with non-zero pixels.")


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
) -> _Step:
    place = (page.index,) if label is None else (page.index, label)
    if (key := str(place)) in job.known:
        return Findings(job, [job.known[key]]), None
    try:
        tiles = cover(region, options)
    except SelfsimError as error:
        return _failure(job, where if label is None else f"{where}, label {label}", error)
    facts = options.tile, len(tiles.corners), page.pixel_type, *(page.spacing or (None, None))
    return Findings(job, [Row(key, place + facts)]), tiles


def _failure(job: Job, where: str, error: Exception) -> _Step:
    cause = str(error).replace(f"Cannot read {job.case.image}:", "Cannot read it:")
    return Findings(job, failures=[f"{where}: {cause}"]), None
