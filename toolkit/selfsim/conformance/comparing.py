"""Judge a table of C_ij that another program has printed."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from selfsim.backends import Backend
from selfsim.conformance.judges.rounded_search import RoundedSearch
from selfsim.conformance.judges.similarity import rough_tolerance
from selfsim.conformance.misreadings import DIVISION_BY_ZERO, Seen, diagnose
from selfsim.conformance.operations import OPERATIONS
from selfsim.conformance.sizes import effort
from selfsim.conformance.twins import Twin, as_sent
from selfsim.conformance.wire import Case, inputs_of
from selfsim.files import Channel, read_image
from selfsim.files.sheets import Sheet, SheetRow, read_sheet
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim_runtime.progress import track
from selfsim_spec.checks import one_of
from selfsim_spec.conformance.answers import Value
from selfsim_spec.conformance.messages import PRECISIONS, Precision
from selfsim_spec.conformance.requests import Search
from selfsim_spec.errors import FileError, ImageError, ParameterError, SelfsimError
from selfsim_spec.similarity import Level, SimilarityParameters

_PATH = "path", "image", "file", "filename", "name"
_FEATURE = re.compile(r"c[ _(\[{]*(?:(\d+)[ _,;.-]+(\d+)|(\d)(\d))[)\]}]?", re.IGNORECASE)
_NO_NUMBER = "", "-nan(ind)", "na", "n/a", "#n/a", "none", "null", "-", "#div/0!", "#num!"
_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    """One value of the table, beside the right one."""

    image: str
    feature: str
    theirs: float
    expected: float
    digits: float
    """How far printing may have moved their value."""
    tolerance: float
    """What the arithmetic may add to that."""

    @property
    def agrees(self) -> bool:
        return abs(self.theirs - self.expected) <= self.digits + self.tolerance


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It is true if every value agrees, and prints as a table."""

    entries: list[Entry]
    problems: list[str]
    """Rows and values that could not be compared."""
    misreading: str | None = None
    hint: str | None = None
    ignored: list[str] = field(default_factory=list)
    """The columns that were not compared."""

    @property
    def differences(self) -> list[Entry]:
        return [each for each in self.entries if not each.agrees]

    @property
    def passed(self) -> bool:
        return bool(self.entries) and not self.differences and not self.problems

    def __bool__(self) -> bool:
        return self.passed

    def table(self) -> Table:
        """The first values that differ."""
        rows = [
            [
                e.image,
                e.feature,
                f"{e.theirs:.10g}",
                f"{e.expected:.10g}",
                f"{e.digits + e.tolerance:.2g}",
            ]
            for e in self.differences[:_SHOWN]
        ]
        title = "Values that differ" + f", the first {_SHOWN}" * (len(self.differences) > _SHOWN)
        return Table(title, ("image", "feature", "yours", "expected", "within"), rows)

    def summary(self) -> str:
        """What follows the table."""
        wrong, notes = self.differences, list(self.problems)
        images = list(dict.fromkeys(each.image for each in wrong))
        for heading, text in {
            "Columns not compared": ", ".join(self.ignored),
            "Features that differ": ", ".join(dict.fromkeys(each.feature for each in wrong)),
            "Images that differ": ", ".join(images[:_SHOWN] + ["..."] * (len(images) > _SHOWN)),
            "Misreading": self.misreading,
            "Hint": self.hint,
        }.items():
            if text:
                notes.append(textwrap.fill(f"{heading}: {text}", 98, break_on_hyphens=False))
        if self.passed:
            count = len({each.image for each in self.entries})
            widest = max(each.digits + each.tolerance for each in self.entries)
            verdict = f"Passed: {len(self.entries)} values of {count} image{'s' * (count > 1)}"
            return "\n".join([*notes, f"{verdict} agree, each to within {widest:.2g} or better."])
        verdict = f"FAILED: {len(wrong)} of {len(self.entries)} values differ"
        return "\n".join(
            [*notes, verdict + ", and not all could be compared" * bool(self.problems) + "."]
        )

    def __repr__(self) -> str:
        return f"{self.table()}\n\n" * bool(self.differences) + self.summary()


