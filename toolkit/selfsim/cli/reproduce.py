"""`selfsim reproduce`: both papers' experiments."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from selfsim import experiments
from selfsim.cli.options import BackendOption, ChannelOption, JobsOption, PolarityOption
from selfsim.terminal import say, show

app = typer.Typer()
reproduce = typer.Typer(
    help="Rerun the papers' experiments.",
    epilog="Example: selfsim reproduce shapes",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(reproduce, name="reproduce")

LABELLED = "A sub-folder per class, or files named like apple-1.png."
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="Folder for the report, CSV files and pictures. Those of an earlier run are replaced.",
        show_default="a new folder here",
    ),
]
Tile = Annotated[int, typer.Option(help="Side of a tile: a power of two from 8 to 512.")]
Keep = Annotated[
    float, typer.Option(help="Share of ranges that keep their best domain under the chosen bounds.")
]
Seed = Annotated[int, typer.Option(help="Seed of every random draw.")]


@reproduce.command(epilog="Example: selfsim reproduce shapes mpeg7 -o results")
def shapes(
    folder: Annotated[
        Path | None, typer.Argument(help=LABELLED, show_default="generated stand-ins")
    ] = None,
    output: Output = None,
    polarity: PolarityOption = "auto",
    seed: Seed = 0,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """Compare four fractal shape methods at three divisions.

    Gives Table 4 of Gdawiec and Domańska 2011 for a folder, with a plain baseline. Without a
    folder it gives Tables 1 to 3, on stand-ins for the authors' unpublished shapes.
    """
    _publish("shapes", **locals())


@reproduce.command(epilog="Example: selfsim reproduce textures kth_tips -o results")
def textures(
    folder: Annotated[Path, typer.Argument(help=LABELLED)],
    output: Output = None,
    tile: Tile = 64,
    tiles_per_image: Annotated[
        int | None,
        typer.Option(
            help="The most tiles cut from an image.",
            show_default="1 to 16, for at most 1000 in all",
        ),
    ] = None,
    features: Annotated[int, typer.Option(help="Features that each set keeps.")] = 2,
    distance: Annotated[
        Literal["euclidean", "mahalanobis"],
        typer.Option(help="Of the Fisher coefficient. The paper's is euclidean."),
    ] = "euclidean",
    shuffle_labels: Annotated[
        bool, typer.Option("--shuffle-labels", help="A control: results should fall to chance.")
    ] = False,
    seed: Seed = 0,
    keep: Keep = 0.9,
    channel: ChannelOption = None,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """Compare similarity and classical texture features.

    Validates the eleven testing sets of Janaszewski and Kącki 2007 (Tables 2 and 3) on tiles of
    the images, and times the five variants.
    """
    _publish("textures", **locals())


@reproduce.command(epilog="Example: selfsim reproduce extended kth_tips -o results")
def extended(
    folder: Annotated[Path, typer.Argument(help=LABELLED)],
    output: Output = None,
    tile: Tile = 64,
    corners: Annotated[
        bool, typer.Option("--corners", help="Validate each image's four corners, not its centre.")
    ] = False,
    turned: Annotated[
        bool, typer.Option("--turned", help="Test on centres that are turned by random angles.")
    ] = False,
    by_patient: Annotated[
        bool,
        typer.Option(
            "--by-patient", help="Whole images, leaving one patient out. Name them PATIENT_*.png."
        ),
    ] = False,
    crop: Annotated[
        int | None, typer.Option(help="Side of the square that is cut.", show_default="one tile")
    ] = None,
    seed: Seed = 0,
    channel: ChannelOption = None,
    backend: BackendOption = "optimized",
    n_jobs: JobsOption = None,
) -> None:
    """Compare our extended texture features with baselines.

    Classifies each image, also by LBP and co-occurrence, and shows what each group of
    the features adds. This experiment is in neither paper.
    """
    _publish("extended", **locals())


@reproduce.command(epilog="Example: selfsim reproduce timing kth_tips --tile 128")
def timing(
    folder: Annotated[Path, typer.Argument(help="A folder of images.")],
    output: Output = None,
    tile: Tile = 64,
    images: Annotated[int, typer.Option(help="How many images give a tile.")] = 4,
    keep: Keep = 0.9,
    channel: ChannelOption = None,
    backend: BackendOption = "optimized",
) -> None:
    """Time the five variants by stage, on one thread.

    Repeats section 7 of Janaszewski and Kącki 2007.
    """
    _publish("timing", **locals())


def _publish(kind: str, folder: Path | None, output: Path | None, **options: Any) -> None:
    """Run an experiment, whose keywords are its command's options, and write its report."""
    with experiments.results_folder(output, f"{kind}-results", folder) as results:
        report = getattr(experiments, f"reproduce_{kind}")(folder, **options)
        report.write(results)
    for table in report.tables.values():
        show(table)
        show("")
    show(report.wrapped_notes)
    say(f"Wrote the report to {results}.")
