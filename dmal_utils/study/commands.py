"""The commands about a table of records.

Tables go to standard output, and notes to standard error. Heavy imports wait for a command to run.
"""

import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dmal_utils.study.errors import InputError, InputWarning, count
from dmal_utils.study.flags import completed, names, with_study_file, with_study_flags
from dmal_utils.study.settings import Settings, is_study_file, write_template

if TYPE_CHECKING:
    from dmal_utils.study.reading.table import Table
    from dmal_utils.study.study import Study

app = typer.Typer(no_args_is_help=True, add_completion=False)

Targets = Annotated[Path | None, Option(help="The units to decide for.", show_default="records")]
Expert = Annotated[str | None, Option(help="The expert's name.")]
KindFlag = Annotated[str, Option(help="outcome or comparison.")]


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
@with_study_flags
def columns(flags: Settings) -> None:
    """List a table's columns, with their types and missing counts."""
    from dmal_utils.study.views.overview import overview

    settings = with_study_file(flags)
    typer.echo(overview(_table(settings), **_among(settings, "missing", "categorical", "genuine")))


@_command
@with_study_flags
def init(
    flags: Settings,
    out: Annotated[Path, Option(help="The new study file.")] = Path("study.toml"),
) -> None:
    """Start a study file for a table of records, to be filled in."""
    if is_study_file(flags["records"]):
        raise InputError("`dmal init` takes the table of records. Name the new file with --out.")
    write_template(out, flags, [header for header in _table(flags).headers if header])
    _say([f"Wrote {out}. Fill it in, then run: dmal decide {shlex.quote(str(out))}"])


@_command
@with_study_flags
def decide(
    flags: Settings,
    targets: Targets = None,
    tolerance: Annotated[float, Option(help="The largest type_s that counts as clear.")] = 0.05,
) -> None:
    """Print each target's action, effect and doubt as CSV."""
    from dmal_utils.study.writing import decisions_csv

    _need_answers_file(flags)
    study = _study(flags)
    decisions = study.decide(targets, tolerance=tolerance)
    typer.echo(decisions_csv(decisions), nl=False)
    _say([*_unsaid(decisions.attrs["notes"]), *_no_answers_yet(study)])


@_command
@with_study_flags
def suggest(
    flags: Settings,
    targets: Targets = None,
    n: Annotated[int, Option("-n", "--questions", help="How many questions.")] = 1,
    kind: KindFlag = "outcome",
    expert: Expert = None,
    criterion: Annotated[str, Option(help="How to score a question.")] = "decision_error",
    exclude: Annotated[list[str] | None, Option(help="Units not to ask about: a,b.")] = None,
    costs: Annotated[str | None, Option(help="The column with each question's cost.")] = None,
    tolerance: Annotated[float | None, Option(help="Stop once every type_s is this low.")] = None,
    out: Annotated[
        Path | None, Option(help="A new .csv or .xlsx file.", show_default="print the sheet")
    ] = None,
) -> None:
    """Write a sheet of the questions that would lower the doubt most."""
    from dmal_utils.study.answers.sheet import Sheet
    from dmal_utils.study.writing import check_new

    if out:
        check_new(out)
    study = _study(flags)
    if study.cohort.id is None:
        raise InputError("A question sheet needs --id, to tie each answer to its record.")
    options: Settings = {"criterion": criterion, "costs": costs, "tolerance": tolerance}
    questions = study.suggest(targets, n, kind, expert=expert, exclude=names(exclude), **options)
    notes = [*_unsaid(study.notes), *questions.attrs["notes"], *_no_answers_yet(study)]
    sheet = Sheet(study.log, questions, kind, expert)
    if out is None:
        typer.echo(sheet.csv(), nl=False)
    elif len(questions):
        sheet.write(out)
        notes.append(f"Wrote {count(len(questions), 'question')} to {out}.")
    else:
        notes.append("No sheet was written.")
    _say(notes)


@_command
@with_study_flags
def answer(
    flags: Settings,
    sheet: Annotated[Path, Argument(help="A sheet from `dmal suggest`, filled in.")],
    expert: Expert = None,
) -> None:
    """Check a filled question sheet, and add its answers to the answers file."""
    typer.echo(_study_that_saves(flags).add_sheet(sheet, expert=expert))


@_command
@with_study_flags
def ask(
    flags: Settings,
    expert: Expert = None,
    targets: Targets = None,
    n: Annotated[int, Option("-n", "--questions", min=1, help="How many questions.")] = 20,
    kind: KindFlag = "outcome",
    port: Annotated[int, Option(min=1, max=65535, help="Or the next free one.")] = 8866,
    browser: Annotated[bool, Option(help="Open the address in a browser.")] = True,
) -> None:
    """Open the expert's form alone in a browser, on this computer."""
    from dmal_utils.study.page import code_for_form
    from dmal_utils.study.views.server import serve

    study = _study_that_saves(flags)
    # Whatever is wrong shows here, to the analyst, before the expert sits down.
    _say([*_unsaid(study.notes), *study.suggest(targets, 1, kind, expert=expert).attrs["notes"]])
    goal = n + int((study.answers["expert"] == study.log.spelling(expert)).sum())
    code = code_for_form(completed(flags), targets=targets, kind=kind, expert=expert, goal=goal)
    serve(code, port=port, browser=browser, say=typer.echo)


@_command
@with_study_flags
def experts(flags: Settings) -> None:
    """Print what the answers show of each expert as CSV."""
    from dmal_utils.study.writing import experts_csv

    _need_answers_file(flags)
    table = _study_that_saves(flags).experts
    typer.echo(experts_csv(table), nl=False)
    _say(table.attrs["notes"])


def _study(flags: Settings) -> "Study":
    from dmal_utils.study.study import Study

    return Study(**completed(flags))


def _study_that_saves(flags: Settings) -> "Study":
    study = _study(flags)
    if study.log.file is None:
        raise InputError("To keep answers, give --id and --answers, or set id in the study file.")
    return study


def _need_answers_file(flags: Settings) -> None:
    """A slip in --answers must not pass for a study without answers."""
    if (answers := flags.get("answers")) and not answers.exists():
        raise InputError(f"There is no answers file {answers}. `dmal answer` starts one.")


def _no_answers_yet(study: "Study") -> list[str]:
    file = study.log.file
    return [f"There is no answers file {file.path} yet."] if file and not file.path.exists() else []


def _table(settings: Settings) -> "Table":
    """The columns named so far pick the sheet and the header, as they will for the study."""
    from dmal_utils.study.reading.files import read_table

    named = [*_among(settings, "treatment", "outcome").values(), *settings.get("covariates", ())]
    options = _among(settings, "decimal", "encoding")
    return read_table(settings["records"], "the records", list(filter(None, named)), **options)


def _among(settings: Settings, *options: str) -> Settings:
    return {name: settings[name] for name in options if name in settings}


def _unsaid(notes: Iterable[str]) -> list[str]:
    """Warnings were printed as they arose."""
    return [note for note in notes if not note.startswith("Warning:")]


def _say(notes: Iterable[str]) -> None:
    typer.echo("\n".join(notes), err=True)
