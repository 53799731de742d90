"""Silhouettes as panels, a query's nearest shapes, and where they differ from it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from numpy.typing import NDArray

from selfsim.backends import Backend
from selfsim.files.writing import StrPath
from selfsim.pictures import canvas
from selfsim.pictures.canvas import AMBER, DOMAIN, INK, MUTED, Slide, number, plain
from selfsim.shapes import ShapeIndex, ShapeStages, extract, sub_image_distances
from selfsim.shapes.stages import mask_stages
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import DEFAULT_DIVISION, Division, ShapeParameters
from selfsim_spec.silhouettes import Polarity

Base: TypeAlias = ShapeIndex | StrPath
Place: TypeAlias = tuple[float, float, float]

_OBJECT = "#B4BDC6"
_TONES = LinearSegmentedColormap.from_list("silhouette", ["white", _OBJECT])
_BOLD_TONES = LinearSegmentedColormap.from_list("portrait", ["white", "#33414E"])
_SHOWN = 4


def silhouette(
    slide: Slide, mask: NDArray[Any], place: Place, title: str = "", note: str = "", **style: Any
) -> Axes:
    return slide.image(mask, place, title, note, cmap=_TONES, vmin=0, vmax=1, **style)


def look_at(axes: Axes, x: NDArray[Any], y: NDArray[Any]) -> None:
    """Show the square around these points."""
    reach = 0.55 * max(np.ptp(x), np.ptp(y))
    across, down = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
    axes.set(xlim=(across - reach, across + reach), ylim=(down + reach, down - reach))


def portrait(slide: Slide, mask: Bools, place: Place, title: str = "", note: str = "") -> Axes:
    """An object that fills its panel, however small it is in its picture."""
    y, x = (np.flatnonzero(mask.any(axis))[[0, -1]] + np.arange(2) for axis in (1, 0))
    axes = silhouette(slide, mask[y[0] : y[1], x[0] : x[1]], place, title, note)
    axes.images[0].set_cmap(_BOLD_TONES)
    look_at(axes, x - x[0], y - y[0])
    return axes


def divided(
    slide: Slide, stages: ShapeStages, place: Place, title: str = "", note: str = ""
) -> Axes:
    """The normalised shape with its sub-images."""
    axes = silhouette(slide, stages.normalised, place, title, note)
    canvas.grid(axes, stages.code.partition.sub_shape, INK, 1)
    axes.spines[:].set_color(INK)
    return axes


def opened(
    base: Base, division: Division | None, polarity: Polarity, backend: Backend, n_jobs: int | None
) -> ShapeIndex:
    """The index itself, the one in a file, or a new one of a folder."""
    if not isinstance(base, ShapeIndex | str | os.PathLike):
        raise ParameterError("base must be a ShapeIndex, an index file or a folder of shapes.")
    if not isinstance(base, ShapeIndex):
        if Path(base).is_dir():
            chosen = DEFAULT_DIVISION if division is None else division
            empty = ShapeIndex("fdg", chosen, backend=backend, n_jobs=n_jobs)
            return empty.add(base, polarity=polarity)
        base = ShapeIndex.load(base, backend=backend, n_jobs=n_jobs)
    held = base.parameters
    asked = held.division if division is None else ShapeParameters("fdg", division).division
    if held.has_code and asked != held.division:
        raise ParameterError(f"The index has the division {held.division}. Leave division out.")
    return base


@dataclass(frozen=True)
class Match:
    """A shape of the base, in the view whose graph is nearest to the query's."""

    label: str
    name: str
    distance: float
    mask: Bools
    stages: ShapeStages
    differences: Floats
    """Eq. 23 within each sub-image."""


def nearest(query: ShapeStages, index: ShapeIndex, backend: Backend) -> list[Match]:
    """The first few of the index, by its own method."""

    def view(mask: Bools, turn: int) -> ShapeStages:
        return mask_stages(mask, query.code.parameters.division, turn, backend)

    def match(distance: float, position: int) -> Match:
        mask, views = extract(index.mask(position), backend=backend), []
        for side in [mask, np.flipud(mask).copy()] if index.parameters.mirror else [mask]:
            first = view(side, 0)
            views += [first, *(view(side, turn) for turn in range(1, len(first.orientations)))]
        each = [sub_image_distances(query, stages, backend=backend) for stages in views]
        best = int(np.argmin(np.square(each).sum(axis=(1, 2))))
        name = Path(index.names[position]).name
        return Match(index.labels[position], name, distance, mask, views[best], each[best])

    distances, positions = index.nearest([query.mask], max(1, min(_SHOWN, len(index))))
    return list(map(match, distances[0].tolist(), positions[0].tolist()))


def _overlay(slide: Slide, query: ShapeStages, match: Match, place: Place, title: str = "") -> None:
    both = query.normalised + 2 * match.stages.normalised
    tones = ListedColormap(["white", AMBER, DOMAIN, _OBJECT])
    axes = slide.image(both, place, title, cmap=tones, vmin=0, vmax=3, interpolation="nearest")
    canvas.grid(axes, query.code.partition.sub_shape, INK, 0.6)


def _legend(slide: Slide, x: float, y: float) -> None:
    for place, (colour, text) in enumerate([(AMBER, "only the query"), (DOMAIN, "only the match")]):
        slide.text(x + 1.6 * place, y, "■", color=colour, size=10)
        slide.text(x + 1.6 * place + 0.2, y, text, color=MUTED, size=10)


def matches(query: ShapeStages, found: list[Match], index: ShapeIndex, slide: Slide) -> None:
    slide.heading(
        "The nearest matches",
        f"Of the base's {len(index)} shapes, with their distances by “{index.parameters.method}”. "
        "The first names the query.",
    )
    canvas.frame(portrait(slide, query.mask, (0.3, 1.4, 1.2), "Query"), AMBER)
    divided(slide, query, (0.3, 2.95, 1.2))
    for rank, match in enumerate(found, 1):
        x, title = 0.3 + 1.53 * rank, f"{rank}. {plain(match.label, 13)}\n{number(match.distance)}"
        portrait(slide, match.mask, (x, 1.4, 1.2), title, plain(match.name, 18))
        _overlay(slide, query, match, (x, 2.95, 1.2))
    _legend(slide, 1.83, 4.22)


def differences(query: ShapeStages, found: list[Match], slide: Slide) -> None:
    """Against the nearest that differs at all: a query is often in its own base."""
    rank, match = next((m for m in enumerate(found, 1) if m[1].differences.any()), (1, found[0]))
    squares = np.rint(match.differences**2)
    slide.heading(
        "The sub-images that differ",
        f"The matrices differ in {squares.sum():.0f} entries, so "
        f"$‖G - H‖$ = {number(np.sqrt(squares.sum()))} (eq. 23).",
    )
    title = f"The query and match {rank}, {plain(match.label, 13)}"
    _overlay(slide, query, match, (0.6, 1.3, 2.8), title)
    _legend(slide, 0.55, 4.2)
    scale: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": squares.max() or 1}
    axes = slide.image(squares, (4.45, 1.3, 2.8), "Entries that differ, by sub-image", **scale)
    axes.set_aspect(squares.shape[1] / squares.shape[0])
    canvas.write_cells(axes, squares, 12 if max(squares.shape) <= 5 else 8)
