"""The commands `columns`, `decide`, `suggest` and `answer`.

Tables go to standard output, and notes to standard error. Heavy imports wait for a command to run.
"""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dmal_utils.study.errors import InputError, InputWarning, count

if TYPE_CHECKING:
    from dmal_utils.study.study import Study

app = typer.Typer(no_args_is_help=True, add_completion=False)

Records = Annotated[Path, Argument(help="Your records: CSV, TSV, xlsx or Parquet.")]
Treatment = Annotated[str, Option(help="The column with the action taken. It has two values.")]
Outcome = Annotated[str, Option(help="The column with what happened.")]
Better = Annotated[str, Option(help="higher, lower, or the good label of a two-valued outcome.")]
Covariates = Annotated[list[str], Option(help="Columns measured before the treatment: a,b,c.")]
Id = Annotated[str | None, Option(help="The column that names each unit. Answers need it.")]
Control = Annotated[str | None, Option(help="The control, unless it is 0, False or No.")]
Categorical = Annotated[list[str] | None, Option(help="Covariates whose numbers are codes: a,b.")]
Missing = Annotated[
    list[str] | None, Option(help="Stand-ins for a missing value: age=0,99. Repeat per column.")
]
Answers = Annotated[Path | None, Option(help="The file that keeps the expert's answers.")]
Targets = Annotated[Path | None, Option(help="The units to decide for.", show_default="records")]
Seed = Annotated[int, Option(help="The seed of the model's random draws.")]
Effort = Annotated[int, Option(help="Sample this many times longer, for a steadier type_s.")]


@app.command()
def columns(records: Records) -> None:
    """List a table's columns, with their types and missing counts."""
    with _refusals():
        from dmal_utils.study.views.overview import overview

        typer.echo(overview(records))


@app.command()
def decide(
    context: typer.Context,
    records: Records,
    treatment: Treatment,
    outcome: Outcome,
    better: Better,
    covariates: Covariates,
    id: Id = None,
    control: Control = None,
    categorical: Categorical = None,
    missing: Missing = None,
    targets: Targets = None,
    answers: Answers = None,
    tolerance: Annotated[float, Option(help="The largest type_s that counts as clear.")] = 0.05,
    seed: Seed = 0,
    effort: Effort = 1,
) -> None:
    """Print each target's action, effect and doubt as CSV."""
    with _refusals():
        from dmal_utils.study.writing import decisions_csv

        if answers and not answers.exists():
            raise InputError(f"There is no answers file {answers}. `dmal answer` starts one.")
        decisions = _study(context.params).decide(targets, tolerance=tolerance)
        typer.echo(decisions_csv(decisions), nl=False)
        _say(_unsaid(decisions.attrs["notes"]))


@app.command()
def suggest(
    context: typer.Context,
    records: Records,
    treatment: Treatment,
    outcome: Outcome,
    better: Better,
    covariates: Covariates,
    id: Id = None,
    control: Control = None,
    categorical: Categorical = None,
    missing: Missing = None,
    targets: Targets = None,
    answers: Answers = None,
    n: Annotated[int, Option("-n", "--questions", help="How many questions.")] = 1,
    kind: Annotated[str, Option(help="outcome or comparison.")] = "outcome",
    exclude: Annotated[list[str] | None, Option(help="Units not to ask about: a,b.")] = None,
    costs: Annotated[str | None, Option(help="The column with each question's cost.")] = None,
    tolerance: Annotated[float | None, Option(help="Stop once every type_s is this low.")] = None,
    out: Annotated[
        Path | None, Option(help="A new .csv or .xlsx file.", show_default="print the sheet")
    ] = None,
    seed: Seed = 0,
    effort: Effort = 1,
) -> None:
    """Write a sheet of the questions that would lower the doubt most."""
    with _refusals():
        from dmal_utils.study import writing
        from dmal_utils.study.answers import sheet

        if id is None:
            raise InputError("A question sheet needs --id, to tie each answer to its record.")
        if out:
            writing.check_new(out)
        study = _study(context.params)
        questions = study.suggest(
            targets, n, kind, exclude=_names(exclude), costs=costs, tolerance=tolerance
        )
        notes = [*_unsaid(study.notes), *questions.attrs["notes"]]
        if answers and not answers.exists():
            notes.append(f"There is no answers file {answers} yet.")
        table = sheet.question_sheet(study.cohort, questions, kind)
        if out is None:
            typer.echo(writing.to_csv(table), nl=False)
        elif len(table):
            writing.write_new(table, out)
        if out:
            notes.append(
                f"Wrote {count(len(table), 'question')} to {out}."
                if len(table)
                else "No sheet was written."
            )
        _say(notes)


@app.command()
def answer(
    context: typer.Context,
    records: Records,
    sheet: Annotated[Path, Argument(help="A sheet from `dmal suggest`, filled in.")],
    treatment: Treatment,
    outcome: Outcome,
    better: Better,
    covariates: Covariates,
    id: Annotated[str, Option(help="The column that names each unit.")],
    answers: Annotated[Path, Option(help="The file that keeps the answers. It may be new.")],
    control: Control = None,
    categorical: Categorical = None,
    missing: Missing = None,
    seed: Seed = 0,
    effort: Effort = 1,
) -> None:
    """Check a filled question sheet, and add its answers to the answers file."""
    with _refusals():
        typer.echo(_study(context.params).add_sheet(sheet))


def _study(options: dict[str, Any]) -> "Study":
    from dmal_utils.study.study import Study

    stand_ins: dict[str, list[str]] = {}
    for entry in options["missing"] or ():
        column, equals, values = entry.partition("=")
        if not equals or "=" in values:
            raise InputError(f"Give --missing once per column, as in age=0,99, not {entry!r}.")
        stand_ins.setdefault(column, []).extend(_names([values]))
    plain = ("treatment", "outcome", "better", "id", "control", "answers", "seed", "effort")
    return Study(
        options["records"],
        covariates=_names(options["covariates"]),
        categorical=_names(options["categorical"]),
        missing=stand_ins,
        progress=sys.stderr.isatty(),
        **{name: options[name] for name in plain},
    )


def _names(flags: Iterable[str] | None) -> list[str]:
    from dmal_utils.study.reading.labels import split_names

    return [name for flag in flags or () for name in split_names(flag)]


def _unsaid(notes: Iterable[str]) -> list[str]:
    """Warnings were printed as they arose."""
    return [note for note in notes if not note.startswith("Warning:")]


def _say(notes: Iterable[str]) -> None:
    typer.echo("\n".join(notes), err=True)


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
