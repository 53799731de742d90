"""What each step of the method makes of one shape, to look at or to check another program by."""

from dataclasses import dataclass

import numpy as np

from selfsim.backends import Backend, pifs_twin, shape_twin
from selfsim.files.tables import ShownAsTable, Table
from selfsim.shapes.extraction import extract
from selfsim.shapes.scenes import ShapeLike
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.pifs import Pifs
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    Division,
    Method,
    ShapeParameters,
    check_visible,
)
from selfsim_spec.silhouettes import Orientation, Parts, Polarity, vanished_shape


@dataclass(frozen=True, eq=False, repr=False)
class ShapeStages(ShownAsTable):
    """Steps 1 to 5 of the fractal dependence graph method."""

    mask: Bools
    """The extracted object."""
    orientations: list[Orientation]
    """Its correct orientations. A query takes the first."""
    orientation: Orientation
    """The one that the later steps used."""
    normalised: Bools
    code: Pifs
    graph: Bools
    """The adjacency matrix of the dependence graph."""

    def table(self) -> Table:
        angles = ", ".join(f"{turn.angle:.1f}°" for turn in self.orientations)
        rows = [
            (1, "object", f"{np.count_nonzero(self.mask)} pixels"),
            (2, "correct orientations", angles),
            (3, "turned through", f"{self.orientation.angle:.1f}°"),
            (4, "normalised PIFS", f"{len(self.code)} mappings"),
            (5, "dependence graph", f"{np.count_nonzero(self.graph)} edges"),
        ]
        return Table("The fractal dependence graph method", ("step", "result", "value"), rows)


def shape_stages(
    shape: ShapeLike,
    division: Division = DEFAULT_DIVISION,
    *,
    orientation: int = 0,
    polarity: Polarity = "auto",
    backend: Backend = "optimized",
) -> ShapeStages:
    """Take a mask, grey picture or file through steps 1 to 5, in one of its orientations."""
    stages = mask_stages(
        extract(shape, polarity=polarity, backend=backend), division, orientation, backend
    )
    if orientation == 0 and not stages.normalised.any():
        raise vanished_shape()
    return stages


def mask_stages(mask: Bools, division: Division, orientation: int, backend: Backend) -> ShapeStages:
    """Steps 2 to 5 of an object without specks, even one that is too thin to show."""
    twin, parameters = shape_twin(backend), ShapeParameters("fdg", division)
    turns = twin.correct_orientations(mask)
    turn = turns[whole_number("orientation", orientation, 0, len(turns) - 1)]
    normalised = twin.normalise(mask, turn, parameters.partition.shape)
    code = twin.encode_shape(normalised, parameters)
    graph = pifs_twin(backend).dependence_matrix(code)
    return ShapeStages(mask, turns, turn, normalised, code, graph)


def sub_image_distances(
    first: ShapeStages, second: ShapeStages, *, backend: Backend = "optimized"
) -> Floats:
    """Eq. 23 within each sub-image, (rows, columns). Their squares add up to that of the whole."""
    if not (isinstance(first, ShapeStages) and isinstance(second, ShapeStages)):
        raise ParameterError("Give two results of selfsim.shapes.shape_stages.")
    partition = first.code.partition
    if partition != second.code.partition:
        raise ParameterError("The two shapes have different divisions. Give both the same one.")
    distance = shape_twin(backend).graph_distance
    each = [distance(first.graph[members], second.graph[members]) for members in partition.members]
    return np.reshape(each, partition.parameters.division)


def shape_distance(
    query: ShapeLike,
    stored: ShapeLike,
    method: Method = DEFAULT_METHOD,
    division: Division = DEFAULT_DIVISION,
    *,
    mirror: bool | None = None,
    polarity: Polarity = "auto",
    parts: Parts = "auto",
    backend: Backend = "optimized",
) -> float:
    """The distance from a query to a base of one shape. It need not be the same the other way."""
    twin, parameters = shape_twin(backend), ShapeParameters(method, division, mirror)
    masks = [
        extract(shape, polarity=polarity, parts=parts, backend=backend) for shape in (query, stored)
    ]
    first, second = map(check_visible, twin.describe(masks, parameters))
    return float(twin.matcher([second], parameters)([first])[0, 0])
