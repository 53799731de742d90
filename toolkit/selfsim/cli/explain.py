"""`selfsim explain texture`, `shape`, `ifs` and `pifs`."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from selfsim import pictures
from selfsim.cli.options import (
    BackendOption,
    ChannelOption,
    DivisionOption,
    JobsOption,
    PageOption,
    PolarityOption,
    parse_division,
)
from selfsim.cli.texture_options import searching, with_options
from selfsim.pictures.parts import ShapePart, TexturePart
from selfsim.terminal import say
from selfsim_spec.pifs import MAX_CONTRAST

app = typer.Typer()
commands = typer.Typer(
    help="Draw how a method works on your own image, step by step.",
    epilog="Example: selfsim explain texture bark.png",
    no_args_is_help=True,
)
app.add_typer(commands, name="explain")

Still = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .png, .pdf or .svg file.", show_default="NAME-KIND.png"),
]
StillOrMoving = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="A .png, .pdf or .svg file, or a .gif for an animation.",
        show_default="NAME-KIND.png",
    ),
]
RangeOption = Annotated[
    int | None,
    typer.Option("--range", help="The range to follow, from 0.", show_default="a telling one"),
]


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(
            int(each) if each.strip().isdecimal() else float(each) for each in text.split(",")
        )
    except ValueError:
        raise typer.BadParameter("give numbers with commas between them.") from None


def _slides(names: object) -> object:
    meaning = f"Draw only this slide: {', '.join(get_args(names))}. May be repeated."
    return typer.Option("--part", metavar="NAME", help=meaning, show_default="all")


def _several(metavar: str, meaning: str, default: str) -> object:
    return typer.Option(parser=_numbers, metavar=metavar, help=meaning, show_default=default)


@commands.command(epilog="Example: selfsim explain texture bark.png --level 3,2 --part match")
@with_options(searching)
def texture(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="IMAGE", help="An image of any size and depth.")],
    output: Still = None,
    parts: Annotated[list[str] | None, _slides(TexturePart)] = None,
    tile: Annotated[
        int | None, typer.Option(help="The tile's side, a power of two.", show_default="up to 64")
    ] = None,
    corner: Annotated[object, _several("ROW,COLUMN", "The tile's top left.", "the middle")] = None,
    level: Annotated[object, _several("I,J", "The levels of range and domain.", "3,2")] = None,
    k: RangeOption = None,
    bounds: Annotated[object, _several("M,D,B", "mMax, dMax and bMax.", "from the tile")] = None,
    channel: ChannelOption = None,
    page: PageOption = None,
    **options: Any,
) -> None:
    """One tile's division, a range's search, the five variants, and the features."""
    say(f"Wrote {pictures.explain.explain_texture(**context.params)}.")


@commands.command(epilog="Example: selfsim explain shape unknown.png --base silhouettes/")
def shape(
    path: Annotated[Path, typer.Argument(metavar="IMAGE", help="A picture of one object.")],
    output: Still = None,
    parts: Annotated[list[str] | None, _slides(ShapePart)] = None,
    base: Annotated[
        Path | None, typer.Option(help="An index file or a labelled folder, to draw matches from.")
    ] = None,
    division: DivisionOption = None,
    k: RangeOption = None,
    polarity: PolarityOption = "auto",
    page: PageOption = None,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """A shape's orientations, code and dependence graph, and its nearest matches."""
    options: dict[str, Any] = locals() | {"division": parse_division(division)}
    say(f"Wrote {pictures.explain.explain_shape(**options)}.")


@commands.command(epilog="Example: selfsim explain ifs fern -o fern.gif")
def ifs(
    system: Annotated[str, typer.Argument(help="A JSON file or a classic, as for `selfsim ifs`.")],
    output: StillOrMoving = None,
    steps: Annotated[
        int | None, typer.Option(help="Up to 60.", show_default="until the bound is 1/64")
    ] = None,
    backend: BackendOption = "optimized",
) -> None:
    """Two starts that reach one attractor, and their distance under its bound."""
    say(f"Wrote {pictures.explain.explain_ifs(system, output, steps, backend)}.")


@commands.command(epilog="Example: selfsim explain pifs boat.png -o boat.gif")
def pifs(
    path: Annotated[Path, typer.Argument(metavar="IMAGE|CODE", help="An image or a .pifs file.")],
    output: StillOrMoving = None,
    steps: Annotated[int, typer.Option(help="Up to 60.")] = 10,
    range_size: Annotated[int | None, typer.Option(help="In pixels.", show_default="8")] = None,
    division: DivisionOption = None,
    max_contrast: Annotated[
        float | None, typer.Option(help="The limit on |a7|.", show_default=str(MAX_CONTRAST))
    ] = None,
    channel: ChannelOption = None,
    page: PageOption = None,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """Two starts that reach one image, and their distance under its bound."""
    options: dict[str, Any] = locals() | {"division": parse_division(division)}
    say(f"Wrote {pictures.explain.explain_pifs(**options)}.")
