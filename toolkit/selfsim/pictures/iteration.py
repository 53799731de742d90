"""Two starts under one contraction W, and how they draw together (theorems 1 and 3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike, NDArray

from selfsim import ifs, pifs
from selfsim.backends import Backend
from selfsim.ifs.systems import IfsLike
from selfsim.pictures import canvas
from selfsim.pictures.canvas import DOMAIN, GREEN, INK, MUTED, RANGE, Animation, Picture, Slide
from selfsim.pifs.coding import checked
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import whole_number
from selfsim_spec.images import grey_image

MOST_STEPS = 60
_CELLS = 600
"""An iterate keeps one of its points in each cell of a grid with this many across the attractor."""
_MOST_POINTS = 2**23  # in one step, before thinning
_PANEL_PIXELS = 280


@dataclass(frozen=True, eq=False)
class Iterates:
    """What both kinds of picture show."""

    title: str
    rule: str
    metric: str
    factor: float
    """The contractivity s."""
    distances: Floats
    """Between the two iterates, at each step from 0."""
    panels: Sequence[Sequence[NDArray[Any]]]
    """Both iterates at each step, as images."""
    styles: Sequence[dict[str, Any]]
    """How to show those of each start, and the goal."""
    goal: NDArray[Any]
    goal_titles: tuple[str, str]
    resolution: float = 0.0
    """Below this, a distance would owe more to the thinning than to W."""


def ifs_figure(
    ifs: IfsLike, steps: int | None = None, *, backend: Backend = "optimized"
) -> Picture:
    """A square and a circle under the Hutchinson operator of an `Ifs`, a classic or a JSON file.

    By default it takes the steps that shrink the bound on their distance 64-fold.
    """
    return _figure(ifs_iterates(ifs, steps, backend))


def ifs_animation(
    ifs: IfsLike, steps: int | None = None, *, backend: Backend = "optimized"
) -> Animation:
    """`ifs_figure`, a step at a time."""
    return _animation(ifs_iterates(ifs, steps, backend))


def pifs_figure(
    code: pifs.Pifs,
    steps: int = 10,
    *,
    original: ArrayLike | None = None,
    backend: Backend = "optimized",
) -> Picture:
    """Black and a chessboard under a code's W, beside the `original` or else the attractor."""
    return _figure(pifs_iterates(code, steps, original, backend))


def pifs_animation(
    code: pifs.Pifs,
    steps: int = 10,
    *,
    original: ArrayLike | None = None,
    backend: Backend = "optimized",
) -> Animation:
    """`pifs_figure`, a step at a time."""
    return _animation(pifs_iterates(code, steps, original, backend))


def ifs_iterates(source: IfsLike, steps: int | None, backend: Backend) -> Iterates:
    system = ifs.load(source)
    factor = float(ifs.contractivity_factors(system, backend=backend).max())
    if steps is None:
        steps = min(max(3, math.ceil(math.log(1 / 64, max(factor, 0.1)))), MOST_STEPS)
    steps = whole_number("steps", steps, 1, MOST_STEPS)
    orbit = ifs.chaos_game(system, 200_000, backend=backend)
    middle = (orbit.min(axis=0) + orbit.max(axis=0)) / 2
    side = float(np.ptp(orbit, axis=0).max()) or 1.0

    around = np.exp(2j * np.pi * np.arange(1200) / 1200).view(np.float64).reshape(-1, 2)
    square = around / np.abs(around).max(axis=1, keepdims=True)
    sets, cell = [[middle + side * square / 2, middle + side * around / 6]], side / _CELLS
    for _ in range(steps):
        while max(map(len, sets[-1])) * len(system.maps) > _MOST_POINTS:
            cell *= 2
            sets[-1] = [_thinned(points, cell) for points in sets[-1]]
        sets.append([_thinned(ifs.hutchinson(system, p, backend=backend), cell) for p in sets[-1]])

    reach = 1.06 * max(np.abs(points - middle).max() for pair in sets for points in pair)
    corners = middle + reach * np.array([[-1, -1], [1, 1]])

    def drawn(points: Floats) -> NDArray[np.bool_]:
        """Two corners give every panel the same frame, and are then rubbed out."""
        image = ifs.rasterise(np.vstack([points, corners]), _PANEL_PIXELS) == 0
        image[-1, 0] = image[0, -1] = False
        if image.mean() < 0.04:  # thicken what is only lines
            image |= np.roll(image, 1, axis=0)
            image |= np.roll(image, 1, axis=1)
        return np.asarray(image)

    return Iterates(
        f"Every start leads to one attractor: {canvas.plain(system.name or 'an IFS', 22)}",
        "$W(A)$ is the union of the images of $A$ under all maps (eq. 4).",
        "Hausdorff distance",
        factor,
        np.array([ifs.hausdorff(*pair, backend=backend) for pair in sets]),
        [list(map(drawn, pair)) for pair in sets],
        [
            {"cmap": ListedColormap(["white", c]), "vmin": 0, "vmax": 1}
            for c in (RANGE, DOMAIN, INK)
        ],
        drawn(orbit),
        ("Attractor", "by the chaos game"),
        3 * cell,
    )


