"""`selfsim shapes index`, `query` and `evaluate`."""

from dataclasses import replace
from itertools import chain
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
from selfsim.files import outputs
from selfsim.files.tables import Table
from selfsim.files.writing import check_output, locked
from selfsim.terminal import say, show
from selfsim_spec.errors import ParameterError, SelfsimError
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    PAPER_DIVISIONS,
    Method,
    ShapeParameters,
)
from selfsim_spec.silhouettes import Parts

app = typer.Typer()
shapes = typer.Typer(
    help="Recognise silhouettes.",
    epilog="Example: selfsim shapes evaluate silhouettes/",
    no_args_is_help=True,
)
app.add_typer(shapes, name="shapes")

Folder = Annotated[
    Path,
    typer.Argument(
        help="A folder of shapes, labelled by sub-folder or by names such as apple-3.png. "
        "Or a CSV with the columns path and label, or a file of outlines."
    ),
]
MethodOption = Annotated[
    Method | None, typer.Option(help="How shapes are compared.", show_default=DEFAULT_METHOD)
]
MirrorOption = Annotated[
    bool | None,
    typer.Option(help="Match mirror images.", show_default="for learned, combined and contour"),
]
RerankOption = Annotated[
    bool,
    typer.Option("--rerank", help="Order matches after the first by the base's neighbourhoods."),
]
PartsOption = Annotated[
    Parts, typer.Option(help="Which separate parts make a shape. auto: all but a scale bar.")
]
SheetOption = Annotated[
    Path | None, typer.Option(help="Draw the extracted shapes in this .png, .pdf or .svg file.")
]
TableOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the table to this .csv or .parquet file."),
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


def _check_outputs(inputs: list[Path], *wanted: tuple[Path | None, outputs.Kind]) -> None:
    from selfsim.files import files_of
    from selfsim.shapes.specimens import shape_files

    for output, kind in wanted:
        if output:
            read = (
                file for path in inputs for shape in shape_files(path) for file in files_of(shape)
            )
            check_output(output, kind, chain(inputs, read))


def _deliver(table: Table, output: Path | None, refusals: _Refusals) -> None:
    if table.rows and output:
        table.write(output, keep_earlier=bool(refusals.seen))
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
    parts: PartsOption = "auto",
    sheet: SheetOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """Describe a folder of labelled shapes, and save them for queries."""
    from selfsim.files.archives import archive_kind
    from selfsim.shapes.index_file import KIND

    _check_outputs([folder], (output, archive_kind(KIND)), (sheet, outputs.PICTURE))
    given = {"method": method, "division": parse_division(division), "mirror": mirror}
    refusals = _Refusals()
    asked: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with locked(output):
        if add:
            base = selfsim.shapes.ShapeIndex.load(output, backend=backend, n_jobs=jobs)
            if replace(held := base.parameters, **asked) != held:
                raise ParameterError(f"{output} was made with {held}. Leave out the other options.")
            base.rerank |= rerank
        else:
            base = selfsim.shapes.ShapeIndex(**asked, rerank=rerank, backend=backend, n_jobs=jobs)
        before = len(base)
        base.add(folder, polarity=polarity, parts=parts, on_error=refusals)
        base.save(output, keep_earlier=bool(refusals.seen) and not add)
    if sheet:
        selfsim.pictures.contact_sheet(base).save(sheet)
    say(
        f"Added {len(base) - before} shapes. "
        f"{output} holds {len(base)} in {len(set(base.labels))} classes."
    )
    refusals.finish()


@shapes.command(epilog="Example: selfsim shapes query animals.npz unknown.png -k 5")
def query(
    index: Annotated[Path, typer.Argument(help="A file from `selfsim shapes index`.")],
    paths: Annotated[
        list[Path], typer.Argument(help="Images, outlines, folders or CSV lists of them.")
    ],
    neighbours: Annotated[
        int, typer.Option("--neighbours", "-k", help="Matches to list for each shape.")
    ] = 1,
    objects: Annotated[
        bool, typer.Option("--objects", help="Query each object of a picture on its own.")
    ] = False,
    min_confidence: Annotated[
        float, typer.Option(help='Answer "none of these" below this confidence, such as 0.5.')
    ] = 0.0,
    sheet: SheetOption = None,
    polarity: PolarityOption = "auto",
    parts: PartsOption = "auto",
    output: TableOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """List the nearest shapes of an index."""
    from selfsim.shapes.specimens import shape_files

    _check_outputs(
        [index, *paths], (output, outputs.table("query", "rank")), (sheet, outputs.PICTURE)
    )
    refusals, files = _Refusals(), [file for path in paths for file in shape_files(path)]
    base = selfsim.shapes.ShapeIndex.load(index, backend=backend, n_jobs=jobs)
    options: dict[str, Any] = {"polarity": polarity, "parts": parts, "objects": objects}
    found = base.query(
        files, neighbours, min_confidence=min_confidence, on_error=refusals, **options
    )
    _deliver(found, output, refusals)
    if sheet and found.rows:
        selfsim.pictures.contact_sheet(
            files, found, on_error=refusals, backend=backend, n_jobs=jobs, **options
        ).save(sheet)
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
    confusion: Annotated[
        Path | None, typer.Option(help="Draw which classes are taken for which, in this file.")
    ] = None,
    polarity: PolarityOption = "auto",
    parts: PartsOption = "auto",
    output: TableOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """Measure a method's error and bullseye score on labelled shapes.

    Without --division, the paper's methods are run at 1x1, 2x2 and 4x4.
    """
    if leave_one_out and folds is not None:
        raise ParameterError("Give --folds or --leave-one-out, not both.")
    _check_outputs(
        [folder], (output, outputs.table("method", "error %")), (confusion, outputs.PICTURE)
    )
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
            parts=parts,
            on_error=refusals,
            backend=backend,
            n_jobs=jobs,
        )
        for each in ([chosen] if chosen else usual)
    ]
    _deliver(selfsim.shapes.evaluation_table(results), output, refusals)
    if confusion:
        selfsim.pictures.confusion_figure(results[-1]).save(confusion)
    refusals.finish()
