"""Reading a file's pages as grey values or as labels."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from selfsim.files.formats import open_file
from selfsim.files.grey import Channel, channel_number, grey_pixels, pixel_type, stored_labels
from selfsim.files.raster import Pixels, Raster, Spacing
from selfsim.files.writing import StrPath
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import FileError, ParameterError, SelfsimError


@dataclass(frozen=True, eq=False)
class Page:
    """One page, frame or slice of a file."""

    pixels: Pixels
    """(rows, columns) grey values in the file's own units, upright, larger where brighter."""
    alpha: Pixels | None
    """(rows, columns) opacity from 0 to 1, if the file has transparency."""
    spacing: Spacing | None
    """Millimetres between rows and between columns, if the file has them."""
    pixel_type: str
    """The stored type, such as "uint8", "uint12" or "int16 rescaled"."""
    index: int
    """The position in the file, from 0."""
    count: int
    """How many pages the file has."""
    axes: str | None = None
    """Where in the body a volume's columns, rows and pages run to, such as "LPS"."""


class ImageFile:
    """An open file, whose pages are decoded on demand. Use it in a `with` block."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._resources = ExitStack()
        with self._naming_the_file():
            self._loaders = self._resources.enter_context(open_file(self.path))

    def __enter__(self) -> "ImageFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __len__(self) -> int:
        return len(self._loaders)

    def page(self, index: int | None, channel: Channel = None) -> Page:
        """A page as grey values. `index` may be None if there is only one."""
        return self._page(index, partial(grey_pixels, channel=channel_number(channel)))

    def labels(self, index: int | None) -> Page:
        """A page whose pixels are as they are stored."""
        return self._page(index, stored_labels)

    def _page(self, index: int | None, convert: Callable[[Raster], Pixels]) -> Page:
        index = self._index(index)
        with self._naming_the_file():
            raster = self._loaders[index]()
            size, dtype = raster.samples.size, raster.samples.dtype
            if dtype.kind not in "biuf" or not size:
                raise FileError(f"an image needs real numbers, and it holds {size} of type {dtype}")
            pixels = convert(raster)
        kind = pixel_type(raster)
        return Page(pixels, raster.alpha, raster.spacing, kind, index, len(self), raster.axes)

    def _index(self, index: int | None) -> int:
        last = len(self) - 1
        if index is None and last > 0:
            raise ParameterError(
                f"{self.path} has {len(self)} pages. Choose a page from 0 to {last}."
            )
        return whole_number(f"The page of {self.path}", 0 if index is None else index, 0, last)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except SelfsimError as error:
            raise type(error)(f"Cannot read {self.path}: {error}.") from None
        except Exception as error:  # damaged bytes fail in many ways inside the decoders
            detail = " ".join(str(error).split()) or type(error).__name__
            cause = getattr(error, "strerror", None) or f"it is damaged or unsupported ({detail})"
            raise FileError(f"Cannot read {self.path}: {cause}.") from error


def read_pages(path: StrPath, *, channel: Channel = None) -> Iterator[Page]:
    """Every page, frame or slice of a file, one at a time."""
    with ImageFile(path) as file:
        for index in range(len(file)):
            yield file.page(index, channel)


def read_image(path: StrPath, *, channel: Channel = None, page: int | None = None) -> Pixels:
    """A file's image as a 2-D grey array, at the file's own depth.

    Colour becomes 0.299 R + 0.587 G + 0.114 B, unless `channel` is "red", "green", "blue" or a
    number. A file with several pages needs `page`, counted from 0.
    """
    with ImageFile(path) as file:
        return file.page(page, channel).pixels


def read_labels(path: StrPath, *, page: int | None = None) -> Pixels:
    """A mask or label image as it is stored: by palette index, and never through grey."""
    with ImageFile(path) as file:
        return file.labels(page).pixels
