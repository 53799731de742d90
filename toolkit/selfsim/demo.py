"""Both main jobs and both twins on generated images, as three tables and one picture."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from time import perf_counter
from timeit import repeat

import numpy as np
from matplotlib.axes import Axes

from selfsim.backends import Backend
from selfsim.experiments.standins import standin_shapes
from selfsim.files.outputs import PICTURE
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath, check_output
from selfsim.pictures import canvas, sample_image, shape_matches
from selfsim.pictures.canvas import AMBER, DOMAIN, GREEN, INK, MUTED, Picture, Slide
from selfsim.pictures.shape import mapping_arrows
from selfsim.pictures.texture import mark_match
from selfsim.pictures.texture_search import TextureSearch
from selfsim.shapes import ShapeIndex, shape_stages
from selfsim.similarity import Features, feature_name, similarity_matches
from selfsim.terminal import say, show
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.errors import SelfsimError
from selfsim_spec.similarity import TOLERANCE, SimilarityParameters

_TEXTURES = {"clouds": (GREEN, "o"), "cells": (INK, "s"), "weave": ("#CC79A7", "^")}
"""Each one's colour and marker in the chart."""
_PICTURED_SHAPE = "fish"
_NEIGHBOURS = 4

_FIRST = """\
1. Texture. In three generated images of 64 px, each square of side 64/2^i looks
   for the most similar one of side 64/2^j. C_i_j is the mean error left.
"""
_SECOND = """
2. Shape. Five turned, scaled and dented silhouettes are matched to a base of
   ten, by the graph of which of their parts resemble which.
"""
_THIRD = """
3. Twins. A readable NumPy reference and a compiled twin, which the other
   commands use, search the image "cells" for the same matches.
"""
_NEXT = """
Next, on your own images:
  selfsim features FOLDER -o features.csv
  selfsim shapes index FOLDER -o base.npz
  selfsim shapes query base.npz IMAGE
  selfsim explain texture IMAGE"""


@dataclass(frozen=True, eq=False)
class Textures:
    """Three textures and their similarity features."""

    searches: dict[str, TextureSearch]
    features: dict[str, Features]

    @classmethod
    def measure(cls, backend: Backend) -> "Textures":
        parameters = SimilarityParameters(max_level=3)
        searches = {
            name: TextureSearch(sample_image(name), parameters, (3, 2), backend=backend)
            for name in _TEXTURES
        }
        features = {
            name: Features((level, found.feature) for level, found in each.matches.items())
            for name, each in searches.items()
        }
        return cls(searches, features)

    def table(self) -> Table:
        levels = map(feature_name, next(iter(self.features.values())))
        rows = [
            [name, *(round(c, 1) for c in each.values())] for name, each in self.features.items()
        ]
        return Table("Similarity features, in grey levels", ["image", *levels], rows)


@dataclass(frozen=True, eq=False)
class Shapes:
    """A base of five classes, and a turned, scaled and dented query of each."""

    base: ShapeIndex
    queries: list[Bools]
    labels: list[str]
    distances: Floats
    positions: Ints

    @classmethod
    def recognise(cls, backend: Backend) -> "Shapes":
        base = ShapeIndex("fdg", backend=backend, n_jobs=1).add(*standin_shapes(per_class=2))
        queries, labels = standin_shapes("small", per_class=1, seed=1)
        return cls(base, queries, labels, *base.nearest(queries, _NEIGHBOURS))

    def table(self) -> Table:
        rows = [
            [label, self.base.labels[positions[0]], round(distances[0], 1)]
            for label, distances, positions in zip(
                self.labels, self.distances, self.positions, strict=True
            )
        ]
        right = sum(truth == answer for truth, answer, _ in rows)
        title = f"Shape recognition: {right} of {len(rows)} right"
        return Table(title, ["query", "recognised as", "distance"], rows)


