"""The shape experiments of Gdawiec and Domańska (section 7, Tables 1 to 4)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product, zip_longest
from typing import Any

from selfsim.backends import Backend
from selfsim.experiments.report import Report, TwoPlaces
from selfsim.experiments.standins import Changes, standin_shapes
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.pictures.confusion import Confusion
from selfsim.shapes import Evaluation, evaluate, evaluation_table
from selfsim.shapes.specimens import Shapes
from selfsim_runtime.progress import track
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import DEFAULT_DIVISION, PAPER_DIVISIONS, PAPER_METHODS, Method
from selfsim_spec.silhouettes import Polarity

RUNS: list[tuple[int, Method]] = [
    *product(PAPER_DIVISIONS, PAPER_METHODS),
    (DEFAULT_DIVISION, "silhouette"),
]

# The paper's errors (%) and times (s), in the order of RUNS.
PAPER_MPEG7 = (35.88, 29.45, 52.74, 49.03, 19.37, 19.17, 42.89, 42.03, 18.16, 18.02, 32.88, 24.59)
PAPER_ERRORS: dict[Changes, tuple[float, ...]] = {
    "none": (2, 2, 4, 10, 2, 2, 3, 3, 1, 1, 2, 2),
    "small": (6, 4, 11, 18, 3, 3, 10, 12, 1, 3, 4, 3),
    "large": (14, 11, 37, 32, 7, 9, 20, 13, 7, 8, 16, 7),
}
PAPER_SECONDS: dict[Changes, tuple[int, ...]] = {
    "none": (8044, 17917, 7915, 7964, 4824, 17824, 4874, 5195, 2462, 17738, 2671, 2962),
    "small": (7260, 16448, 7123, 7054, 4065, 16381, 4393, 4535, 2204, 16331, 2465, 2706),
    "large": (6684, 16625, 6772, 6734, 3998, 16617, 4302, 4422, 2190, 16622, 2639, 2667),
}

_STANDINS: dict[Changes, tuple[str, str]] = {
    "none": ("elementary", "rotation, scaling and translation"),
    "small": ("small", "small local changes"),
    "large": ("large", "large local changes"),
}
_READING = [
    "'error' is that of the nearest neighbour. 'bullseye' is a retrieval score: the share of a "
    "shape's class among its nearest, taking twice the class's size.",
    "'silhouette' is a baseline that the paper lacks: the oriented shape at 16×16. "
    "'neil-curtis', 'coefficients' and 'mmva' are reconstructions of methods that it only cites.",
]


def reproduce_shapes(
    folder: StrPath | None = None,
    *,
    polarity: Polarity = "auto",
    seed: int = 0,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Report:
    """The paper's four methods at its three divisions, and the plain baseline.

    A labelled folder is validated in ten stratified folds, as for Table 4. Without one, the
    stand-ins for Tables 1 to 3 are validated by leaving one out. `seed` shuffles the folds, or
    draws the stand-ins.
    """
    options: dict[str, Any] = {"seed": seed, "backend": backend, "n_jobs": n_jobs}
    if folder is not None:
        results = list(_evaluations("Shapes", folder, None, polarity=polarity, **options))
        note = "'paper error' is Table 4, on MPEG-7 CE-Shape-1 Part B. Times include reading files."
        table = _table("", results, {"paper error %": PAPER_MPEG7})
        return Report({"shapes": table}, [note, *_READING], _confusions("", results))
    if polarity != "auto":
        raise ParameterError("The stand-ins have no polarity. Leave it out, or name a folder.")

    tables: dict[str, Table] = {}
    confusions: dict[str, Confusion] = {}
    for changes, (name, words) in _STANDINS.items():
        masks, labels = standin_shapes(changes, seed=seed)
        results = list(_evaluations(f"Stand-ins, {name}", masks, labels, folds=None, **options))
        paper = {"paper error %": PAPER_ERRORS[changes], "paper seconds": PAPER_SECONDS[changes]}
        tables[f"standins-{name}"] = _table(f"Stand-ins with {words}: ", results, paper)
        confusions |= _confusions(f"standins-{name}-", results)
    note = (
        f"These shapes are stand-ins, generated with seed {seed}. The paper's figures "
        "(Tables 1 to 3) are for its authors' unpublished sets, so only the trends compare."
    )
    return Report(tables, [note, *_READING], confusions)


def _evaluations(
    description: str, shapes: Shapes, labels: list[str] | None, **options: Any
) -> Iterator[Evaluation]:
    warm_up = [standin_shapes(per_class=1)[0][0]] * 2
    for division, method in track(RUNS, description, len(RUNS)):
        options |= {"method": method, "division": division}
        evaluate(warm_up, ["same", "same"], **options)  # compiling and loading are not timed
        yield evaluate(shapes, labels, **options)


def _table(heading: str, results: list[Evaluation], paper: Mapping[str, Sequence[float]]) -> Table:
    ours = evaluation_table(results)
    lines: Iterable[Any] = zip_longest(ours.rows, *paper.values())  # the baseline has no figures
    rows = [
        [TwoPlaces(cell) if isinstance(cell, float) else cell for cell in chain(row, published)]
        for row, *published in lines
    ]
    return Table(heading + ours.title, [*ours.columns, *paper], rows)


def _confusions(prefix: str, results: list[Evaluation]) -> dict[str, Confusion]:
    confusions = {}
    for (division, method), result in zip(RUNS, results, strict=True):
        name = prefix + method + f"-{division}x{division}" * result.parameters.has_code
        title = f"{name}: {result.error:.2f}% error"
        confusions[name] = Confusion.of(title, result.labels, result.predictions[0])
    return confusions
