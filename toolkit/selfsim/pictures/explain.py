"""From files to saved pictures: what `selfsim explain` does. No input is ever written over."""

from pathlib import Path
from typing import Any

from selfsim import pictures, pifs
from selfsim.backends import Backend
from selfsim.files import Channel, bare_name, find_images, read_image
from selfsim.files.outputs import ANIMATION, PICTURE
from selfsim.files.writing import check_output
from selfsim.pictures.parts import ShapePart, TexturePart
from selfsim.terminal import say
from selfsim_spec.errors import ParameterError
from selfsim_spec.silhouettes import Polarity

LARGEST_ENCODED = 512
"""Of a larger image, the middle is encoded: the search grows with the square of the area."""


def _output(given: Path | None, kind: str, source: Path, *inputs: Path) -> Path:
    """The file to write, checked before any work is done. By default `NAME-KIND.png`."""
    output = given or Path(f"{bare_name(source)}-{kind}.png")
    check_output(
        output, PICTURE | ANIMATION if kind in ("ifs", "pifs") else PICTURE, [source, *inputs]
    )
    return output


def explain_texture(
    path: Path,
    output: Path | None,
    parts: list[TexturePart] | None,
    channel: Channel,
    page: int | None,
    **options: Any,
) -> Path:
    output = _output(output, "texture", path)
    image = read_image(path, channel=channel, page=page)
    pictures.texture_figure(image, *parts or (), title=path.name, **options).save(output)
    return output


def explain_shape(
    path: Path,
    output: Path | None,
    parts: list[ShapePart] | None,
    base: Path | None,
    page: int | None,
    polarity: Polarity,
    backend: Backend,
    **options: Any,
) -> Path:
    from selfsim.shapes import read_shape

    stored = [] if base is None else find_images(base) if Path(base).is_dir() else [base]
    output = _output(output, "shape", path, *stored)
    mask = read_shape(path, polarity=polarity, page=page, backend=backend)
    pictures.shape_figure(
        mask,
        *parts or (),
        base=base,
        polarity=polarity,
        title=path.name,
        backend=backend,
        **options,
    ).save(output)
    return output


def explain_ifs(system: str, output: Path | None, steps: int | None, backend: Backend) -> Path:
    output = _output(output, "ifs", Path(system))
    draw = pictures.ifs_animation if ANIMATION.fits(output) else pictures.ifs_figure
    draw(system, steps, backend=backend).save(output)
    return output


def explain_pifs(
    path: Path, output: Path | None, steps: int, backend: Backend, **given: Any
) -> Path:
    """`path` is an image, or a saved code whose name ends in .pifs."""
    output, image = _output(output, "pifs", path), None
    options = {name: value for name, value in given.items() if value is not None}
    if path.suffix.lower() != ".pifs":
        whole = read_image(
            path, channel=options.pop("channel", None), page=options.pop("page", None)
        )
        top, left = (max(0, side - LARGEST_ENCODED) // 2 for side in whole.shape)
        image = whole[top : top + LARGEST_ENCODED, left : left + LARGEST_ENCODED]
        if image.shape != whole.shape:
            say("Encoding the middle {}×{} pixels of the image.".format(*image.shape))
        code = pifs.encode(image, **options, backend=backend)
    elif options:
        raise ParameterError(f"{path} is encoded already. Leave out the options for an image.")
    else:
        code = pifs.load(path)
    draw = pictures.pifs_animation if ANIMATION.fits(output) else pictures.pifs_figure
    draw(code, steps, original=image, backend=backend).save(output)
    return output
