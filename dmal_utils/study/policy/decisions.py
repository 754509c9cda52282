"""The tables of decisions: now, and as the answers came in."""

from numbers import Real

import numpy as np
import pandas as pd

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import InputError, count
from dmal_utils.study.policy.experts import slip_notes
from dmal_utils.study.reading.cohort import Targets

STATUSES = ("clear", "expert", "doubtful", "unsupported")
_HISTORY_STEPS = 11


def decisions(
    beliefs: Beliefs, answers: list[Answer], targets: Targets, *, tolerance: float
) -> pd.DataFrame:
    """One row a target, with notes in `attrs["notes"]`, of which the first is a tally."""
    check_tolerance(tolerance)
    cohort = beliefs.cohort
    labels = pd.Index(cohort.actions.labels)
    posterior = beliefs.given(answers)
    ranking = beliefs.ranking(posterior, targets)
    settled = beliefs.settled(answers, targets, tolerance)
    status = np.select(
        [settled, beliefs.unsupported(targets, posterior), ranking.within(tolerance)],
        ["expert", "unsupported", "clear"],
        "doubtful",
    )
    treatment = np.arange(len(ranking)), ranking.best_treatment
    columns = {
        "action": labels[ranking.action],
        "effect": beliefs.utility.sign * ranking.effect[treatment],
        "effect_sd": ranking.effect_sd[treatment],
        "type_s": ranking.type_s,
        "type_s_error": ranking.type_s_error,
        "regret": ranking.regret,
        "status": status,
    }
    tally = ", ".join(
        f"{(status == name).sum():,} {'resting on the expert' if name == 'expert' else name}"
        for name in STATUSES
        if name != "expert" or settled.any()
    )
    notes = [f"{count(len(status), 'decision')}: {tally}."]
    if answers:
        before = beliefs.ranking(beliefs.from_records, targets)
        columns |= {"records_action": labels[before.action], "records_type_s": before.type_s}
        changed = count((before.action != ranking.action).sum(), "decision")
        notes.append(f"{count(len(answers), 'answer')} from the expert changed {changed}.")
        notes += slip_notes(beliefs, beliefs.slips(answers))
    notes += [_meaning(tolerance), *posterior.notes, *targets.notes]
    table = pd.DataFrame(columns, index=targets.index)
    table.attrs["notes"] = notes
    return table


def history(beliefs: Beliefs, answers: list[Answer], targets: Targets) -> pd.DataFrame:
    steps = np.unique(np.linspace(0, len(answers), _HISTORY_STEPS).round().astype(int))
    errors = [beliefs.ranking(each, targets).type_s for each in beliefs.along(answers, steps)]
    return pd.DataFrame(
        {"mean_type_s": np.mean(errors, axis=1), "worst_type_s": np.max(errors, axis=1)},
        index=pd.Index(steps, name="answers"),
    )


def check_tolerance(tolerance: object) -> None:
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < 0.5:
        raise InputError(f"`tolerance` must lie between 0 and 0.5, not {tolerance!r}.")


def _meaning(tolerance: float) -> str:
    return (
        "type_s is the chance that another action is better on average for such a unit, and "
        "regret is the outcome that is lost on average by that. A decision is clear if type_s "
        f"stays within {tolerance:g} when its sampling error, type_s_error, is added, "
        "unless similar units hardly ever got one of the actions in contention: that is "
        "unsupported, or expert where the answers have settled it."
    )