def compare(
    table: StrPath,
    *,
    images: StrPath | None = None,
    channel: Channel = None,
    precision: Precision = "float64",
    backend: Backend = "optimized",
    n_jobs: int | None = None,
    **options: Any,
) -> Comparison:
    """Check a CSV table with a column `path` and columns such as `C_2_1` against selfsim.

    Each image is one square, whose side is a power of two. A value agrees if it is right to the
    digits that were printed.

    Args:
        images: The folder that the paths start from. By default it is the table's.
        channel: Of colour images, as in `read_image`.
        precision: "float32" allows for a program that computes in single precision.
        options: Those of `similarity_features` that the program used.
    """
    for name in options:
        one_of("An option", name, vars(SimilarityParameters()))
    parameters, precision = (
        SimilarityParameters(**options),
        one_of("precision", precision, PRECISIONS),
    )
    sheet = read_sheet(table, [_PATH])
    columns, twin = _feature_columns(sheet, parameters), Twin(backend, n_jobs)
    entries, problems, rounding_only = [], [], True
    evidence: list[Seen] = []
    written = [{level: _written(row, name) for level, name in columns.items()} for row in sheet]
    half_unit = _half_units(each for values in written for each in values.values())
    for row, values in zip(track(sheet, "Comparing"), written, strict=True):
        try:
            request = _request(row, images, channel, parameters)
        except SelfsimError as error:
            problems.append(str(row.error(str(error))))
            continue
        expected = _expected(twin, request, list(columns))
        tolerance, single = (
            rough_tolerance(RoundedSearch(request, 1, 1, each)) for each in (precision, "float32")
        )
        if 0 < max(expected.values(), default=0) <= half_unit(Decimal(0)):
            problems.append(str(row.error("every feature is below its last digit. Print more")))
        for (i, j), value in values.items():
            theirs, digits = float(value), half_unit(value)
            if (i, j) not in expected:
                if not math.isnan(theirs):
                    cause = f"an image of {request.image.shape[0]} px has no C_{i}_{j}"
                    problems.append(str(row.error(cause)))
                continue
            entry = Entry(row["path"], f"C_{i}_{j}", theirs, expected[i, j], digits, tolerance)
            entries.append(entry)
            rounding_only &= abs(theirs - entry.expected) <= digits + single
            asked: dict[str, Any] = vars(request) | {"i": i, "j": j}
            case = Case("", OPERATIONS["feature"], Search(**asked), Value(value=entry.expected))
            if math.isfinite(theirs) and len(evidence) < 2000 and effort(case.request) < 1:
                evidence.append(Seen(case, None if entry.agrees else Value(value=theirs), digits))
    if not entries and not problems:
        raise FileError(f"{sheet.path} has no values to compare.")
    ignored = [name for name in sheet.columns if name not in columns.values()]
    ignored.remove(sheet.columns[sheet.position("path")])
    return Comparison(
        entries, problems, *_causes(entries, evidence, precision, rounding_only), ignored
    )


def _causes(
    entries: list[Entry], evidence: list[Seen], precision: Precision, rounding_only: bool
) -> tuple[str | None, str | None]:
    """The likely misreading, and a hint."""
    if all(each.agrees for each in entries):
        return None, None
    wrong, right = ([e for e in evidence if bool(e.got) == is_wrong] for is_wrong in (True, False))
    if misreading := diagnose(OPERATIONS["feature"], wrong, right, precision):
        return misreading, None
    if rounding_only:
        return None, "Every difference is as small as rounding in float32. Try --precision float32."
    if not all(math.isfinite(each.theirs) for each in entries):
        return DIVISION_BY_ZERO["similarity"], "An empty cell counts as NaN."
    return None, (
        "No known misreading gives these values. Check that the options here are those of your "
        "program. The small images of `selfsim conformance --export FOLDER` are easier to diagnose."
    )


