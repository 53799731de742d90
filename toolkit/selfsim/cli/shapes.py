"""`selfsim shapes index`, `query` and `evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import selfsim
from selfsim.cli.options import (
    BackendOption,
    DivisionOption,
    JobsOption,
    PolarityOption,
    parse_division,
)
from selfsim.files.formats import check_not_image
from selfsim.files.tables import Table
from selfsim.files.writing import check_not_input, set_aside
from selfsim.terminal import say, show
from selfsim_spec.errors import ParameterError, SelfsimError
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    PAPER_DIVISIONS,
    Method,
    ShapeParameters,
)

app = typer.Typer()
shapes = typer.Typer(
    help="Recognise silhouettes.",
    epilog="Example: selfsim shapes evaluate silhouettes/",
    no_args_is_help=True,
)
app.add_typer(shapes, name="shapes")

Folder = Annotated[
    Path, typer.Argument(help="Images labelled by sub-folder, or by names such as apple-3.png.")
]
MethodOption = Annotated[
    Method | None, typer.Option(help="How shapes are compared.", show_default=DEFAULT_METHOD)
]
MirrorOption = Annotated[
    bool | None,
    typer.Option(help="Match mirror images.", show_default="only for contour and combined"),
]
RerankOption = Annotated[
    bool,
    typer.Option("--rerank", help="Order matches after the first by the base's neighbourhoods."),
]
TableOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write the table to this CSV file instead.")
]


class _Refusals:
    """Names each bad file once, and fails the command when the rest is done."""

    def __init__(self) -> None:
        self.seen: set[str] = set()

    def __call__(self, error: SelfsimError) -> None:
        if str(error) not in self.seen:
            self.seen.add(str(error))
            say(f"Skipped: {error}")

    def finish(self) -> None:
        if self.seen:
            raise SelfsimError(f"{len(self.seen)} skipped, as named above.")


def _deliver(table: Table, output: Path | None) -> None:
    if table.rows and output:
        table.write_csv(output)
    elif table.rows:
        show(table)


@shapes.command(epilog="Example: selfsim shapes index silhouettes/ -o animals.npz")
def index(
    folder: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", help="The index file to write.")],
    add: Annotated[bool, typer.Option("--add", help="Add to the index that is there.")] = False,
    method: MethodOption = None,
    division: DivisionOption = None,
    mirror: MirrorOption = None,
    rerank: RerankOption = False,
    polarity: PolarityOption = "auto",
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """Describe a folder of labelled shapes, and save them for queries."""
    check_not_image(output)
    given = {"method": method, "division": parse_division(division), "mirror": mirror}
    refusals = _Refusals()
    asked: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if add:
        base = selfsim.shapes.ShapeIndex.load(output, backend=backend, n_jobs=jobs)
        held = base.parameters
        if replace(held, **asked) != held:
            raise ParameterError(f"{output} was made with {held}. Leave out the other options.")
        base.rerank |= rerank
    else:
        base = selfsim.shapes.ShapeIndex(**asked, rerank=rerank, backend=backend, n_jobs=jobs)
    before = len(base)
    base.add(folder, polarity=polarity, on_error=refusals)
    if refusals.seen and len(base) and not add and output.is_file():
        say(f"The earlier index is kept as {set_aside(output)}, because this one lacks shapes.")
    base.save(output)
    say(
        f"Added {len(base) - before} shapes. "
        f"{output} holds {len(base)} in {len(set(base.labels))} classes."
    )
    refusals.finish()


@shapes.command(epilog="Example: selfsim shapes query animals.npz unknown.png -k 5")
def query(
    index: Annotated[Path, typer.Argument(help="A file from `selfsim shapes index`.")],
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    neighbours: Annotated[
        int, typer.Option("--neighbours", "-k", help="Matches to list for each shape.")
    ] = 1,
    objects: Annotated[
        bool, typer.Option("--objects", help="Query each object of a picture on its own.")
    ] = False,
    polarity: PolarityOption = "auto",
    output: TableOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """List the nearest shapes of an index."""
    from selfsim.files import find_images

    if output:
        check_not_input(output, index)
        check_not_image(output)
    refusals = _Refusals()
    base = selfsim.shapes.ShapeIndex.load(index, backend=backend, n_jobs=jobs)
    found = base.query(
        find_images(paths), neighbours, polarity=polarity, objects=objects, on_error=refusals
    )
    _deliver(found, output)
    refusals.finish()


@shapes.command(epilog="Example: selfsim shapes evaluate silhouettes/ --method fdg")
def evaluate(
    folder: Folder,
    method: MethodOption = None,
    division: DivisionOption = None,
    mirror: MirrorOption = None,
    rerank: RerankOption = False,
    folds: Annotated[int | None, typer.Option(help="Stratified folds.", show_default="10")] = None,
    leave_one_out: Annotated[
        bool, typer.Option("--leave-one-out", help="Test each shape against all the others.")
    ] = False,
    shuffles: Annotated[int, typer.Option(help="Deal the folds this often, and average.")] = 1,
    seed: Annotated[int, typer.Option(help="The seed of the shuffles.")] = 0,
    polarity: PolarityOption = "auto",
    output: TableOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """Measure a method's error and bullseye score on labelled shapes.

    Without --division, the paper's methods are run at 1x1, 2x2 and 4x4.
    """
    if leave_one_out and folds is not None:
        raise ParameterError("Give --folds or --leave-one-out, not both.")
    if output:
        check_not_image(output)
    refusals, method = _Refusals(), method or DEFAULT_METHOD
    chosen = parse_division(division)
    usual = PAPER_DIVISIONS if ShapeParameters(method).has_code else (DEFAULT_DIVISION,)
    results = [
        selfsim.shapes.evaluate(
            folder,
            method=method,
            division=each,
            mirror=mirror,
            rerank=rerank,
            folds=None if leave_one_out else 10 if folds is None else folds,
            shuffles=shuffles,
            seed=seed,
            polarity=polarity,
            on_error=refusals,
            backend=backend,
            n_jobs=jobs,
        )
        for each in ([chosen] if chosen else usual)
    ]
    _deliver(selfsim.shapes.evaluation_table(results), output)
    refusals.finish()
