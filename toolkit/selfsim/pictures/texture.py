"""The similarity features of one tile, step by step (Janaszewski & Kącki 2007)."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from selfsim.backends import Backend
from selfsim.pictures import canvas
from selfsim.pictures.canvas import DOMAIN, HALO, INK, MUTED, RANGE, Picture, Slide, number
from selfsim.pictures.parts import TexturePart
from selfsim.pictures.texture_search import TextureSearch, chosen_level, cut_tile, shaped_options
from selfsim_reference.similarity.blocks import range_block
from selfsim_spec.checks import one_of
from selfsim_spec.similarity import (
    ALGORITHMS,
    STRIDES,
    VARIANTS,
    Level,
    SimilarityParameters,
    Variant,
)


def texture_figure(
    image: ArrayLike,
    *parts: TexturePart,
    tile: int | None = None,
    corner: tuple[int, int] | None = None,
    level: Level | None = None,
    k: int | None = None,
    variant: Variant = "pfa",
    stage: int | None = None,
    bounds: tuple[float, float, float] | None = None,
    title: str = "",
    backend: Backend = "optimized",
    n_jobs: int | None = None,
    **options: Any,
) -> Picture:
    """A slide for each of `parts`, or for all six, about one tile of any grey image.

    Args:
        parts: "division", "match", "errors", "pools", "map" and "triangle".
        tile, corner: The tile's side and top left (row, column). By default the middle 64 px.
        level: The (i, j) to look into, by default (3, 2).
        k: The range to follow, from 0 in raster order. By default a well-matched one.
        stage, bounds: "pools" draws all five variants with these, whichever `variant` searches.
            It defaults to stage 3 and to the bounds of `choose_bounds` with keep=0.5.

    The other options are those of `similarity_features`.
    """
    names = [one_of("part", part, get_args(TexturePart)) for part in parts or get_args(TexturePart)]
    pixels, (top, left) = cut_tile(image, tile, corner)
    options |= {"variant": variant, "stage": stage, "bounds": bounds}
    if "pools" in names:
        options |= shaped_options(variant, stage, bounds)
    parameters = SimilarityParameters(**options)
    level = chosen_level(level, parameters.levels(len(pixels)))
    search = TextureSearch(pixels, parameters, level, k, backend, n_jobs)
    if pixels.shape != np.shape(image):
        place = f"{len(pixels)} px tile from row {top}, column {left}"
        title = f"{title}: the {place}" if title else f"The {place}"
    drawers: dict[str, Callable[[TextureSearch, Slide], None]] = {
        "division": _division,
        "match": _match,
        "errors": _errors,
        "pools": partial(_pools, stage=3 if stage is None else stage, bounds=bounds),
        "map": _map,
        "triangle": _triangle,
    }
    return canvas.sheet([partial(drawers[name], search) for name in names], title)


def mark_match(axes: Axes, search: TextureSearch) -> None:
    """Outline the range and its winning domain on the tile."""
    if (winner := search.winner(search.cell)) is not None:
        canvas.box(axes, winner, search.sides[1], DOMAIN)
    canvas.box(axes, search.corner, search.sides[0], RANGE)


def _greys(search: TextureSearch) -> dict[str, Any]:
    return {"vmin": search.pixels.min(), "vmax": search.pixels.max()}


def _division(search: TextureSearch, slide: Slide) -> None:
    slide.heading(
        "The quaternary division",
        "Each level $i$ cuts every range into four. Ranges are numbered $k$ = 0, 1, … by rows.\n"
        "A domain of level $j$ is as large as a range of that level, but may start at any pixel.",
    )
    side, chosen = len(search.tile), search.level[0]
    first = max(1, chosen - 2)
    for place, i in enumerate(range(first, min(first + 3, side.bit_length() - 1))):
        size = side >> i
        titles = f"Level $i$ = {i}", f"{4**i} ranges of {size}×{size} px"
        axes = slide.image(search.pixels, (0.3 + 2.53 * place, 1.5, 2.33), *titles)
        canvas.grid(axes, size, INK, 4 / i)
        canvas.grid(axes, size, "white", 2.4 / i)
        for k, (y, x) in enumerate((np.argwhere(np.ones((2**i, 2**i))) + 0.5) * size):
            if i <= 2:
                axes.text(x, y, str(k), ha="center", va="center", size=12, path_effects=HALO)
        if i == chosen:
            canvas.box(axes, search.corner, size, RANGE)


def _match(search: TextureSearch, slide: Slide) -> None:
    (i, j), (small, large), cell = search.level, search.sides, search.cell
    a, b, error = (each[cell] for each in (search.found.a, search.found.b, search.found.errors))
    has_domain = search.winner(cell) is not None
    slide.heading(
        "A range and its winning domain" if has_domain else "A range that may see no domain",
        "Shrink the domain, fit its contrast $a$ and brightness $b$, and see what is left (eq. 6).",
    )
    note = f"Levels $i$ = {i} and $j$ = {j}, range $k$ = {search.k}"
    mark_match(slide.image(search.pixels, (0.3, 1.15, 2.95), note=note), search)

    domain, shrunk, fitted = search.imitation(cell)
    target, greys = range_block(search.pixels, i, search.k), _greys(search)
    xs, upper, lower, side = (3.6, 5.05, 6.5), 1.3, 2.95, 1.2
    canvas.frame(slide.image(domain, (xs[0], upper, side), f"$D$, {large} px", **greys), DOMAIN)
    slide.image(shrunk, (xs[1], upper, side), f"$D′$, {small} px", **greys)
    slide.image(fitted, (xs[2], upper, side), "Fit $aD′ + b$", **greys)
    for x in xs[1:]:
        slide.text(x - 0.125, upper + side / 2, "→", ha="center", va="center")
    canvas.frame(slide.image(target, (xs[0], lower, side), f"$R$, {small} px", **greys), RANGE)
    reach = np.ptp(search.pixels) / 4 or 1.0
    slide.image(
        target - fitted,
        (xs[1], lower, side),
        "$R$ − fit",
        f"blue −{number(reach)}, red +{number(reach)}",
        cmap="RdBu_r",
        vmin=-reach,
        vmax=reach,
    )
    slide.text(xs[2], lower + 0.1, f"$a$ = {number(a)}\n$b$ = {number(b)}")
    slide.text(xs[2], lower + 0.7, f"Err = {number(error)}", weight="bold")


def _star(axes: Axes, row: float, column: float) -> None:
    style: dict[str, Any] = {"color": "white", "markeredgecolor": INK, "clip_on": False}
    axes.plot(column + 0.5, row + 0.5, "*", markersize=16, zorder=5, **style)


def _errors(search: TextureSearch, slide: Slide) -> None:
    slide.heading(
        "Err at every domain position",
        f"Range {search.k} keeps the first domain with Err ≤ AErr, or else the best (eqs. 7 to 9).",
    )
    errors, kept = search.error_map(), search.found.errors[search.cell]
    own = search.parameters
    seen = search.pool(own.variant, own.stage, own.bounds)
    winner = search.winner(search.cell)
    axes = slide.image(errors, (0.3, 1.3, 2.75), "By the domain's top left pixel", cmap="viridis")
    slide.text(0.3, 4.12, "★ the winner" if winner else "no winner", size=10, color=MUTED)
    if not seen.all():
        veil = np.where(seen[..., None], 0, (1, 1, 1, 0.6))
        axes.imshow(veil, extent=axes.images[0].get_extent())
        slide.text(3.05, 4.12, "pale: not in its pool", ha="right", size=10, color=MUTED)
    slide.colour_bar(axes)
    if winner:
        _star(axes, *winner)

    labels = {"xlabel": f"Err, in {search.unit}", "ylabel": "Domains that it may see"}
    chart = slide.chart(4.75, 1.3, 2.95, 2.55, **labels)
    most = max(errors.max(), kept) * 1.02 or 1.0
    chart.hist(errors[seen], 40, range=(0, most), color=DOMAIN)
    chart.axvline(kept, color=RANGE, linewidth=2, label=f"$E_{{ijk}}$ = {number(kept)}")
    if own.acceptable_error:
        label = f"AErr = {number(own.acceptable_error)}"
        chart.axvline(own.acceptable_error, color=INK, linestyle=":", label=label)
    chart.locator_params(nbins=5)
    chart.locator_params(axis="y", integer=True)
    chart.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2, frameon=False)


def _pools(search: TextureSearch, slide: Slide, stage: int, bounds: Any) -> None:
    bounds = search.usual_bounds() if bounds is None else bounds
    pools = {variant: search.pool(variant, stage, bounds) for variant in VARIANTS}
    slide.heading(
        "Which domains each variant sees",
        f"Blue marks the top left pixel of each domain that range {search.k} may try (section 5).\n"
        + "At $i = j$, those that overlap the range are dropped." * (len(set(search.level)) == 1),
    )
    errors = search.error_map()
    tones = {"cmap": ListedColormap(["#F2F2F2", DOMAIN]), "vmin": 0, "vmax": 1}
    for place, (variant, seen) in enumerate(pools.items()):
        least = f"least Err {number(errors[seen].min())}" if seen.any() else "flat fit"
        title = f"{variant.upper()}\n{', '.join(ALGORITHMS[variant].steps) or 'all'}"
        note = f"{np.count_nonzero(seen)} of {seen.size}\n{least}"
        pitch = 7.5 / len(pools)
        axes = slide.image(seen, (0.3 + pitch * place, 1.55, pitch - 0.1), title, note, **tones)
        if seen.any():
            _star(axes, *divmod(int(np.where(seen, errors, np.inf).argmin()), len(seen)))
    limits = "mMax = {}, dMax = {} and bMax = {}".format(*map(number, bounds))
    slide.text(
        0.3,
        3.7,
        f"Shift: keep 1 in {STRIDES[stage]} of the list (stage {stage}).   ★ the best one seen\n"
        f"Classify: eq. 11, with {limits}.",
        color=MUTED,
        size=10,
    )


def _map(search: TextureSearch, slide: Slide) -> None:
    (i, j), found = search.level, search.found
    slide.heading(
        "Every range's error",
        f"The feature is their mean (eq. 10): $C_{{{i},{j}}}$ = {number(found.feature)} "
        f"{search.unit}.",
    )
    count = range(2**i)
    collage = np.block([[search.imitation((row, column))[2] for column in count] for row in count])
    slide.image(search.pixels, (0.3, 1.55, 2.15), "The tile")
    slide.image(collage, (2.6, 1.55, 2.15), "Each range's fit", **_greys(search))
    scale: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": found.errors.max() or 1}
    axes = slide.image(found.errors, (4.9, 1.55, 2.15), f"$E_{{{i},{j},k}}$", **scale)
    slide.colour_bar(axes)
    canvas.box(axes, search.cell, 1, RANGE)


def _triangle(search: TextureSearch, slide: Slide) -> None:
    slide.heading(
        "The similarity features",
        f"$C_{{ij}}$ by {search.parameters.variant.upper()}, in {search.unit}. "
        "Low means that parts of those sizes are alike.",
    )
    matches = search.matches
    rows, columns = (sorted(set(levels)) for levels in zip(*matches, strict=True))
    values = np.full((len(rows), len(columns)), np.nan)
    for (i, j), found in matches.items():
        values[i - rows[0], j - columns[0]] = found.feature
    axes = slide.chart(1.6, 1.05, 5.8, 2.65, xlabel="Domain level $j$", ylabel="Range level $i$")
    extent, most = (0, len(columns), len(rows), 0), np.nanmax(values) or 1
    axes.imshow(values, "viridis", aspect="auto", extent=extent, vmin=0, vmax=most)
    for axis, levels, gap in (axes.xaxis, columns, "\n"), (axes.yaxis, rows, " "):
        names = [f"{level}{gap}({len(search.tile) >> level} px)" for level in levels]
        axis.set_ticks(np.arange(len(levels)) + 0.5, names)
    canvas.write_cells(axes, values, 11 if len(columns) < 7 else 9)
    canvas.box(axes, np.subtract(search.level, (rows[0], columns[0])), 1, RANGE)
