"""The commands about a table of records.

Tables go to standard output, and notes to standard error. Heavy imports wait for a command to run.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dmal_utils.study.errors import InputError, InputWarning, count
from dmal_utils.study.flags import Settings, names, with_study_flags

if TYPE_CHECKING:
    from dmal_utils.study.study import Study

app = typer.Typer(no_args_is_help=True, add_completion=False)

Targets = Annotated[Path | None, Option(help="The units to decide for.", show_default="records")]


@contextmanager
def _refusals() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: _say([f"Warning: {message}"])
        try:
            yield
        except InputError as error:
            _say([f"Error: {error}"])
            raise typer.Exit(2) from None


def _command(function: Callable[..., None]) -> Callable[..., None]:
    return app.command()(_refusals()(function))


@_command
def columns(records: Annotated[Path, Argument(help="Your records.")]) -> None:
    """List a table's columns, with their types and missing counts."""
    from dmal_utils.study.views.overview import overview

    typer.echo(overview(records))


@_command
@with_study_flags
def decide(
    settings: Settings,
    targets: Targets = None,
    tolerance: Annotated[float, Option(help="The largest type_s that counts as clear.")] = 0.05,
) -> None:
    """Print each target's action, effect and doubt as CSV."""
    from dmal_utils.study.writing import decisions_csv

    if (answers := settings["answers"]) and not answers.exists():
        raise InputError(f"There is no answers file {answers}. `dmal answer` starts one.")
    decisions = _study(settings).decide(targets, tolerance=tolerance)
    typer.echo(decisions_csv(decisions), nl=False)
    _say(_unsaid(decisions.attrs["notes"]))


@_command
@with_study_flags
def suggest(
    settings: Settings,
    targets: Targets = None,
    n: Annotated[int, Option("-n", "--questions", help="How many questions.")] = 1,
    kind: Annotated[str, Option(help="outcome or comparison.")] = "outcome",
    criterion: Annotated[str, Option(help="How to score a question.")] = "decision_error",
    exclude: Annotated[list[str] | None, Option(help="Units not to ask about: a,b.")] = None,
    costs: Annotated[str | None, Option(help="The column with each question's cost.")] = None,
    tolerance: Annotated[float | None, Option(help="Stop once every type_s is this low.")] = None,
    out: Annotated[
        Path | None, Option(help="A new .csv or .xlsx file.", show_default="print the sheet")
    ] = None,
) -> None:
    """Write a sheet of the questions that would lower the doubt most."""
    from dmal_utils.study import writing
    from dmal_utils.study.answers import sheet

    if settings["id"] is None:
        raise InputError("A question sheet needs --id, to tie each answer to its record.")
    if out:
        writing.check_new(out)
    study = _study(settings)
    questions = study.suggest(
        targets,
        n,
        kind,
        criterion=criterion,
        exclude=names(exclude),
        costs=costs,
        tolerance=tolerance,
    )
    notes = [*_unsaid(study.notes), *questions.attrs["notes"]]
    if (answers := settings["answers"]) and not answers.exists():
        notes.append(f"There is no answers file {answers} yet.")
    table = sheet.question_sheet(study.cohort, questions, kind)
    if out is None:
        typer.echo(writing.to_csv(table), nl=False)
    elif len(table):
        writing.write_new(table, out)
        notes.append(f"Wrote {count(len(table), 'question')} to {out}.")
    else:
        notes.append("No sheet was written.")
    _say(notes)


@_command
@with_study_flags
def answer(
    settings: Settings,
    sheet: Annotated[Path, Argument(help="A sheet from `dmal suggest`, filled in.")],
) -> None:
    """Check a filled question sheet, and add its answers to the answers file."""
    if settings["answers"] is None:
        raise InputError("Say with --answers which file keeps the answers. It may be new.")
    typer.echo(_study(settings).add_sheet(sheet))


def _study(settings: Settings) -> "Study":
    from dmal_utils.study.study import Study

    return Study(**settings, progress=sys.stderr.isatty())


def _unsaid(notes: Iterable[str]) -> list[str]:
    """Warnings were printed as they arose."""
    return [note for note in notes if not note.startswith("Warning:")]


def _say(notes: Iterable[str]) -> None:
    typer.echo("\n".join(notes), err=True)
