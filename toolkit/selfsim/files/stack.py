"""An open file as its format's reader gives it: pages that are decoded on demand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.geometry import Geometry
from selfsim.files.raster import Raster
from selfsim_spec.arrays import Ints
from selfsim_spec.errors import ParameterError


class Segment(NamedTuple):
    """A named region of a label image: the pixels of one plane that have one value."""

    plane: int
    value: int
    name: str


@dataclass(frozen=True, eq=False)
class Stack:
    """Pages run through the slices of the first time point, then of the second, and so on."""

    load: Callable[[int, int, Box | None], Raster]
    """Decodes a page's plane. It is given a box only if `by_box`."""
    count: int = 1
    times: int = 1
    planes: int = 1
    """How many channels of a page are stored apart from each other."""
    names: tuple[str, ...] = ()
    """The channels' names, if the file has them."""
    shape: tuple[int, int] | None = None
    """Rows and columns, if the header gives them for all pages."""
    by_box: bool = False
    is_slide: bool = False
    levels: Sequence["Stack"] = ()
    """Smaller copies, from the largest down."""
    geometry: Geometry | None = None
    files: Sequence[Path] = ()
    """The other files that hold its pixels."""
    file_a_page: bool = False
    """Whether each of `files` holds just the page of its own number."""
    segments: Sequence[Segment] = ()
    as_pages: "Stack | None" = None
    """The same pixels, if the file does not say whether an axis holds colours or pages."""
    unnamed: tuple[int, ...] = ()
    """The array's shape, if it names no axes and its last was taken as the columns."""
    in_doubt: bool = False
    """Whether there is no convention to go by either."""

    @classmethod
    def of_pages(cls, loaders: Sequence[Callable[[], Raster]]) -> "Stack":
        return cls(lambda page, _plane, _box: loaders[page](), len(loaders))


def plane_numbers(shape: Sequence[int], axes: str) -> Ints:
    """The numbers of an array's planes, laid out as (time, z, channel, colour sample).

    `shape` and `axes` leave out Y and X. Without a Z, the last unnamed axis is z. Other unnamed
    axes count as time.
    """
    others = [axis for axis, name in enumerate(axes) if name not in "ZCS"]
    groups = [[axis for axis, name in enumerate(axes) if name == wanted] for wanted in "ZCS"]
    if not groups[0] and others and axes[others[-1]] != "T":
        groups[0] = [others.pop()]
    groups.insert(0, others)
    numbers = np.arange(math.prod(shape)).reshape(shape).transpose([a for g in groups for a in g])
    return numbers.reshape([math.prod(shape[axis] for axis in group) for group in groups])


def check_last_axis(shape: Sequence[int]) -> None:
    """Refuse to take what may be channels, or slices, as the columns of very narrow pages."""
    if len(shape) > 2 and 1 < shape[-1] <= 16 and min(shape[-3:-1]) >= max(32, 4 * shape[-1]):
        raise ParameterError(
            f"its array of shape {tuple(shape)} has a short last axis. Say what that holds with "
            "--axes: YXC for channels, YXZ for slices or ZYX for columns"
        )


def fitting_axes(axes: str, shape: Sequence[int]) -> str:
    """The axes that a user gave, if they suit the array."""
    if len(axes) != len(shape) or ("S" in axes and shape[axes.index("S")] > 4):
        raise ParameterError(
            f"its array of shape {tuple(shape)} does not have the axes {axes}. "
            "Give --axes one letter for each, and S only for colours"
        )
    return axes
