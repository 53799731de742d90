"""The confusion matrix and its picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix

from selfsim.pictures.canvas import Picture
from selfsim_spec.arrays import Ints

MOST_NAMED = 150
"""With more classes than this, the picture has colours only."""

LONGEST_NAME = 30


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[i, j]` items of `classes[i]` were taken for `classes[j]`."""

    title: str
    classes: Sequence[str]
    counts: Ints

    @classmethod
    def of(cls, title: str, truth: ArrayLike, predictions: ArrayLike) -> Self:
        classes = np.union1d(truth, predictions)
        counts = confusion_matrix(truth, predictions, labels=classes)
        return cls(title, [str(name) for name in classes], counts)

    def figure(self) -> Picture:
        """Hits in blue and mistakes in red, darker for a greater share of the true class."""
        count = len(self.classes)
        names = [_shortened(name) for name in self.classes if count <= MOST_NAMED]
        cell = 0.06 * max(3, len(str(self.counts.max())) + 1)  # inches, as are the next three
        side = min(max(4.5, count * cell), 27)
        margin = 0.6 + 0.075 * max(map(len, names), default=0)
        size = np.array([margin + side + 0.3, margin + side + 0.5])
        figure = Picture(figsize=tuple(size), dpi=100)
        axes = figure.add_axes((*(margin / size), *(side / size)), xticks=[], yticks=[])
        axes.set_title(self.title, parse_math=False, fontsize=11)
        middle = (margin + side / 2) / size
        figure.text(middle[0], 0.15 / size[1], "Predicted class", ha="center")
        figure.text(0.15 / size[0], middle[1], "True class", va="center", rotation=90)

        depth = np.sqrt(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))
        hits = np.eye(count, dtype=bool)[..., None]
        colours = np.where(hits, colormaps["Blues"](depth), colormaps["Reds"](depth))
        colours[self.counts == 0] = 1
        centres = np.arange(count)
        axes.pcolormesh(centres, centres, colours, shading="nearest")
        axes.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5))
        if names:
            for rule in (axes.hlines, axes.vlines):
                rule(centres[1:] - 0.5, -0.5, count - 0.5, colors="0.88", linewidths=0.5)
            font: dict[str, Any] = {"fontsize": 9 if count <= 20 else 8, "parse_math": False}
            for k, name in enumerate(names):  # axis ticks would take several times as long
                axes.text(-0.5, k, f"{name} ", ha="right", va="center", **font)
                axes.text(k, count - 0.5, f"{name} ", ha="center", va="top", rotation=90, **font)
            for row, column in np.argwhere(self.counts):
                font["color"] = "white" if depth[row, column] > 0.65 else "black"
                axes.text(column, row, self.counts[row, column], ha="center", va="center", **font)
        return figure


def _shortened(name: str) -> str:
    shown = "".join(letter if letter.isprintable() else "?" for letter in name)
    half = LONGEST_NAME // 2
    return shown if len(shown) <= LONGEST_NAME else f"{shown[:half]}…{shown[1 - half :]}"
