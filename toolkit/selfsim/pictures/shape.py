"""The fractal dependence graph method on one shape, step by step (Gdawiec & Domańska 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from selfsim import pifs
from selfsim.backends import Backend
from selfsim.pictures import canvas, shape_matches
from selfsim.pictures.canvas import DOMAIN, FAINT, INK, MUTED, RANGE, Picture, Slide
from selfsim.pictures.parts import ShapePart
from selfsim.pictures.shape_matches import Base, divided, silhouette
from selfsim.shapes import ShapeStages, shape_stages
from selfsim.shapes.scenes import ShapeLike
from selfsim_reference.pifs import block
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import DEFAULT_DIVISION, RANGE_SIZE, Division
from selfsim_spec.silhouettes import Polarity

_NEED_A_BASE = ("matches", "differences")
_MAPPINGS = "not flipped", "flipped left to right", "turned half round", "flipped upside down"


def shape_figure(
    shape: ShapeLike,
    *parts: ShapePart,
    base: Base | None = None,
    division: Division | None = None,
    k: int | None = None,
    polarity: Polarity = "auto",
    title: str = "",
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Picture:
    """A slide for each of `parts`, or for all that apply, about a mask, grey picture or file.

    Args:
        parts: "orientations", "division", "arrows", "graph", and with a base "matches" and
            "differences".
        base: A `ShapeIndex` or its file, which ranks by its own method, or a folder of labelled
            shapes, which is ranked by "fdg".
        division: Rows and columns of sub-images. By default the base's, or else 4.
        k: The range to follow, from 0 in raster order. By default one on the outline.
    """
    usual = [part for part in get_args(ShapePart) if base is not None or part not in _NEED_A_BASE]
    names = [one_of("part", part, get_args(ShapePart)) for part in parts or usual]
    if (base is not None) != any(name in _NEED_A_BASE for name in names):
        raise ParameterError(
            "The parts 'matches' and 'differences' need a base, and no other part uses one. "
            "Give both or neither."
        )
    index = None
    if base is not None:
        index = shape_matches.opened(base, division, polarity, backend, n_jobs)
    if division is None:
        division = DEFAULT_DIVISION if index is None else index.parameters.division
    stages = shape_stages(shape, division, polarity=polarity, backend=backend)
    k = _telling_range(stages) if k is None else whole_number("k", k, 0, len(stages.code) - 1)
    drawers: dict[str, Callable[[Slide], None]] = {
        name: partial(draw, _Focus(stages, k, backend)) for name, draw in _STEPS.items()
    }
    if index is not None:
        found = shape_matches.nearest(stages, index, backend)
        drawers["matches"] = partial(shape_matches.matches, stages, found, index)
        drawers["differences"] = partial(shape_matches.differences, stages, found)
    return canvas.sheet([drawers[name] for name in names], title)


@dataclass(frozen=True)
class _Focus:
    """A shape, and the range that the slides follow."""

    stages: ShapeStages
    k: int
    backend: Backend

    @property
    def members(self) -> Ints:
        """The ranges of its sub-image."""
        members = self.stages.code.partition.members
        return np.asarray(members[(members == self.k).any(axis=1)][0])


def _shares(stages: ShapeStages) -> Any:
    """How much of each range the object covers."""
    rows, columns = stages.code.partition.grid
    return stages.normalised.reshape(rows, RANGE_SIZE, columns, RANGE_SIZE).mean((1, 3)).ravel()


def _telling_range(stages: ShapeStages) -> int:
    """A range that is about half covered, and not inside its own domain if that can be had."""
    return int(np.argmin(np.abs(_shares(stages) - 0.5) + 0.25 * stages.graph.diagonal()))


def mapping_arrows(axes: Axes, stages: ShapeStages, inches: float) -> None:
    """An arrow from the centre of each range on the outline to that of its domain."""
    on_outline, code = _shares(stages) % 1 > 0, stages.code
    starts, ends = code.partition.ranges + RANGE_SIZE / 2, code.domains + RANGE_SIZE
    canvas.arrows(axes, starts[on_outline], ends[on_outline], RANGE, inches)


def _orientations(focus: _Focus, slide: Slide) -> None:
    stages, turns = focus.stages, focus.stages.orientations
    slide.heading(
        "The correct orientations",
        "The box is the smallest, it lies flat, and its left half is the heavier (definition 13).",
    )
    axes = silhouette(slide, stages.mask, (0.3, 1.3, 2.9), "The object and its smallest box")
    turn = turns[0]
    u = np.array([turn.left, turn.right, turn.right, turn.left, turn.left])
    v = np.array([turn.top, turn.top, turn.bottom, turn.bottom, turn.top])
    corners = (u + 1j * v) / complex(turn.dx, -turn.dy)
    axes.plot(corners.real, corners.imag, color=DOMAIN, linewidth=2)
    shape_matches.look_at(axes, corners.real, corners.imag)

    shown = turns[:4]
    side, pitch = (2.9, 0.0) if len(shown) == 1 else (1.9, 2.1) if len(shown) == 2 else (1.25, 2.0)
    for place, turn in enumerate(shown):
        turned = shape_stages(stages.mask, orientation=place, backend=focus.backend).normalised
        width, height = turn.right - turn.left, turn.bottom - turn.top
        x = 5.7 - side / 2 + pitch * (place % 2 - 0.5)
        y = 1.3 + 1.65 * (place // 2) + 0.5 * (len(shown) == 2)
        title = f"Turned by {turn.angle:.1f}°"
        axes = silhouette(slide, turned, (x, y, side), title, extent=(0, width, height, 0))
        canvas.frame(axes, DOMAIN)
        axes.axvline(width / 2, color=INK, linestyle=":", linewidth=1)
    if len(turns) > 1:
        note = f"A query takes the first. A base holds all {len(turns)}."
        slide.text(5.7, 4.27, note, ha="center", size=10, color=MUTED)


def _division(focus: _Focus, slide: Slide) -> None:
    stages, partition = focus.stages, focus.stages.code.partition
    slide.heading(
        "The division",
        "The box is stretched over a fixed grid. Each sub-image is coded on its own (section 4).",
    )
    title = "{}×{} px in {}×{} sub-images".format(*partition.shape, *partition.parameters.division)
    whole = divided(slide, stages, (0.6, 1.3, 2.95), title)
    canvas.grid(whole, RANGE_SIZE, "#00000022", 0.5)
    title = f"One sub-image: {len(focus.members)} ranges of {RANGE_SIZE}×{RANGE_SIZE} px"
    part = silhouette(slide, stages.normalised, (4.45, 1.3, 2.95), title)
    canvas.grid(part, RANGE_SIZE, MUTED, 0.5)
    (top, left), (height, width) = partition.ranges[focus.members[0]], partition.sub_shape
    part.set(xlim=(left, left + width), ylim=(top + height, top))
    if len(focus.members) <= 64:
        for k, (y, x) in zip(focus.members, partition.ranges[focus.members], strict=True):
            middle, size = RANGE_SIZE / 2, 11 if len(focus.members) <= 36 else 8
            part.text(x + middle, y + middle, str(k), ha="center", va="center", size=size)
    for axes in whole, part:
        canvas.box(axes, partition.ranges[focus.k], RANGE_SIZE, RANGE)


def _arrows(focus: _Focus, slide: Slide) -> None:
    stages, code, k = focus.stages, focus.stages.code, focus.k
    slide.heading(
        "From ranges to domains",
        "Each range points to the domain of its sub-image that, shrunk and flipped, fits it best.",
    )
    note = "Blank and full ranges tie, and are not drawn."
    axes = divided(slide, stages, (0.45, 1.0, 3.15), note=note)
    mapping_arrows(axes, stages, 0.011)
    corner, pixels = code.partition.ranges[k], stages.normalised.astype(np.float64)
    canvas.box(axes, code.domains[k], 2 * RANGE_SIZE, DOMAIN)
    canvas.box(axes, corner, RANGE_SIZE, RANGE)

    domain, target = (
        block(pixels, code.domains[k], 2 * RANGE_SIZE),
        block(pixels, corner, RANGE_SIZE),
    )
    moved = block(pifs.apply(code, pixels, backend=focus.backend), corner, RANGE_SIZE)
    canvas.frame(silhouette(slide, domain, (4.0, 2.0, 1.05), "Domain $D$"), DOMAIN)
    silhouette(slide, moved, (5.35, 2.0, 1.05), "$T(D)$", f"shrunk,\n{_MAPPINGS[code.mappings[k]]}")
    canvas.frame(silhouette(slide, target, (6.7, 2.0, 1.05), f"Range {k}"), RANGE)
    for x, sign in (5.2, "→"), (6.55, "≈"):
        slide.text(x, 2.52, sign, ha="center", va="center")


def _graph(focus: _Focus, slide: Slide) -> None:
    stages, members = focus.stages, focus.members
    slide.heading(
        "The dependence graph and its matrix",
        "An edge goes from a range to each range that its domain overlaps (definition 12).",
    )
    edges, own = stages.graph[np.ix_(members, members)], members == focus.k
    note = f"orange: from {focus.k}; bold ring: to itself"
    _ring(slide.panel(0.3, 1.3, 2.85, "The graph of one sub-image", note), edges, members, own)

    tones = {"cmap": ListedColormap(["white", INK, RANGE]), "vmin": 0, "vmax": 2}
    marked = edges * (1 + own[:, None])
    axes = slide.image(marked, (3.5, 1.7, 2.05), "Its matrix", "row: from, column: to", **tones)
    if len(members) <= 16:
        canvas.grid(axes, 1, FAINT, 0.5)
        axes.set_yticks(np.arange(len(members)) + 0.5, members, size=7)
        axes.tick_params(length=0)
    order = stages.code.partition.members.ravel()
    titles = f"All {len(order)} ranges: $G$", "ordered by sub-image"
    whole = stages.graph[np.ix_(order, order)]
    axes = slide.image(whole, (5.7, 1.7, 2.05), *titles, cmap="gray_r")
    canvas.box(axes, [np.flatnonzero(order == members[0])[0]] * 2, len(members), canvas.GREEN)


def _ring(axes: Axes, edges: Bools, names: Ints, own: Bools) -> None:
    """A directed graph with its vertices on a circle, clockwise from the top."""
    count = len(edges)
    angles = 2 * np.pi * np.arange(count) / count
    places, radius = np.column_stack([np.cos(angles), np.sin(angles)]), min(0.14, 2.4 / count)
    axes.set(xlim=(-1.17, 1.17), ylim=(-1.17, 1.17), frame_on=False)
    tails, heads = np.nonzero(edges & ~np.eye(count, dtype=bool))
    ways = places[heads] - places[tails]
    ends = places[heads] - radius * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    thin = 0.008 if count <= 36 else 0.003
    for which, colour, inches in (~own[tails], "#999999", thin), (own[tails], RANGE, 0.016):
        canvas.arrows(axes, places[tails][which], ends[which], colour, inches)
    axes.scatter(
        places[:, 1],
        places[:, 0],
        s=(165 * radius) ** 2,
        color="white",
        edgecolors=np.where(own, RANGE, INK).tolist(),
        linewidths=(np.where(edges.diagonal(), 16, 5) * radius).tolist(),
        zorder=4,
    )
    if count <= 16:
        for name, (y, x) in zip(names, places, strict=True):
            axes.text(x, y, str(name), ha="center", va="center", size=8.5, zorder=5)


_STEPS = {"orientations": _orientations, "division": _division, "arrows": _arrows, "graph": _graph}
