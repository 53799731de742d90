"""`selfsim conformance`."""

from pathlib import Path
from typing import Annotated

import typer

from selfsim.terminal import progress, say, show
from selfsim_spec.errors import ParameterError

app = typer.Typer()


@app.command(epilog="Example: selfsim conformance --report report.json -- ./adapter")
def conformance(
    command: Annotated[
        list[str] | None,
        typer.Argument(help="After --, a program that answers JSON Lines on standard input."),
    ] = None,
    module: Annotated[
        str | None,
        typer.Option(help="In place of a command: a Python module, or module:object."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Check only this operation. May be repeated.")
    ] = None,
    fresh: Annotated[
        int | None, typer.Option(help="New cases for each operation.", show_default="40")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For the new cases.", show_default="random")
    ] = None,
    case: Annotated[
        str | None, typer.Option(help="Run one case: a vector's name, or a request as JSON.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds for one answer.", show_default="30")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a JSON report to this file.")] = None,
    benchmark: Annotated[
        bool, typer.Option("--benchmark", help="If it passes, time it beside both twins.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(help="Write vectors.json and schema.json into this folder, and stop."),
    ] = None,
) -> None:
    """Check an implementation in any language, and name the lowest step that differs.

    The exit status is 0 if something was checked and all of it passed, and 1 if not.
    """
    from selfsim import conformance
    from selfsim.conformance.implementations import DEFAULT_TIMEOUT
    from selfsim.conformance.output import check_replaceable

    if sum(each is not None for each in (command or None, module, export)) != 1:
        raise ParameterError("Give one of -- COMMAND, --module NAME and --export FOLDER.")
    if export is not None:
        if only or benchmark or (fresh, seed, case, timeout, report) != (None,) * 5:
            raise ParameterError("--export checks nothing, so it takes no other option.")
        for path in conformance.export(export):
            say(f"Wrote {path}")
        return
    if report is not None:
        check_replaceable(report)
    subject, timeout = command or module, DEFAULT_TIMEOUT if timeout is None else timeout
    result = conformance.check(
        subject,
        operations=only or None,
        fresh=fresh,
        seed=seed,
        case=case,
        timeout=timeout,
        progress=lambda steps: progress(steps, "Checking"),
    )
    show(result.table())
    print(f"\n{result.summary()}", flush=True)
    if report is not None:
        result.write_json(report)
    if not result.passed:
        raise typer.Exit(1)
    if benchmark:
        timings = conformance.benchmark(subject, operations=only or None, timeout=timeout)
        print()
        if timings.rows:
            show(timings)
        else:
            say("None of these operations costs enough to be timed.")
        if report is not None:
            result.write_json(report, timings)
