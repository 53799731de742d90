"""The options that `features`, `map` and `explain texture` share, each listed once."""

from collections.abc import Callable
from inspect import Signature, signature
from typing import Annotated, Literal, TypeAlias

from typer import BadParameter, Option

from selfsim.cli.options import BackendOption, JobsOption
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


def numbers(kind: type[float]) -> Callable[[str], tuple[float, ...]]:
    """A parser of one number or several."""

    def parsed(text: str) -> tuple[float, ...]:
        try:
            return tuple(map(kind, text.split(",")))
        except ValueError:
            whole = "whole " if kind is int else ""
            raise BadParameter(f"give {whole}numbers with commas between them.") from None

    return parsed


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


def measuring(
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
    rotation_invariant: Annotated[
        bool,
        Option("--rotation-invariant", help="With --extended: features that hold under turning."),
    ] = False,
    scales: Annotated[
        object,
        Option(parser=numbers(int), metavar="1,2,4", help="Measure each tile shrunk by these."),
    ] = "1",
) -> None:
    """What is measured in each of many tiles."""


def reading(
    channel: Annotated[
        list[str] | None,
        Option(
            help="A number from 0, a name in the file, red, green, blue, haematoxylin, eosin or "
            "dab. May be repeated.",
            show_default="luma",
        ),
    ] = None,
    spacing: Annotated[
        float | None, Option(metavar="MM", help="Resample each slice to pixels of this size.")
    ] = None,
    pixel_size: Annotated[
        object,
        Option(
            parser=numbers(float),
            metavar="MM[,MM]",
            help="The image's pixel size, or its rows' and columns', in place of the file's.",
        ),
    ] = None,
    level: Annotated[
        int | None, Option(help="A slide's pyramid level, where 0 is the largest.")
    ] = None,
    axes: Annotated[
        str | None, Option(help="The axes of a .npy or TIFF that names none, such as ZYX or CYX.")
    ] = None,
    roi: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The region to take from an RTSTRUCT, SEG, .seg.nrrd or GeoJSON. May be repeated.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, Option(help="A mask's pixels are inside where they exceed this.")
    ] = None,
    mask_orientation: Annotated[
        Literal["stored", "shown"] | None,
        Option(help="Whether a photograph's mask was drawn before or after its EXIF turn."),
    ] = None,
) -> None:
    """How images and masks are read."""
