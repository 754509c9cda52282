"""The commands that put questions to experts, and take their answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dmal_utils.study.commands.terminal import (
    Out,
    Targets,
    hand_over,
    no_answers_yet,
    open_answered,
    open_study,
    say,
    unsaid,
)
from dmal_utils.study.errors import InputError, count
from dmal_utils.study.flags import completed, names
from dmal_utils.study.settings import Settings

if TYPE_CHECKING:
    from dmal_utils.study.study import Study

Expert = Annotated[str | None, Option(help="The expert's name.")]
KindFlag = Annotated[str, Option(help="outcome or comparison.")]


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
    out: Out = None,
) -> None:
    """Write a sheet of the questions that would lower the doubt most."""
    from dmal_utils.study.answers.sheet import Sheet

    study = open_study(flags, out)
    if study.cohort.id is None:
        raise InputError("A question sheet needs --id, to tie each answer to its record.")
    options: Settings = {"criterion": criterion, "costs": costs, "tolerance": tolerance}
    questions = study.suggest(targets, n, kind, expert=expert, exclude=names(exclude), **options)
    notes = [*unsaid(study, study.notes), *questions.attrs["notes"], *no_answers_yet(study)]
    sheet = Sheet(study.log, questions, kind, expert)
    if out is None:
        typer.echo(sheet.csv(), nl=False)
    elif len(questions):
        sheet.write(out)
        notes.append(f"Wrote {count(len(questions), 'question')} to {out}.")
    else:
        notes.append("No sheet was written.")
    say(notes)


def answer(
    flags: Settings,
    sheet: Annotated[Path, Argument(help="A sheet from `dmal suggest`, filled in.")],
    expert: Expert = None,
) -> None:
    """Check a filled question sheet, and add its answers to the answers file."""
    typer.echo(_keeping_answers(open_study(flags)).add_sheet(sheet, expert=expert))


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

    study = _keeping_answers(open_study(flags))
    # Whatever is wrong shows here, to the analyst, before the expert sits down.
    say(
        [
            *unsaid(study, study.notes),
            *study.suggest(targets, 1, kind, expert=expert).attrs["notes"],
        ]
    )
    goal = n + int((study.answers["expert"] == study.log.spelling(expert)).sum())
    code = code_for_form(completed(flags), targets=targets, kind=kind, expert=expert, goal=goal)
    serve(code, port=port, browser=browser, say=typer.echo)


def experts(flags: Settings, out: Out = None) -> None:
    """What the answers show of each expert."""
    study = _keeping_answers(open_answered(flags, out))
    hand_over(study, study.experts, out)


def _keeping_answers(study: "Study") -> "Study":
    if study.log.file is None:
        raise InputError("To keep answers, give --id and --answers, or set id in the study file.")
    return study