def _thinned(points: Floats, cell: float) -> Floats:
    """The first point in each cell. Without this, N maps would give N^k times the points."""
    columns, rows = ((points - points.min(axis=0)) / cell).astype(np.int64).T
    return points[np.unique(columns * (rows.max() + 1) + rows, return_index=True)[1]]


def pifs_iterates(
    code: pifs.Pifs, steps: int, original: ArrayLike | None, backend: Backend
) -> Iterates:
    rows, columns = np.indices(checked(code).partition.canvas)
    square, span = -(-min(code.shape) // 5), code.span or 1.0
    board = (rows // square + columns // square) % 2
    images = [[np.full(board.shape, code.low), code.low + span * board]]
    for _ in range(whole_number("steps", steps, 1, MOST_STEPS)):
        images.append([pifs.apply(code, image, backend=backend) for image in images[-1]])
    if original is None:
        goal, titles = pifs.decode(code, backend=backend), ("Attractor", "")
    else:
        decibels = pifs.quality(code, original, backend=backend)
        note = "the attractor is exact" if decibels == math.inf else f"attractor: {decibels:.1f} dB"
        goal, titles = grey_image(original).pixels, ("Original", note)
    return Iterates(
        "Every start leads to one image",
        f"$W$ makes each of the {len(code)} ranges a shrunk, re-toned copy of its domain (eq. 13).",
        "Largest pixel difference",
        code.contractivity,
        np.array([np.abs(first - second).max() for first, second in images]),
        [[image[: code.shape[0], : code.shape[1]] for image in pair] for pair in images],
        [{"vmin": code.low, "vmax": code.low + span}] * 3,
        goal,
        titles,
    )


def _chart(axes: Axes, run: Iterates, last: int) -> None:
    """The distances up to a step, under the whole bound."""
    steps = np.arange(len(run.distances))
    bound = run.distances[0] * run.factor**steps
    label = f"The bound $s^k d_0$, with $s$ = {run.factor:.3g}"
    axes.plot(steps, bound, "--", color=INK, label=label)
    label = "Between the two, $d_k$"
    measured = np.where(bound >= run.resolution, run.distances, np.nan)
    axes.plot(measured[: last + 1], "o", color=GREEN, markersize=6, label=label)
    least = min(each[each > 0].min() for each in (run.distances, bound))
    lowest = max(least / 2, run.distances[0] * 1e-9)
    if run.resolution > max(lowest, bound[-1]):
        axes.axhspan(lowest, run.resolution, color="#EEEEEE", label="Too fine to measure here")
    axes.set(yscale="log", ylim=(lowest, 2 * run.distances[0]), xlabel="Step $k$")
    axes.locator_params(axis="x", integer=True)
    axes.minorticks_off()


def _figure(run: Iterates) -> Picture:
    slide, last = Slide(canvas.blank(12, 6.75)), len(run.panels) - 1
    slide.heading(run.title, run.rule)
    shown = range(last + 1) if last < 6 else [0, 1, 2, 3, round(math.sqrt(3 * last)), last]
    for row, start in enumerate("AB"):
        for place, k in enumerate(shown):
            title = f"$W^{{{k}}}({start})$" if k else f"Start ${start}$"
            spot = 0.3 + 1.62 * place, 1.2 + 1.85 * row, 1.52
            slide.image(run.panels[k][row], spot, title, **run.styles[row])
    slide.image(run.goal, (10.2, 2.12, 1.52), *run.goal_titles, **run.styles[2])
    axes = slide.chart(1.0, 4.85, 6.6, 1.35, ylabel=run.metric.replace(" d", "\nd"))
    _chart(axes, run, last)
    axes.legend(loc="upper left", bbox_to_anchor=(1.03, 1.1), frameon=False, fontsize=11)
    moral = "A step multiplies any distance by at most $s$,\nso the start is forgotten."
    slide.text(7.95, 5.85, moral, color=MUTED)
    return slide.picture


def _animation(run: Iterates) -> Animation:
    def frame(k: int) -> Picture:
        slide = Slide(canvas.blank(10.8, 4.1, dpi=90))
        slide.heading(run.title, run.rule)
        for row, start in enumerate("AB"):
            title = f"$W^{{{k}}}({start})$" if k else f"Start ${start}$"
            slide.image(run.panels[k][row], (0.3 + 2.7 * row, 1.25, 2.55), title, **run.styles[row])
        slide.image(run.goal, (5.7, 1.9, 1.25), *run.goal_titles, **run.styles[2])
        axes = slide.chart(7.85, 1.25, 2.7, 2.25, ylabel=run.metric)
        _chart(axes, run, k)
        axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), frameon=False)
        return slide.picture

    return Animation([frame(k) for k in range(len(run.panels))])
