"""The screen of an IFS: its maps, which can be edited, and their attractor."""

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import Button, Select, Slider

from selfsim import ifs
from selfsim.lab.views import ImageView, Screen, paragraph, table
from selfsim.pictures.canvas import DOMAIN, RANGE, number

_PIXELS, _POINTS = 520, 150_000


class AttractorScreen(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.view = ImageView("The attractor, by the chaos game", _PIXELS)
        self.view.margin = 0.1
        self.frames, self.chosen_frame = self.view.lines(DOMAIN, 1), self.view.lines(RANGE, 3)
        self.numbers = paragraph()
        self.classic = Select(title="Start from", options=list(ifs.CLASSICS), value="fern")
        self.watch(self.classic, self.load)
        self.chosen = self.watch(Select(title="The map to edit"), self.show_map)
        self.sliders = [
            Slider(title=name, start=-reach, end=reach, value=0, step=0.01)
            for name, reach in zip("abcdef", (1, 1, 1, 1, 2, 2), strict=True)
        ]
        self.is_loading = False
        for slider in self.sliders:
            slider.on_change("value", lambda attr, old, new: self.edit())
        buttons = row(
            self.watch(Button(label="Add a map"), self.add),
            self.watch(Button(label="Remove this map"), self.remove),
        )
        self.layout = column(
            paragraph(
                "Each map sends the point (x, y) to (ax + by + e, cx + dy + f). The frames show "
                "where the maps send the box around the attractor, and the orange one is the map "
                "that you are editing. A map's factor <i>s</i> must stay below 1."
            ),
            self.message,
            row(
                column(self.classic, self.chosen, *self.sliders, buttons),
                self.view.plot,
                self.numbers,
            ),
        )
        self.update(self.load)

    def load(self) -> None:
        maps = ifs.load(self.classic.value).maps
        self.maps = [[*np.ravel(each.matrix).tolist(), *each.offset] for each in maps]
        self.choose(len(maps))

    def add(self) -> None:
        self.maps.append([0.3, 0, 0, 0.3, 0, 0])
        self.choose(len(self.maps))

    def remove(self) -> None:
        if len(self.maps) > 1:
            del self.maps[int(self.chosen.value) - 1]
            self.choose(len(self.maps))

    def choose(self, place: int) -> None:
        self.chosen.update(options=[str(n + 1) for n in range(len(self.maps))], value=str(place))
        self.show_map()

    def show_map(self) -> None:
        self.is_loading = True
        for slider, value in zip(self.sliders, self.maps[int(self.chosen.value) - 1], strict=True):
            slider.value = value
        self.is_loading = False

    def edit(self) -> None:
        if not self.is_loading:
            self.maps[int(self.chosen.value) - 1] = [slider.value for slider in self.sliders]
            self.update()

    def draw(self) -> None:
        system = ifs.Ifs([ifs.AffineMap((m[:2], m[2:4]), m[4:]) for m in self.maps])
        points = ifs.chaos_game(system, _POINTS)
        (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
        picture = ifs.rasterise(points, _PIXELS)
        self.view.show(picture, 0, 255)

        box = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        x, y = ifs.hutchinson(system, box).T
        scale = max(picture.shape) / (max(right - left, top - bottom) or 1)
        frames = scale * np.column_stack([top - y, x - left]).reshape(-1, len(box), 2)
        self.frames(frames)
        self.chosen_frame(frames[[int(self.chosen.value) - 1]])
        factors = enumerate(ifs.contractivity_factors(system), 1)
        self.numbers.text = table(["Map", "s"], *([n, number(s)] for n, s in factors))
