"""What the screens are built from: images with overlays, text, and controls that redraw."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.events import Event
from bokeh.models import ColumnDataSource, Div, LinearColorMapper, Range1d, Slider
from bokeh.palettes import Greys256
from bokeh.plotting import figure
from numpy.typing import ArrayLike, NDArray

from selfsim_spec.errors import SelfsimError

Point = tuple[float, float]
"""(row, column), in pixels of an image."""


def _send(source: ColumnDataSource, **columns: Any) -> None:
    """The browser repaints for every message, so what it already shows is not sent again."""
    if not all(np.array_equal(source.data[name], new) for name, new in columns.items()):
        source.data = columns


class ImageView:
    """A square panel in which pixel (row, column) is the unit square at x = column, y = row."""

    margin = 0.0
    """The room around the image, as a share of its side."""

    def __init__(self, title: str, side: int, palette: Any = Greys256) -> None:
        self.source = ColumnDataSource({"image": [], "width": [], "height": []})
        self.across, self.down = Range1d(0, 1), Range1d(1, 0)
        self.plot: Any = figure(
            title=title,
            frame_width=side,
            frame_height=side,
            x_range=self.across,
            y_range=self.down,
            tools="",
            toolbar_location=None,
            x_axis_location=None,
            y_axis_location=None,
        )
        self.plot.grid.visible = False
        self.plot.title.update(text_font_style="normal", text_font_size="13px")
        tones = LinearColorMapper(palette=palette, low=0, high=255)
        self.plot.image("image", 0, 0, "width", "height", source=self.source, color_mapper=tones)

    def show(self, pixels: ArrayLike, low: float = 0, high: float = 1, title: str = "") -> None:
        """Draw `low` in the palette's first colour and `high` in its last."""
        span = high - low or 1.0
        shades = np.clip((np.asarray(pixels, float) - low) / span, 0, 1)
        rows, columns = shades.shape
        image = np.rint(255 * shades).astype(np.uint8)
        _send(self.source, image=[image], width=[columns], height=[rows])
        reach = (0.5 + self.margin) * max(rows, columns)
        self.across.update(start=columns / 2 - reach, end=columns / 2 + reach)
        self.down.update(start=rows / 2 + reach, end=rows / 2 - reach)
        if title:
            self.plot.title.text = title

    def squares(self, colour: str, width: float = 3) -> Callable[[ArrayLike, ArrayLike], None]:
        """A function that outlines boxes, given their top left pixels and their side or size."""
        source = ColumnDataSource({"top": [], "left": [], "bottom": [], "right": []})
        self.plot.quad(source=source, fill_color=None, line_color=colour, line_width=width)

        def outline(corners: ArrayLike, size: ArrayLike) -> None:
            starts = np.reshape(corners, (-1, 2))
            (top, left), (bottom, right) = starts.T, (starts + np.asarray(size)).T
            _send(source, top=top, left=left, bottom=bottom, right=right)

        return outline

    def lines(self, colour: str, width: float = 1.5) -> Callable[[NDArray[Any]], None]:
        """A function that draws paths, given as (paths, points, 2) rows and columns."""
        source = ColumnDataSource({"xs": [], "ys": []})
        self.plot.multi_line("xs", "ys", source=source, line_color=colour, line_width=width)

        def draw(paths: NDArray[Any]) -> None:
            _send(source, xs=paths[..., 1].tolist(), ys=paths[..., 0].tolist())

        return draw


class Screen:
    """One tab. Its controls change its state and call `draw`, and a refusal becomes a message."""

    layout: Any

    def __init__(self) -> None:
        self.message = Div(styles={"color": "#B00020"})
        self.is_waiting = False

    def draw(self) -> None:
        raise NotImplementedError

    def update(self, change: Callable[[], object] = lambda: None) -> None:
        """Make a change, and draw it. A drag sends many changes, which then share one drawing."""
        document = self.message.document
        if not self._attempt(change) or self.is_waiting:
            return
        if document is None or document.session_context is None:
            self._redraw()
        else:
            self.is_waiting = True
            document.add_timeout_callback(self._redraw, 10)

    def _redraw(self) -> None:
        self.is_waiting = False
        if self._attempt(self.draw):
            self.message.text = ""

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except SelfsimError as error:
            self.message.text = html.escape(str(error))
            return False
        return True

    def watch(self, control: Any, change: Callable[[], object] = lambda: None) -> Any:
        """The control, which from now on makes this change and redraws."""
        if "value" in control.properties():
            control.on_change("value", lambda attr, old, new: self.update(change))
        else:
            control.on_click(lambda: self.update(change))
        return control

    def slider(self, title: str, start: float, end: float, value: float, step: float) -> Any:
        return self.watch(Slider(title=title, start=start, end=end, value=value, step=step))

    def point(self, view: ImageView, event: type[Event], change: Callable[[Point], None]) -> None:
        """Make this change wherever the pointer clicks on the view, or drags over it."""
        view.plot.on_event(event, lambda at: self.update(lambda: change((at.y, at.x))))


def paragraph(text: str = "") -> Div:
    return Div(text=text, styles={"font-size": "14px", "max-width": "1000px"})


def table(header: list[str], *rows: list[object]) -> str:
    """HTML in which every cell is plain text."""

    def line(tag: str, cells: list[Any]) -> str:
        style = "padding: 1px 10px 1px 0; text-align: left"
        return "".join(f'<{tag} style="{style}">{html.escape(str(c))}</{tag}>' for c in cells)

    lines = [line("th", header), *(line("td", row) for row in rows)]
    return "<table>" + "".join(f"<tr>{each}</tr>" for each in lines) + "</table>"
