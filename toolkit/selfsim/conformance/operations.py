"""The table of operations. Within a part, a step builds only on those above it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from selfsim.conformance.cases import ifs, pifs, shapes, similarity
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.judges import fractals
from selfsim.conformance.judges import similarity as features
from selfsim.conformance.judges.windows import (
    Answers,
    Judge,
    exact,
    fields_of,
    largest,
    relative_to,
)
from selfsim_spec.checks import one_of
from selfsim_spec.conformance.answers import (
    Acceptance,
    BinaryCode,
    BlockStatistics,
    ContrastAndBrightness,
    Scores,
    Value,
    Values,
    WholeValues,
)
from selfsim_spec.conformance.messages import Message, Precision, defaults
from selfsim_spec.conformance.requests import Code

PAPERS = {
    "similarity": "Janaszewski & Kącki 2007",
    **dict.fromkeys(["ifs", "pifs", "shapes"], "Gdawiec & Domańska 2011"),
}
"""The parts, named like their pages of the specification."""


@dataclass(frozen=True)
class Operation:
    """One step that an implementation can be asked for on its own."""

    part: str
    name: str
    equation: str
    case: Callable[[Chooser], Message]
    """Makes a request."""
    answer: type[Message]
    judge: Judge
    weight: int = 8
    """How many cases it gets, beside the others. Bulky and slow ones get few."""

    @property
    def request(self) -> type[Message]:
        kind: type[Message] = get_type_hints(self.case)["return"]
        return kind

    def difference(
        self, request: Message, expected: Message, got: Message, precision: Precision
    ) -> str | None:
        """What is wrong with an answer, if anything."""
        answers = Answers(fields_of(expected), fields_of(got), precision)
        found = (quantity.difference() for quantity in self.judge(request, answers))
        return next(filter(None, found), None)


_of_block = relative_to(lambda request: largest(request.block.data))
_of_sets = relative_to(lambda request: largest(request.first.data, request.second.data))
_of_points = relative_to(lambda request: largest(request.points.data, request.maps.data))
_of_image = relative_to(lambda request: largest(request.pixels.data, request.code.brightness))
_of_one = relative_to()

_ROWS: dict[str, list[tuple[Any, ...]]] = {
    "similarity": [
        ("norm", "eq. 4", similarity.block, Value, _of_block, 4),
        ("fit", "eqs. 3 and 5", similarity.pair, ContrastAndBrightness, features.fit),
        ("err", "eq. 6", similarity.measured_pair, Value, features.error),
        ("statistics", "eq. 11", similarity.blocks, BlockStatistics, features.statistics, 4),
        ("pool", "sections 3 and 5", similarity.one_range, WholeValues, features.pool, 12),
        ("winners", "eqs. 8 and 9", similarity.search, WholeValues, features.winners, 12),
        ("range_errors", "eq. 7", similarity.search, Values, features.range_errors),
        ("feature", "eq. 10", similarity.search, Value, features.feature, 24),
        ("features", "section 3", similarity.levels, Values, features.all_features),
        ("acceptance", "section 5.2", similarity.trial, Acceptance, features.acceptance, 4),
    ],
    "ifs": [
        ("contractivity", "eq. 3", ifs.system, Values, fractals.contractivity, 4),
        ("hausdorff", "eq. 2", ifs.two_sets, Value, _of_sets),
        ("hutchinson", "eq. 4", ifs.system_and_set, Values, _of_points),
        ("attractor", "eqs. 5 and 6", ifs.system_to_tolerance, Values, fractals.attractor, 4),
        ("chaos_game", "definition 5", ifs.game, Values, _of_one),
    ],
    "pifs": [
        ("encode", "eqs. 7 to 11", pifs.encoding, Code, fractals.encoding, 6),
        ("apply", "eq. 13", pifs.application, Values, _of_image, 2),
        ("fixed_point", "eqs. 14 to 16", pifs.decoding, Values, fractals.fixed_point, 2),
        ("coefficients", "eq. 7", pifs.scaled_code, Values, _of_one, 2),
        ("code_distance", "eq. 17", pifs.two_codes, Value, _of_one, 4),
        ("graph", "definition 12", pifs.coded, WholeValues, exact, 4),
    ],
    "shapes": [
        ("binarise", "section 6, step 1", shapes.grey_shape, WholeValues, exact, 6),
        ("remove_specks", "section 6, step 1", shapes.speckled_shape, WholeValues, exact, 6),
        ("orientations", "definition 13", shapes.silhouette, WholeValues, exact, 16),
        ("normalise", "section 6, step 3", shapes.turned_shape, WholeValues, exact),
        ("encode_shape", "eq. 22", shapes.normalised_shape, BinaryCode, exact, 1),
        ("graph_distance", "eq. 23", shapes.two_graphs, Value, _of_one, 4),
        ("shape_distance", "eqs. 20 and 23", shapes.two_shapes, Value, _of_one, 1),
        ("scores", "section 7", shapes.ranking, Scores, _of_one, 6),
    ],
}

OPERATIONS = {row[0]: Operation(part, *row) for part, rows in _ROWS.items() for row in rows}

OPTIONS = {
    name: get_type_hints(each.request)[name]
    for each in OPERATIONS.values()
    for name in defaults(each.request)
}
"""The type of each option that can be declared."""


def operation_named(name: object) -> Operation:
    return OPERATIONS[one_of("An operation", name, OPERATIONS)]