def _feature_columns(sheet: Sheet, options: SimilarityParameters) -> dict[Level, str]:
    columns: dict[Level, str] = {}
    for name in sheet.columns:
        if found := _FEATURE.fullmatch(name):
            i, j = map(int, filter(None, found.groups()))
            if j > i or i < 1:
                raise FileError(
                    f"{sheet.path} has a column {name}, but i must be 1 or more, and j at most i. "
                    "i, the level of the ranges, comes first."
                )
            if columns.setdefault((i, j), name) != name:
                raise FileError(f"{sheet.path} has both {columns[i, j]} and {name}. Remove one.")
    first, last = options.min_level, options.max_level or math.inf
    wanted = {
        (i, j): name for (i, j), name in columns.items() if first <= min(i, j + 1) and i <= last
    }
    if not wanted:
        raise FileError(
            f"{sheet.path} has no column such as C_{first}_{first}. "
            f"Its columns are {', '.join(sheet.columns[:8])}."
        )
    return wanted


def _written(row: SheetRow, name: str) -> Decimal:
    """A comma is always a decimal mark. One that marks thousands can only fail the comparison."""
    text = "NaN" if row[name].lower() in _NO_NUMBER else row[name]
    try:
        return Decimal(text.replace("−", "-").replace(",", "."))
    except InvalidOperation:
        raise row.error(f"{name} is {text!r}, which is not a number") from None


def _half_units(table: Iterable[Decimal]) -> Callable[[Decimal], float]:
    """Gives half a unit of a value's last digit.

    Programs and spreadsheets drop trailing zeros. So a value of one or two digits, such as 0 or
    8.5, counts as having the decimals or the digits of the longest in the table.
    """
    forms = [each.as_tuple() for each in table if each.is_finite()]
    finest = min((int(each.exponent) for each in forms), default=0)
    longest = max((len(each.digits) for each in forms), default=0)

    def half_unit(value: Decimal) -> float:
        if not value.is_finite():
            return 0.0
        place = int(value.as_tuple().exponent)
        if len(value.as_tuple().digits) < 3:
            place = min(place, max(finest, value.adjusted() - longest + 1 if value else finest))
        return 10.0 ** min(place, 300) / 2

    return half_unit


def _request(
    row: SheetRow, folder: StrPath | None, channel: Channel, options: SimilarityParameters
) -> Search:
    if (path := row.path("path")) is None:
        raise ParameterError("it names no image")
    if folder is not None:
        written = Path(row["path"].replace("\\", "/"))
        places = Path(folder, written), Path(folder, written.name)  # it may be another machine's
        path = next(filter(Path.exists, places), places[0])
    pixels = read_image(path, channel=channel)
    rows, columns = pixels.shape
    if rows != columns or rows & (rows - 1):
        raise ImageError(
            f"{path.name} is {rows}×{columns}, not a square whose side is a power of two"
        )
    inputs = as_sent(pixels, options)
    del inputs["min_level"], inputs["max_level"]
    return Search(i=1, j=1, **inputs)


def _expected(twin: Twin, request: Search, wanted: list[Level]) -> dict[Level, float]:
    """The features of the image, over the shortest run of levels that holds the wanted ones."""
    possible = set(wanted) & set(SimilarityParameters().levels(request.image.shape[0]))
    if not possible:
        return {}
    first, last = min(min(i, j + 1) for i, j in possible), max(possible)[0]
    inputs: dict[str, Any] = inputs_of(request) | {"min_level": first, "max_level": last}
    levels = SimilarityParameters(first, last).levels(request.image.shape[0])
    return dict(zip(levels, twin.features(**inputs).tolist(), strict=True))
