"""The screen of shape recognition: a shape to turn and dent, its graph, and its nearest matches."""

from functools import cache
from typing import Any, get_args

import numpy as np
from bokeh.events import Tap
from bokeh.layouts import column, row
from bokeh.models import Button, Select, Slider
from numpy.typing import NDArray
from PIL import Image
from skimage import data

from selfsim.experiments import standin_shapes
from selfsim.lab.views import ImageView, Point, Screen, paragraph
from selfsim.pictures.canvas import INK, RANGE, number
from selfsim.shapes import ShapeIndex, extract, shape_stages
from selfsim_spec.arrays import Bools
from selfsim_spec.shapes import RANGE_SIZE, Method

_CANVAS, _MATCHES = 256, 4
_TONES = "#FFFFFF", "#8C99A6"
_YOURS = "the object in your image"


def _centred(mask: Bools) -> Bools:
    """The object in the middle of the canvas, with room to turn."""
    picture = Image.fromarray(mask)
    picture = picture.crop(picture.getbbox())
    scale = 0.9 * _CANVAS / np.hypot(*picture.size)
    width, height = (max(1, round(scale * side)) for side in picture.size)
    canvas = Image.new("1", (_CANVAS, _CANVAS))
    canvas.paste(picture.resize((width, height)), ((_CANVAS - width) // 2, (_CANVAS - height) // 2))
    return np.asarray(canvas.convert("L")) > 0


@cache
def _stored() -> dict[str, Bools]:
    masks, labels = standin_shapes(per_class=1)
    shapes = {"horse": ~data.horse()} | dict(zip(labels, masks, strict=True))
    return {label: _centred(mask) for label, mask in shapes.items()}


@cache
def _base(method: Method) -> ShapeIndex:
    return ShapeIndex(method).add(list(_stored().values()), list(_stored()))


class RecognitionScreen(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.query = ImageView("Click to dent the shape", 300, _TONES)
        self.pose = ImageView("Its standard pose, and its ranges' domains", 300, _TONES)
        self.graph = ImageView("The matrix of its graph", 300, ("#FFFFFF", INK))
        self.matches = [ImageView("", 150, _TONES) for n in range(_MATCHES)]
        self.sub_images, self.arrows = self.pose.squares(INK, 1), self.pose.lines(RANGE)

        self.choice = Select(title="The shape", options=[*_stored(), _YOURS], value="horse")
        self.watch(self.choice, self.restore)
        self.angle = self.slider("Turn, in degrees", 0, 360, 30, 1)
        self.radius = Slider(title="Radius of a dent, in pixels", start=3, end=40, value=10, step=1)
        self.tool = Select(title="A click", options=["cuts a disc", "adds a disc"])
        self.tool.value = "cuts a disc"
        self.method = Select(title="Match by", options=list(get_args(Method)), value="fdg")
        self.watch(self.method)
        restore = self.watch(Button(label="Mend the shape"), self.restore)
        self.point(self.query, Tap, self.dent)
        self.layout = column(
            paragraph(
                "The shape is turned to a standard pose and encoded. Each orange line leads from a "
                "range on the outline to its domain. Row <i>i</i> of the matrix marks the ranges "
                "that the domain of range <i>i</i> overlaps. Below are the nearest of six stored "
                "shapes, with their distances."
            ),
            self.message,
            row(
                column(self.choice, self.angle, self.radius, self.tool, restore, self.method),
                column(
                    row(self.query.plot, self.pose.plot, self.graph.plot),
                    row(*(view.plot for view in self.matches)),
                ),
            ),
        )

    def open(self, image: NDArray[Any]) -> None:
        self.yours = cache(lambda: _centred(extract(image)))
        self.update(self.restore)

    def restore(self) -> None:
        self.dented: Bools | None = None

    @property
    def shape(self) -> Bools:
        if self.dented is not None:
            return self.dented
        return self.yours() if self.choice.value == _YOURS else _stored()[self.choice.value]

    def try_every_method(self) -> None:
        for method in self.method.options:
            self.method.value = method

    def dent(self, point: Point) -> None:
        """The dent belongs to the shape, so it is placed as if the shape were not turned."""
        offset = complex(point[1], point[0]) - _CANVAS * (0.5 + 0.5j)
        centre = offset * np.exp(1j * np.radians(self.angle.value)) + _CANVAS * (0.5 + 0.5j)
        rows, columns = np.indices(self.shape.shape) + 0.5
        disc = np.abs(columns + 1j * rows - centre) <= self.radius.value
        self.dented = np.where(disc, self.tool.value == "adds a disc", self.shape)

    def draw(self) -> None:
        grey = Image.fromarray(self.shape).convert("L")
        turned = np.asarray(grey.rotate(self.angle.value, Image.Resampling.BILINEAR)) > 127
        self.query.show(turned)
        steps = shape_stages(turned)
        partition, pose = steps.code.partition, steps.normalised
        self.pose.show(pose)
        self.sub_images(partition.ranges[partition.members[:, 0]], partition.sub_shape)
        blocks = pose.reshape(partition.grid[0], RANGE_SIZE, -1, RANGE_SIZE)
        on_outline = (blocks.any(axis=(1, 3)) & ~blocks.all(axis=(1, 3))).ravel()
        ends = partition.ranges + RANGE_SIZE / 2, steps.code.domains + RANGE_SIZE
        self.arrows(np.stack(ends, axis=1)[on_outline])
        self.graph.show(steps.graph)

        base = _base(self.method.value)
        distances, positions = base.nearest([turned], _MATCHES)
        for view, distance, place in zip(self.matches, distances[0], positions[0], strict=True):
            label = base.labels[place]
            view.show(_stored()[label], title=f"{label}: {number(distance)}")
