"""The `dmal` command. Each subcommand imports what it needs, so that `--help` is quick."""

import signal
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from dmal_utils.study.commands import app as study_commands

app = typer.Typer(
    help="Reproduce the paper's experiments, or make decisions from your own table.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(study_commands)


class _WithPairs(TyperCommand):
    """Typer cannot repeat an option that takes two values, so -p NAME VALUE becomes NAME=VALUE."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined, words = [], iter(args)
        for word in words:
            joined.append(word)
            if word in ("-p", "--parameter"):
                pair = list(islice(words, 2))
                if len(pair) < 2:
                    ctx.fail(f"{word} needs a name and a value, as in: -p seed 1")
                joined.append("=".join(pair))
        return super().parse_args(ctx, joined)


@app.command(cls=_WithPairs)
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
    given = dict(pair.partition("=")[::2] for pair in parameters or [])
    try:
        jobs = plan(only=only, size="quick" if quick else "full", given=given)
        reproduce(jobs, out, scheduler=scheduler, say=typer.echo)
    except (ReproduceError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