def compare_twins() -> Table:
    """Time one search in each twin. It is an error if they differ in any range."""
    image = sample_image("cells")
    search = partial(similarity_matches, image, max_level=3)
    start, expected = perf_counter(), search(backend="reference")
    slow, found = perf_counter() - start, search(backend="optimized")  # this one may compile
    fast = min(repeat(partial(search, backend="optimized"), number=1, repeat=10))
    same = np.concatenate(
        [
            (np.abs(found[level].errors - each.errors) <= TOLERANCE * np.ptp(image))
            & (found[level].domain_rows == each.domain_rows)
            & (found[level].domain_columns == each.domain_columns)
            for level, each in expected.items()
        ],
        axis=None,
    )
    if not same.all():
        raise SelfsimError(f"The twins differ in {np.sum(~same)} matches. Please report this.")
    rows = [
        [name, f"{matches[3, 2].feature:.8f}", round(1000 * seconds, 1), round(slow / seconds)]
        for name, matches, seconds in (("reference", expected, slow), ("optimized", found, fast))
    ]
    title = f"The twins agree on all {same.size} matches"
    return Table(title, ["twin", "C_3_2", "milliseconds", "times as fast"], rows)


def run_demo(output: StrPath, backend: Backend = "reference") -> None:
    """Say what each job does, print its table, and save the picture."""
    check_output(output, PICTURE)
    say(_FIRST)
    textures = Textures.measure(backend)
    show(textures.table())
    say(_SECOND)
    shapes = Shapes.recognise(backend)
    show(shapes.table())
    demo_figure(textures, shapes).save(output)
    say(_THIRD)
    show(compare_twins())
    say(f"\nWrote {output}.")
    say(_NEXT)


def demo_figure(textures: Textures, shapes: Shapes) -> Picture:
    picture = canvas.blank(11, 6.25)
    _draw_textures(Slide(picture), textures)
    _draw_shapes(Slide(picture, top=3.25), shapes)
    return picture


def _draw_textures(slide: Slide, textures: Textures) -> None:
    slide.heading(
        "Texture features",
        "How well can a part (orange) be made from another (blue) by shrinking and re-toning it?",
    )
    for place, (name, search) in enumerate(textures.searches.items()):
        mark_match(slide.image(search.pixels, (0.3 + 2.05 * place, 1.15, 1.9), name), search)
    chart = slide.chart(7.05, 1.0, 3.05, 1.85, ylabel="mean error")
    for name, features in textures.features.items():
        _draw_features(chart, name, features)
    chart.set_ylim(bottom=0)


def _draw_features(chart: Axes, name: str, features: Features) -> None:
    """A line for each range level i."""
    (colour, marker), values = _TEXTURES[name], np.array(list(features.values()))
    for _, group in groupby(enumerate(features), key=lambda each: each[1][0]):
        places = [place for place, _ in group]
        chart.plot(places, values[places], color=colour, marker=marker, markersize=5)
    chart.text(len(values) - 0.6, values[-1], name, va="center", size=11)
    chart.set_xticks(range(len(values)), [f"$C_{{{i}{j}}}$" for i, j in features])


def _draw_shapes(slide: Slide, shapes: Shapes) -> None:
    slide.heading(
        "Shape recognition",
        "Each piece of the outline points to the larger piece that it resembles. "
        "Like shapes have like graphs.",
    )
    row = shapes.labels.index(_PICTURED_SHAPE)
    stages = shape_stages(shapes.queries[row], backend=shapes.base.backend)
    canvas.frame(shape_matches.portrait(slide, stages.mask, (0.3, 1.1, 1.42), "query"), AMBER)
    axes = shape_matches.divided(slide, stages, (2.04, 0.67, 2.28))
    mapping_arrows(axes, stages, 0.009)
    turn = stages.orientation
    axes.set_aspect((turn.bottom - turn.top) / (turn.right - turn.left))  # as before stretching
    for x in 1.88, 4.485:
        slide.text(x, 1.81, "→", ha="center", va="center", size=15, color=MUTED)
    for x, title in (3.18, "turned and divided"), (7.65, "nearest in the base"):
        slide.text(x, 1.02, title, ha="center", va="baseline")
    for rank, (distance, position) in enumerate(
        zip(shapes.distances[row], shapes.positions[row], strict=True)
    ):
        place, note = (
            (4.65 + 1.54 * rank, 1.1, 1.42),
            f"{shapes.base.labels[position]}, distance {distance:.0f}",
        )
        axes = shape_matches.portrait(slide, shapes.base.mask(position), place, note=note)
        if rank == 0:
            canvas.frame(axes, DOMAIN)
