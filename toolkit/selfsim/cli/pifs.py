"""`selfsim encode` and `selfsim decode`."""

from pathlib import Path
from typing import Annotated

import typer

import selfsim
from selfsim.cli.options import (
    BackendOption,
    ChannelOption,
    DivisionOption,
    JobsOption,
    PageOption,
    parse_division,
)
from selfsim.files import outputs
from selfsim.files.archives import archive_kind
from selfsim.files.image_writing import write_image
from selfsim.files.writing import check_output
from selfsim.terminal import show
from selfsim_spec.errors import ParameterError
from selfsim_spec.pifs import MAX_CONTRAST

app = typer.Typer()


@app.command(epilog="Example: selfsim encode boat.png -o boat.pifs --division 2x2")
def encode(
    image: Annotated[Path, typer.Argument(help="An image of any size and depth.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The code file to write.")],
    range_size: Annotated[int, typer.Option(help="The side of a range, in pixels.")] = 8,
    domain_step: Annotated[int, typer.Option(help="Pixels between domains.")] = 1,
    isometries: Annotated[int, typer.Option(help="4 or 8 mappings of the square.")] = 4,
    division: DivisionOption = "1",
    max_contrast: Annotated[float, typer.Option(help="The limit on |a7|.")] = MAX_CONTRAST,
    channel: ChannelOption = None,
    page: PageOption = None,
    backend: BackendOption = "optimized",
    jobs: JobsOption = None,
) -> None:
    """Encode a grey image as a PIFS with division, and report the PSNR."""
    from selfsim.pifs.files import FORMAT

    check_output(output, archive_kind(FORMAT), [image])
    pixels = selfsim.read_image(image, channel=channel, page=page)
    code = selfsim.encode(
        pixels,
        range_size,
        domain_step,
        isometries,
        parse_division(division) or 1,
        max_contrast=max_contrast,
        backend=backend,
        n_jobs=jobs,
    )
    selfsim.pifs.save(code, output)
    decibels = selfsim.pifs.quality(code, pixels, backend=backend)
    show(f"{output}: {len(code)} transformations, PSNR {decibels:.2f} dB")


@app.command(epilog="Example: selfsim decode boat.pifs -o decoded.png --original boat.png")
def decode(
    code_file: Annotated[Path, typer.Argument(metavar="CODE", help="A file from selfsim encode.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .png, .tif, .pgm, .bmp or .npy file to write."),
    ],
    zoom: Annotated[int, typer.Option(help="Multiply both sides by this.")] = 1,
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="Stop this close to the attractor, in grey units.",
            show_default="a millionth of the grey span",
        ),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(help="Stop after this many applications of W instead.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="Start from this image.", show_default="mid-grey")
    ] = None,
    original: Annotated[
        Path | None, typer.Option(help="Report the PSNR against this image.")
    ] = None,
    channel: ChannelOption = None,
    page: PageOption = None,
    backend: BackendOption = "optimized",
) -> None:
    """Decode a code into an image of the original's depth.

    --channel and --page say how to read --original.
    """
    check_output(output, outputs.IMAGE, [code_file, start, original])
    if original is None and (channel, page) != (None, None):
        raise ParameterError("--channel and --page are for --original. Give it, or drop them.")
    code = selfsim.pifs.load(code_file)
    decoded = selfsim.decode(
        code,
        start=None if start is None else selfsim.read_image(start),
        tolerance=tolerance,
        iterations=iterations,
        zoom=zoom,
        backend=backend,
    )
    pixels = selfsim.pifs.as_pixels(code, decoded)
    report = f"{output}: {pixels.shape[0]} rows, {pixels.shape[1]} columns, {pixels.dtype}"
    if original is not None:
        expected = selfsim.read_image(original, channel=channel, page=page)
        report += f", PSNR {selfsim.pifs.psnr(expected, pixels):.2f} dB"
    write_image(output, pixels)
    show(report)
