"""The options that `features` and `map` share."""

from collections.abc import Callable
from inspect import Signature, signature
from typing import Annotated

from typer import BadParameter, Option

from selfsim.cli.options import BackendOption, ChannelOption, JobsOption
from selfsim_spec.similarity import ErrorMeasure, Variant


def _bounds(text: str) -> str | tuple[float, ...]:
    try:
        return text if text == "auto" else tuple(map(float, text.split(",")))
    except ValueError:
        raise BadParameter("give three numbers such as 20,10,1.5, or auto.") from None


def _shared(
    tile: Annotated[int, Option(help="Side of a tile in pixels, a power of two.")] = 64,
    min_level: Annotated[int, Option(help="Nmin. Level i has ranges of side tile / 2^i.")] = 1,
    max_level: Annotated[int | None, Option(help="Nmax.", show_default="ranges of 2 px")] = None,
    acceptable_error: Annotated[
        float, Option(help="AErr: a domain with at most this error ends a range's search.")
    ] = 0.0,
    variant: Annotated[
        Variant, Option(help="pfa tries every domain. The others need --stage, --bounds or both.")
    ] = "pfa",
    stage: Annotated[
        int | None, Option(help="1 to 5: try every 16th, 8th, 4th, 2nd or each domain.")
    ] = None,
    bounds: Annotated[
        object,
        Option(parser=_bounds, metavar="M,D,B|auto", help="mMax, dMax and bMax, or choose them."),
    ] = None,
    keep: Annotated[
        float | None,
        Option(help="For auto: the share of ranges that keep their best.", show_default="0.9"),
    ] = None,
    error: Annotated[ErrorMeasure, Option(help="How a fit's error is measured.")] = "mae",
    invariant: Annotated[
        bool, Option("--invariant", help="Measure in the image's standard deviations.")
    ] = False,
    extended: Annotated[
        bool, Option("--extended", help="In place of C_ij, our richer features of the same search.")
    ] = False,
    channel: ChannelOption = None,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """Only its signature is used."""


def with_texture_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared options in the place of a command's `**options`."""
    *own, _ = signature(command).parameters.values()
    both = Signature([*own, *signature(_shared).parameters.values()])
    vars(command)["__signature__"] = both
    return command
