"""The options that `features`, `map` and `explain texture` share, each listed once."""

from collections.abc import Callable
from inspect import Signature, signature
from typing import Annotated, TypeAlias

from typer import BadParameter, Option

from selfsim.cli.options import BackendOption, ChannelOption, JobsOption
from selfsim_spec.similarity import ErrorMeasure, Variant

Command: TypeAlias = Callable[..., None]


def with_options(*groups: Command) -> Callable[[Command], Command]:
    """Put the parameters of these functions in the place of a command's `**options`."""

    def extended(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        shared = [one for group in groups for one in signature(group).parameters.values()]
        vars(command)["__signature__"] = Signature(own + shared)
        return command

    return extended


def _bounds(text: str) -> str | tuple[float, ...]:
    try:
        return text if text == "auto" else tuple(map(float, text.split(",")))
    except ValueError:
        raise BadParameter("give three numbers such as 20,10,1.5, or auto.") from None


def searching(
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
    error: Annotated[ErrorMeasure, Option(help="How a fit's error is measured.")] = "mae",
    invariant: Annotated[
        bool, Option("--invariant", help="Measure in the image's standard deviations.")
    ] = False,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """The search in one tile."""


def tiling(
    tile: Annotated[int, Option(help="Side of a tile in pixels, a power of two.")] = 64,
    bounds: Annotated[
        object,
        Option(parser=_bounds, metavar="M,D,B|auto", help="mMax, dMax and bMax, or choose them."),
    ] = None,
    keep: Annotated[
        float | None,
        Option(help="For auto: the share of ranges that keep their best.", show_default="0.9"),
    ] = None,
    extended: Annotated[
        bool, Option("--extended", help="In place of C_ij, our richer features of the same search.")
    ] = False,
    channel: ChannelOption = None,
) -> None:
    """Measuring many tiles."""
