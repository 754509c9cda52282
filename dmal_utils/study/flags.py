"""The flags that describe a study, which every command about a study takes."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dmal_utils.study.errors import InputError

Settings = dict[str, Any]  # the arguments of `Study`


def from_flags(
    records: Annotated[Path, Argument(help="Your records: CSV, TSV, xlsx or Parquet.")],
    treatment: Annotated[str, Option(help="The column with the action taken. It has two values.")],
    outcome: Annotated[str, Option(help="The column with what happened.")],
    better: Annotated[str, Option(help="higher, lower, or a two-valued outcome's good label.")],
    covariates: Annotated[list[str], Option(help="Columns measured before the treatment: a,b,c.")],
    id: Annotated[str | None, Option(help="The column that names each unit.")] = None,
    control: Annotated[str | None, Option(help="The control, unless it is 0, False or No.")] = None,
    categorical: Annotated[
        list[str] | None, Option(help="Covariates whose numbers are codes: a,b.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(help="Stand-ins for a missing value: age=0,99. Repeat per column.")
    ] = None,
    answers: Annotated[Path | None, Option(help="The file that keeps the answers.")] = None,
    seed: Annotated[int, Option(help="The seed of the model's random draws.")] = 0,
    effort: Annotated[int, Option(help="Sample this many times longer.")] = 1,
) -> Settings:
    flags = locals()
    lists = {"covariates": names(covariates), "categorical": names(categorical)}
    return flags | lists | {"missing": _stand_ins(missing)}


def with_study_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter by those of `from_flags`, and pass it their result."""
    shared = inspect.signature(from_flags).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        command(from_flags(**{name: given.pop(name) for name in shared}), **given)

    # Typer reads the signature. By keyword, a required parameter may follow an optional one.
    source, *options = shared.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (source, *own, *options)]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def names(flags: Iterable[str] | None) -> list[str]:
    """The names in a flag that may be repeated, and may hold several."""
    from dmal_utils.study.reading.labels import split_names

    return [name for flag in flags or () for name in split_names(flag)]


def _stand_ins(flags: Iterable[str] | None) -> dict[str, list[str]]:
    stand_ins: dict[str, list[str]] = {}
    for flag in flags or ():
        column, equals, values = flag.partition("=")
        if not equals or "=" in values:
            raise InputError(f"Give --missing once per column, as in age=0,99, not {flag!r}.")
        stand_ins.setdefault(column, []).extend(names([values]))
    return stand_ins
