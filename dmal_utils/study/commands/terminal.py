"""What the commands share: opening the study, and speaking to the terminal."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from dmal_utils.study.errors import WARNING, InputError, InputWarning, count
from dmal_utils.study.flags import completed
from dmal_utils.study.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from dmal_utils.study.study import Study

Targets = Annotated[Path | None, Option(help="The units to decide for.", show_default="records")]
Out = Annotated[Path | None, Option(help="A new .csv or .xlsx file.", show_default="print it")]

_OBJECTS_BETWEEN_SWEEPS = 200_000


@contextmanager
def in_terminal() -> Iterator[None]:
    """Output is UTF-8 whatever the platform's habit, and a refusal is one message."""
    # Imports make many objects and little garbage. Sweeping them took a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_SWEEPS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: say([f"{WARNING}{message}"])
        try:
            yield
        except InputError as error:
            say([f"Error: {error}"])
            raise typer.Exit(2) from None


def open_study(flags: Settings, out: Path | None = None) -> "Study":
    """An `out` that cannot be written is refused now, and not after the fit."""
    from dmal_utils.study.study import Study
    from dmal_utils.study.writing import check_new

    settings = completed(flags)
    if out:
        check_new(out)
        if "answers" in settings and out.resolve() == settings["answers"].expanduser().resolve():
            raise InputError(f"{out} is where the answers will be kept. Choose another name.")
    return Study(**settings)


def open_answered(flags: Settings, out: Path | None = None) -> "Study":
    """The same, where a slip in --answers must not pass for a study without answers."""
    if (answers := flags.get("answers")) and not answers.exists():
        raise InputError(f"There is no answers file {answers}. `dmal answer` starts one.")
    return open_study(flags, out)


def hand_over(study: "Study", table: "pd.DataFrame", out: Path | None) -> None:
    """Print the table or save it, and say its notes."""
    from dmal_utils.study.export import as_csv, save

    notes = table.attrs.get("notes", [])
    if out:
        save(table, out, notes)
    else:
        typer.echo(as_csv(table), nl=False)
    say([*unsaid(study, notes), *no_answers_yet(study), *wrote(table, out)])


def wrote(table: "pd.DataFrame", out: Path | None) -> list[str]:
    return [f"Wrote {count(len(table), 'row')} to {out}."] if out else []


def no_answers_yet(study: "Study") -> list[str]:
    file = study.log.file
    return [f"There is no answers file {file.path} yet."] if file and not file.path.exists() else []


def unsaid(study: "Study", notes: Iterable[str]) -> list[str]:
    """The study's own warnings were printed as they arose."""
    said = {note for note in study.notes if note.startswith(WARNING)}
    return [note for note in notes if note not in said]


def say(notes: Iterable[str]) -> None:
    if lines := "\n".join(notes):
        typer.echo(lines, err=True)
