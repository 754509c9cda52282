"""The flags that describe a study, which every command about a study takes."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dmal_utils.study.errors import InputError
from dmal_utils.study.settings import (
    OPTIONS,
    REQUIRED,
    Settings,
    check_filled_in,
    is_study_file,
    read_settings,
    with_cache,
)

_PANEL = "The study, if not in a study file"


def option(name: str, example: str = "") -> Any:
    return Option(help=f"{OPTIONS[name].meaning} {example}".strip(), rich_help_panel=_PANEL)


def from_flags(
    records: Annotated[Path, Argument(help="A study file (.toml), or the table of records.")],
    treatment: Annotated[str | None, option("treatment")] = None,
    outcome: Annotated[str | None, option("outcome")] = None,
    better: Annotated[str | None, option("better")] = None,
    covariates: Annotated[list[str] | None, option("covariates", "As a,b,c.")] = None,
    id: Annotated[str | None, option("id")] = None,
    control: Annotated[str | None, option("control")] = None,
    categorical: Annotated[list[str] | None, option("categorical")] = None,
    cluster: Annotated[str | None, option("cluster")] = None,
    action_cost: Annotated[
        list[str] | None, option("action_cost", "As drug=0.5, once an action.")
    ] = None,
    margin: Annotated[float | None, option("margin")] = None,
    missing: Annotated[list[str] | None, option("missing", "As age=0,99, once a column.")] = None,
    genuine: Annotated[list[str] | None, option("genuine")] = None,
    decimal: Annotated[str | None, option("decimal")] = None,
    encoding: Annotated[str | None, option("encoding")] = None,
    answers: Annotated[Path | None, option("answers")] = None,
    trusted: Annotated[list[str] | None, option("trusted")] = None,
    corrected: Annotated[list[str] | None, option("corrected")] = None,
    shown: Annotated[list[str] | None, option("shown")] = None,
    seed: Annotated[int | None, option("seed")] = None,
    effort: Annotated[int | None, option("effort")] = None,
    cache: Annotated[
        Path | None,
        Option(help="The fit's folder.", show_default="beside the records", rich_help_panel=_PANEL),
    ] = None,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Fit afresh, and keep nothing.", rich_help_panel=_PANEL)
    ] = False,
) -> Settings:
    """The flags that were given."""
    flags = {name: value for name, value in locals().items() if value not in (None, [])}
    lists: Settings = {
        name: names(value) for name, value in flags.items() if isinstance(value, list)
    }
    if missing:
        lists["missing"] = _stand_ins(missing)
    if action_cost:
        lists["action_cost"] = _costs(action_cost)
    if flags.pop("no_cache"):
        flags["cache"] = False
    if trusted and "" in trusted:
        lists["trusted"].append("")
    return flags | lists


def with_study_file(flags: Settings) -> Settings:
    """The options of the study file, if the flags name one, with the other flags in their place."""
    if not is_study_file(flags["records"]):
        return flags
    changes = {name: value for name, value in flags.items() if name != "records"}
    return read_settings(flags["records"], changes)


def completed(flags: Settings) -> Settings:
    """The same, once nothing is lacking."""
    settings = with_study_file(flags)
    if is_study_file(flags["records"]):
        check_filled_in(settings, flags["records"])
    elif lacking := [f"--{name}" for name in REQUIRED if name not in flags]:
        raise InputError(f"Give {', '.join(lacking)}, or a study file from `dmal init`.")
    return with_cache(settings)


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


def _costs(flags: Iterable[str]) -> dict[str, float | str]:
    costs: dict[str, float | str] = {}
    for flag in flags:
        action, _, cost = flag.rpartition("=")
        if not action or not cost or action in costs:
            raise InputError(
                f"Give --action-cost once per action, as in drug=0.5 or drug=price, not {flag!r}."
            )
        try:
            costs[action] = float(cost)
        except ValueError:
            costs[action] = cost
    return costs


def _stand_ins(flags: Iterable[str] | None) -> dict[str, list[str]]:
    stand_ins: dict[str, list[str]] = {}
    for flag in flags or ():
        column, equals, values = flag.partition("=")
        if not equals or "=" in values:
            raise InputError(f"Give --missing once per column, as in age=0,99, not {flag!r}.")
        stand_ins.setdefault(column, []).extend(names([values]))
    return stand_ins
