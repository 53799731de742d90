"""From cases to the rows of the features table, and to the reasons why some are missing."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self, TypeAlias

from selfsim.files import ImageFile, Patches
from selfsim.terminal import say
from selfsim.textures.batches.cases import Case
from selfsim.textures.measuring import Measured, measure, train_bounds
from selfsim.textures.region_rows import Layout, Place
from selfsim.textures.regions import opened
from selfsim.textures.windows import Group
from selfsim_runtime.progress import track
from selfsim_spec.errors import ImageError, SelfsimError
from selfsim_spec.similarity import MIN_SIDE

_SAME_SPACING = 1.01  # spacings within this ratio are not worth a warning
_SPLIT_PIXELS = 4096**2  # the regions of a smaller image are one task on a cluster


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
    part: Sequence[Place] | None = None
    """The only rows to give, if `split` has divided the case."""


class Findings(NamedTuple):
    """Some rows of a job, why others are missing, and whether the job ends here."""

    job: Job
    rows: Sequence[Row] = ()
    failures: Sequence[str] = ()
    last: bool = False


class Recipe(Layout):
    """How a case becomes rows."""

    def parameters(self) -> dict[str, Any]:
        """All that can change a row. Every backend gives the same answers."""
        return self.options.keywords() | {"label": self.labels, "per_slice": self.per_slice}

    def trained(self, jobs: Iterable[Job], n_jobs: int | None) -> Self:
        """The recipe, with whatever is automatic in it chosen on these jobs."""
        if not self.options.automatic:
            return self
        groups = (group for job in jobs for _, group in _plan(job, self) if group)
        chosen = train_bounds(groups, self.options, n_jobs)
        say(
            f"Chose --bounds {','.join(map(repr, chosen.bounds))}, which accept "
            f"{chosen.domains_accepted:.1%} of domains while {chosen.ranges_kept:.1%} of ranges "
            "keep their best. Pass them to measure other files alike."
        )
        return replace(self, options=self.options.with_bounds(chosen.bounds))

    def labels_of(self, case: Case) -> Sequence[int]:
        return self.labels if case.label is None else [case.label]

    def opened(self, case: Case) -> AbstractContextManager[tuple[ImageFile, Patches | None]]:
        by_label = case.by_label or bool(self.labels_of(case))
        reading = replace(self.options.reading, roi=case.roi) if case.roi else self.options.reading
        return opened(case.image, case.mask, by_label, reading, self.options.channels)


@dataclass
class Mixtures:
    """Notices rows that cannot be compared with each other, or that are all empty."""

    recipe: Recipe
    facts: set[tuple[Any, ...]] = field(default_factory=set)
    """Each pixel type with its spacings."""
    is_measured: bool = False
    """Whether any row has features."""

    def add(self, rows: Sequence[Row]) -> None:
        end = -len(self.recipe.options.columns)
        self.facts.update(tuple(row.cells[end - 3 : end]) for row in rows)
        self.is_measured = self.is_measured or any(row.cells[end - 4] for row in rows)  # coverage

    def warnings(self) -> Iterator[str]:
        if self.facts and not self.is_measured:
            tile = self.recipe.options.tiles[-1]
            remedy = " Lower --tile, or leave it out." if tile > MIN_SIDE else ""
            yield f"No region holds a tile of {tile} px, so all features are empty.{remedy}"
        pixel_types = sorted({pixel_type for pixel_type, _, _ in self.facts})
        if len(pixel_types) > 1 and not self.recipe.options.search.invariant:
            yield (
                f"The files mix pixel types ({', '.join(pixel_types)}), and features "
                "are in each file's own grey units. --invariant makes them comparable."
            )
        spacings = [(down, across) for _, down, across in self.facts if down]
        if any(max(axis) > min(axis) * _SAME_SPACING for axis in zip(*spacings, strict=True)):
            yield (
                f"The files mix pixel spacings ({min(chain(*spacings)):g} to "
                f"{max(chain(*spacings)):g} mm), and features are in each file's own pixels. "
                "--spacing resamples them to one."
            )


class _Tag(NamedTuple):
    """Findings that are ready, or else the places whose rows they are to get."""

    findings: Findings
    places: Sequence[Place] = ()
    where: str = ""
    """How a failure names them."""


_Step: TypeAlias = tuple[_Tag, Group | None]


def measure_jobs(
    jobs: Iterable[Job], recipe: Recipe, n_jobs: int | None
) -> Generator[Findings, None, None]:
    """Measure the cases, in order."""
    steps = (step for job in jobs for step in _plan(job, recipe))
    with closing(measure(steps, recipe.options, n_jobs)) as outcomes:
        for (findings, places, where), found in outcomes:
            if isinstance(found, Measured):
                cells = zip(places, recipe.rows(places, found), strict=True)
                yield Findings(findings.job, [Row(place.key, row) for place, row in cells])
            else:
                yield findings if found is None else _failure(findings.job, where, found)


def split(job: Job, recipe: Recipe) -> list[Job]:
    """The job in parts that machines can measure apart. Their rows follow each other."""
    with suppress(SelfsimError, MemoryError):  # measuring the whole job will name it
        if not job.case.problem:
            with recipe.opened(job.case) as (image, patches):
                if image.sizes["y"] * image.sizes["x"] > _SPLIT_PIXELS:
                    shares = recipe.shares(image, patches, recipe.labels_of(job.case))
                    return [job._replace(part=some, known=_known(job, some)) for some in shares]
    return [job]


def _known(job: Job, places: Sequence[Place]) -> dict[str, Row]:
    if not job.known:
        return {}
    return {place.key: job.known[place.key] for place in places if place.key in job.known}


def _plan(job: Job, recipe: Recipe) -> Iterator[_Step]:
    try:
        if not job.complete:
            yield from _plan_shares(job, recipe)
    except (SelfsimError, MemoryError) as error:
        yield _Tag(_failure(job, job.case.name, error)), None
    rows = list(job.known.values()) if job.complete else ()
    yield _Tag(Findings(job, rows, last=True)), None


def _plan_shares(job: Job, recipe: Recipe) -> Iterator[_Step]:
    case = job.case
    if case.problem:
        raise ImageError(case.problem)
    with recipe.opened(case) as (image, patches):
        shares = [job.part] if job.part else recipe.shares(image, patches, recipe.labels_of(case))
        for places in track(shares, "Regions" if patches else "Pages"):
            if len(known := _known(job, places)) == len(places):
                yield _Tag(Findings(job, list(known.values()))), None
                continue
            page = places[0].page
            where = case.name if page is None or len(image) == 1 else f"{case.name}, page {page}"
            try:
                group = recipe.group(image, patches, places)
            except SelfsimError as error:
                yield _Tag(_failure(job, where, error)), None
            else:
                yield _Tag(Findings(job), places, where), group


def _failure(job: Job, where: str, error: BaseException) -> Findings:
    cause = str(error).replace(f"Cannot read {job.case.image}:", "Cannot read it:")
    return Findings(job, failures=[f"{where}: {cause or 'There is too little memory.'}"])
