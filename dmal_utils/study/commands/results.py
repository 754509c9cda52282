"""The commands that give a study's results."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from dmal_utils.study.commands.terminal import (
    Out,
    Targets,
    hand_over,
    no_answers_yet,
    open_answered,
    say,
    unsaid,
    wrote,
)
from dmal_utils.study.errors import InputError
from dmal_utils.study.flags import names
from dmal_utils.study.settings import Settings

By = Annotated[list[str] | None, Option(help="The columns to form subgroups by: a,b.")]
Depth = Annotated[int, Option(help="The most questions that the rule asks about a unit.")]
Tolerance = Annotated[float, Option(help="The largest type_s that counts as clear.")]


def decide(
    flags: Settings, targets: Targets = None, tolerance: Tolerance = 0.05, out: Out = None
) -> None:
    """Each target's best action, with its effect and doubt."""
    from dmal_utils.study.export import by_unit

    study = open_answered(flags, out)
    hand_over(study, by_unit(study.decide(targets, tolerance=tolerance)), out)


def effects(flags: Settings, targets: Targets = None, out: Out = None) -> None:
    """Each target's outcome under every action, and each action's chance of being best."""
    from dmal_utils.study.export import by_unit

    study = open_answered(flags, out)
    hand_over(study, by_unit(study.effects(targets)), out)


def summary(flags: Settings, targets: Targets = None, by: By = None, out: Out = None) -> None:
    """Average effects, with a second opinion and their sensitivity to hidden confounding."""
    study = open_answered(flags, out)
    hand_over(study, study.summary(targets, names(by)), out)


def drivers(flags: Settings, targets: Targets = None, out: Out = None) -> None:
    """The covariates with which the effect varies."""
    study = open_answered(flags, out)
    hand_over(study, study.drivers(targets), out)


def rule(
    flags: Settings,
    depth: Depth = 2,
    targets: Targets = None,
    out: Annotated[
        Path | None, Option(help="A new .csv or .xlsx file for the rule's action for each target.")
    ] = None,
) -> None:
    """A rule in words, and what it gains."""
    from dmal_utils.study.export import by_unit, save

    if targets and not out:
        raise InputError("The rule comes from the records. To apply it to --targets, give --out.")
    study = open_answered(flags, out)
    found = study.rule(depth)
    assigned = by_unit(found.assign(targets).to_frame())
    typer.echo(repr(found))
    if out:
        save(assigned, out, [*found.lines, *found.notes, *study.notes])
    say([*unsaid(study, study.notes), *no_answers_yet(study), *wrote(assigned, out)])


def allocate(
    flags: Settings,
    targets: Targets = None,
    share: Annotated[
        float | None, Option(help="The share of the targets that can be treated, such as 0.2.")
    ] = None,
    budget: Annotated[float | None, Option(help="The most that all actions may cost.")] = None,
    out: Out = None,
) -> None:
    """Who gets which action, when there is not enough for all."""
    from dmal_utils.study.export import by_unit

    limits = {"share": share, "cost": budget}
    given = {kind: amount for kind, amount in limits.items() if amount is not None}
    if len(given) != 1:
        raise InputError("Give either --share, of the targets, or --budget, a total of the costs.")
    study = open_answered(flags, out)
    hand_over(study, by_unit(study.allocate(targets, budget=given)), out)


def report(
    flags: Settings,
    out: Annotated[Path, Option(help="The page.")] = Path("report.html"),
    targets: Targets = None,
    by: By = None,
    depth: Depth = 2,
    tolerance: Tolerance = 0.05,
    units: Annotated[bool, Option("--units", help="List each target's decision too.")] = False,
) -> None:
    """One page with the findings, for a reader who is no statistician."""
    study = open_answered(flags)
    study.report(out, targets, by=names(by) or None, depth=depth, tolerance=tolerance, units=units)
    say([*unsaid(study, study.notes), *no_answers_yet(study), f"Wrote {out}."])
