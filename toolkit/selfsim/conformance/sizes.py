"""How large a request is, and how long the reference needs for it."""

import math
from typing import Any, NamedTuple

from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Array, Message
from selfsim_spec.similarity import Level, SimilarityParameters

AFFORDABLE = 10.0
"""The most `effort` that is spent on one answer while someone waits."""

_PIXEL, _STEP = 1.5e-8, 2e-4
"""The reference's seconds for one pixel of one comparison, and for one turn of a Python loop."""


class Extent(NamedTuple):
    number: int
    unit: str

    def __str__(self) -> str:
        return f"{self.number:,} {self.unit}"


_UNITS = {
    **dict.fromkeys([requests.TwoSets, requests.SystemAndSet, requests.Game], "points"),
    **dict.fromkeys([requests.System, requests.SystemToTolerance], "maps"),
    requests.TwoGraphs: "ranges",
    requests.Ranking: "shapes",
}


def extent(request: Message) -> Extent:
    """The longest side of its images, or the number of its points, maps or shapes."""
    inputs, unit = vars(request), _UNITS.get(type(request), "px")
    sides = [each.shape for each in inputs.values() if isinstance(each, Array)]
    sides += [inputs["canvas"]] if "canvas" in inputs else []
    return Extent(inputs.get("count") or max(max(s) if unit == "px" else s[0] for s in sides), unit)


def search_effort(side: int, level: Level, options: SimilarityParameters) -> float:
    i, j = level
    domains = (side - (side >> j) + 1) ** 2
    statistics = domains * (side >> j) ** 2 * bool(options.bounds)
    search = _PIXEL * (side**2 * domains / options.stride + statistics) + _STEP * 4**i
    return float(search) * (40 if options.error == "lad" else 1)


def effort(request: Message) -> float:
    """Roughly the seconds that the reference takes. It only puts cases in order of cost."""
    inputs: dict[str, Any] = vars(request)
    size = extent(request).number
    if isinstance(request, requests.Square):
        options = SimilarityParameters.among({"variant": "pfaic"} | inputs)
        levels = [(inputs["i"], inputs["j"])] if "i" in inputs else options.levels(size)
        return sum(search_effort(size, level, options) for level in levels)
    if isinstance(request, requests.Encoding):
        divisions = request.division_rows, request.division_columns
        sides = (side / n for side, n in zip(request.image.shape, divisions, strict=True))
        places = (max(0, side - 2 * request.range_size) / request.domain_step + 1 for side in sides)
        return _PIXEL * len(request.image.data) * math.prod(places) * request.isometries
    if isinstance(request, requests.ShapeDivision):
        return _PIXEL * 128**2 * (128 / request.shape_division - 15) ** 2
    if isinstance(request, requests.TwoSets):
        return _PIXEL * 2 * request.first.shape[0] * request.second.shape[0]
    return _STEP * size / 10
