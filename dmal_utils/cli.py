"""The `dmal` command. Each subcommand imports what it needs, so that `--help` is quick."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from dmal_utils.study.commands import app as study_commands

app = typer.Typer(
    help="Reproduce the paper's experiments, or make decisions from your own table.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(study_commands)


@app.command()
def reproduce(
    quick: Annotated[bool, typer.Option("--quick", help="Run small experiments.")] = False,
    only: Annotated[
        str | None, typer.Option(metavar="02,05", help="Run only these notebooks.")
    ] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "-p",
            "--parameter",
            click_type=(str, str),
            metavar="NAME VALUE",
            help="Set a parameter in each selected notebook that declares it. May be repeated.",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write everything.")
    ] = Path("output"),
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run repetitions on this Dask cluster.")
    ] = None,
) -> None:
    """Execute the notebooks, and write their figures, results, claims.csv and report.html."""
    from dmal_utils.reproduce import reproduce
    from dmal_utils.reproduce.plan import ReproduceError, plan

    # A `kill` or a closed terminal ends the kernels too, as Ctrl-C does.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    given = {pair[0]: pair[1] for pair in parameters or []}
    try:
        jobs = plan(only=only, size="quick" if quick else "full", given=given)
        reproduce(jobs, out, scheduler=scheduler, say=typer.echo)
    except (ReproduceError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
