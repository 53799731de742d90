"""`selfsim conformance`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from selfsim.cli.texture_options import numbers
from selfsim.terminal import say, show
from selfsim_spec.errors import ParameterError

app = typer.Typer()


CommandArgument = Annotated[
    list[str] | None,
    typer.Argument(help="After --, a program that answers JSON Lines on standard input."),
]
ModuleOption = Annotated[
    str | None, typer.Option(help="In place of a command: a Python module, or module:object.")
]
TimeoutOption = Annotated[float, typer.Option(help="Seconds for one answer.")]
BoundsOption = Annotated[
    object,
    typer.Option(parser=numbers(float), metavar="M,D,B", help="mMax, dMax and bMax of eq. 11."),
]


@app.command(epilog="Example: selfsim conformance --report report.json -- ./adapter")
def conformance(
    command: CommandArgument = None,
    module: ModuleOption = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Check only this operation. May be repeated.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the large cases, of 64 px and more.")
    ] = False,
    fresh: Annotated[
        int | None, typer.Option(help="New cases for each operation.", show_default="40")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For the new cases.", show_default="random")
    ] = None,
    case: Annotated[
        str | None,
        typer.Option(help="Run one case: a vector's name, a request as JSON, or a file with one."),
    ] = None,
    timeout: TimeoutOption = 30.0,
    report: Annotated[Path | None, typer.Option(help="Write a JSON report to this file.")] = None,
    benchmark: Annotated[
        bool, typer.Option("--benchmark", help="If it passes, time it beside both twins.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(help="Write the vectors, test images and their features here, and stop."),
    ] = None,
) -> None:
    """Check an implementation in any language, and name the lowest step that differs.

    The exit status is 0 if something was checked and all of it passed, and 1 if not.
    """
    from selfsim import conformance
    from selfsim.conformance.report import REPORT
    from selfsim.conformance.workloads import WORKLOADS
    from selfsim.files.writing import check_output

    if sum(each is not None for each in (command or None, module, export)) != 1:
        raise ParameterError("Give one of -- COMMAND, --module NAME and --export FOLDER.")
    if export is not None:
        if only or benchmark or quick or (fresh, seed, case, report) != (None,) * 4:
            raise ParameterError("--export checks nothing, so it takes no other option.")
        for path in conformance.export(export):
            say(f"Wrote {path}")
        return
    if report is not None:
        check_output(report, REPORT, [case])
    subject = command or module
    result = conformance.check(
        subject,
        operations=only or None,
        quick=quick,
        fresh=fresh,
        seed=seed,
        case=case,
        timeout=timeout,
    )
    show(result.table())
    show(f"\n{result.summary()}")
    if benchmark and result.passed:
        names = [step.operation.name for step in result.steps if step.passed]
        if timed := [name for name in names if name in (*WORKLOADS, "feature")]:
            timings = conformance.benchmark(
                subject, operations=timed, timeout=timeout, keep_going=True
            )
            show("")
            show(timings)
            show(f"\n{timings.summary()}")
            result = replace(result, benchmark=timings)
            if not timings.passed:
                say("FAILED: an answer in the benchmark was wrong or missing.")
        else:
            say("None of these operations costs enough to be timed.")
    if report is not None:
        result.write_json(report)
    if not result.passed:
        raise typer.Exit(1)
