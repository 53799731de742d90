"""Time against size, from a benchmark."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from selfsim.pictures.canvas import AMBER, DOMAIN, GREEN, INK, MUTED, RANGE, Picture, blank
from selfsim_spec.errors import ParameterError

_COLOURS = DOMAIN, RANGE, GREEN, AMBER, INK
_DASHES = "-", "--", ":", "-."
_MARKERS = "osD^v"


class Timed(Protocol):
    """What is drawn of a `selfsim.conformance.Timing`."""

    @property
    def panel(self) -> str: ...
    @property
    def implementation(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def size(self) -> int: ...
    @property
    def unit(self) -> str: ...
    @property
    def seconds(self) -> Sequence[float]: ...


def scaling_figure(timings: Iterable[Timed], caption: str = "") -> Picture:
    """A panel for each operation, input and variant, with a line for each implementation.

    A point is a median, and its bar runs from the first quartile to the third.
    """
    timed = [each for each in timings if each.seconds]
    if not timed:
        raise ParameterError("Nothing was timed, so there is nothing to draw.")
    panels: dict[str, dict[tuple[str, int], list[Timed]]] = defaultdict(lambda: defaultdict(list))
    for each in sorted(timed, key=lambda each: each.size):
        panels[each.panel][each.implementation, each.threads or 0].append(each)
    names = list(dict.fromkeys(each.implementation for each in timed))
    counts = sorted({each.threads or 0 for each in timed}, reverse=True)

    across = min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    picture = blank(max(6.0, 4.2 * across), 3.4 * down + 0.9)
    picture.set_layout_engine("constrained")
    picture.suptitle(caption, size=9, color=MUTED, wrap=True, parse_math=False)
    legend: dict[str, Any] = {}
    for place, title in enumerate(dict.fromkeys(each.panel for each in timed), 1):
        axes = picture.add_subplot(down, across, place, xscale="log", yscale="log")
        shown = [each for each in timed if each.panel == title]
        sizes, runs = sorted({t.size for t in shown}), [np.median(t.seconds) or 1e-9 for t in shown]
        axes.set(xlim=(sizes[0] / 1.3, sizes[-1] * 1.3), ylim=(min(runs) / 2, max(runs) * 2))
        for (name, threads), line in panels[title].items():
            low, median, high = np.transpose(
                [np.quantile(t.seconds, [0.25, 0.5, 0.75]) for t in line]
            )
            style = names.index(name) % len(_COLOURS)
            label = name + f", {threads} thread{'s' * (threads > 1)}" * bool(threads)
            legend[label] = axes.errorbar(
                [each.size for each in line],
                median,
                (median - low, high - median),
                color=_COLOURS[style],
                marker=_MARKERS[style],
                markersize=4,
                linestyle=_DASHES[counts.index(threads) % len(_DASHES)],
            )
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.set(xlabel=f"Size in {line[0].unit}", ylabel="Seconds")
        axes.set_title(title, size=11, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    drawn = picture.legend(
        list(legend.values()),
        list(legend),
        loc="outside lower center",
        ncols=across + 1,
        frameon=False,
    )
    for text in drawn.get_texts():
        text.set_parse_math(False)
    return picture
