"""The commands that come before a study: looking at a table, and starting its study file."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from dmal_utils.study.commands.terminal import say
from dmal_utils.study.errors import InputError
from dmal_utils.study.flags import with_study_file
from dmal_utils.study.settings import Settings, is_study_file, write_template

if TYPE_CHECKING:
    from dmal_utils.study.reading.table import Table


def columns(flags: Settings) -> None:
    """List a table's columns, with their types and missing counts."""
    from dmal_utils.study.views.overview import overview

    settings = with_study_file(flags)
    typer.echo(overview(_table(settings), **_among(settings, "missing", "categorical", "genuine")))


def init(
    flags: Settings,
    out: Annotated[Path, Option(help="The new study file.")] = Path("study.toml"),
) -> None:
    """Start a study file for a table of records, to be filled in."""
    if is_study_file(flags["records"]):
        raise InputError("`dmal init` takes the table of records. Name the new file with --out.")
    write_template(out, flags, [header for header in _table(flags).headers if header])
    say([f"Wrote {out}. Fill it in, then run: dmal decide {shlex.quote(str(out))}"])


def _table(settings: Settings) -> "Table":
    """The columns named so far pick the sheet and the header, as they will for the study."""
    from dmal_utils.study.reading.files import read_table

    named = [*_among(settings, "treatment", "outcome").values(), *settings.get("covariates", ())]
    options = _among(settings, "decimal", "encoding")
    return read_table(settings["records"], "the records", list(filter(None, named)), **options)


def _among(settings: Settings, *options: str) -> Settings:
    return {name: settings[name] for name in options if name in settings}
