"""What was extracted from many shapes, and which classes an evaluation confused."""

import math
import os

import numpy as np
from PIL import Image

from selfsim.backends import Backend
from selfsim.files.tables import Table
from selfsim.pictures import canvas
from selfsim.pictures.canvas import MUTED, RANGE, Picture, Slide, plain
from selfsim.pictures.confusion import Confusion
from selfsim.shapes import NONE_OF_THESE, Evaluation, ShapeIndex, extract
from selfsim.shapes.entries import Describer, OnError
from selfsim.shapes.extraction import Extractor
from selfsim.shapes.specimens import Shapes, specimens
from selfsim_runtime.progress import track
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import ShapeParameters
from selfsim_spec.silhouettes import Parts, Polarity

MOST_SHOWN = 1600
"""A contact sheet of more shapes than this shows a sample, spread evenly through them."""

_DPI, _SIDE, _WIDTH, _HEIGHT = 100, 96, 124, 136  # pixels of a thumbnail, and of its cell


def contact_sheet(
    shapes: ShapeIndex | Shapes,
    matches: Table | None = None,
    *,
    polarity: Polarity = "auto",
    parts: Parts = "auto",
    objects: bool = False,
    on_error: OnError = None,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Picture:
    """The shapes of an index, or those that are extracted from files and arrays, side by side.

    `matches` is the table from querying the same shapes. Each then has its best match under it.
    """
    if isinstance(shapes, ShapeIndex):
        names, labels, mask = shapes.names, shapes.labels, shapes.mask
    else:
        extractor, quickest = Extractor(polarity, parts, backend), ShapeParameters("contour")
        describer = Describer(quickest, extractor, n_jobs, keep_masks=True, objects=objects)
        entries = list(describer.entries(specimens(shapes), on_error))
        stored = [entry.mask for entry in entries if entry.mask]
        best = {row[0]: row for row in reversed(matches.rows)} if matches else {}
        names, mask = [entry.name for entry in entries], lambda position: stored[position].unpack()
        labels = [_answer(best[name][2], best[name][5]) if name in best else "" for name in names]
    if not names:
        raise ParameterError("There are no shapes to draw.")

    shown = np.linspace(0, len(names) - 1, min(len(names), MOST_SHOWN)).round().astype(int).tolist()
    across = max(4, math.ceil(math.sqrt(1.4 * len(shown))))
    mosaic = Image.new("L", (across * _WIDTH, math.ceil(len(shown) / across) * _HEIGHT), 255)
    picture = canvas.blank(mosaic.width / _DPI, mosaic.height / _DPI + 0.5, _DPI)
    slide = Slide(picture)
    title = f"{len(shown):,} of " * (len(shown) < len(names)) + f"{len(names):,} extracted shapes"
    slide.text(0.15, 0.15, title, size=13, weight="bold")
    for place, position in enumerate(track(shown, "Drawing shapes")):
        left, top = place % across * _WIDTH, place // across * _HEIGHT
        small = _thumbnail(extract(mask(position), backend=backend))
        mosaic.paste(small, (left + (_WIDTH - small.width) // 2, top + (_SIDE - small.height) // 2))
        name = names[position].rpartition(os.sep)[2]
        name = name[name.rfind("[") :] if objects else name
        colour = RANGE if labels[position].startswith(NONE_OF_THESE) else MUTED
        caption = f"{plain(name, 21)}\n{plain(labels[position], 23)}"
        x, y = (left + _WIDTH / 2) / _DPI, 0.53 + (top + _SIDE) / _DPI
        slide.text(x, y, caption, ha="center", size=6.5, color=colour)
    axes = slide.axes(0, 0.5, mosaic.width / _DPI, mosaic.height / _DPI)
    axes.imshow(np.asarray(mosaic), cmap="gray", vmin=0, vmax=255, interpolation="none")
    axes.set_axis_off()
    return picture


def _answer(label: object, confidence: object) -> str:
    return (
        f"{label}, {confidence:.0%}"
        if isinstance(confidence, float) and label != NONE_OF_THESE
        else str(label)
    )


def _thumbnail(mask: Bools) -> Image.Image:
    """The object's box, darkened so that thin lines stay visible."""
    whole = Image.fromarray(mask * np.uint8(255))
    box = whole.crop(whole.getbbox())
    width, height = (max(1, round(side * _SIDE / max(box.size))) for side in box.size)
    small = box.resize((width, height), Image.Resampling.BOX)
    return small.point(lambda value: round(255 - 200 * (value / 255) ** 0.6))


def confusion_figure(result: Evaluation) -> Picture:
    """How often each class was taken for each other one, over all of an evaluation's shuffles."""
    shuffles = len(result.predictions)
    title = f"{result.parameters.method}: {result.error:.2f}% error"
    title += f" in {shuffles} shuffles" * (shuffles > 1)
    return Confusion.of(
        title, np.tile(result.labels, shuffles), result.predictions.ravel()
    ).figure()
