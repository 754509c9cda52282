"""How a study puts its questions and explains its results, in her own names."""

from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.labels import text

ASSUMPTION = (
    "This assumes no unmeasured confounding: all that swayed both the treatment and the outcome "
    "is among the covariates. No data can check that."
)


def action(cohort: Cohort, code: int) -> str:
    return f"{cohort.actions.name} = {text(cohort.actions.labels[code])}"


def effect(cohort: Cohort) -> str:
    return (
        f"effect is treated minus control: {cohort.outcome.quantity} with {action(cohort, 1)}, "
        f"minus that with {action(cohort, 0)}. {cohort.outcome.direction.title()} is better."
    )


def question(cohort: Cohort, kind: str, code: int) -> str:
    actions, outcome = cohort.actions, cohort.outcome
    if kind == "comparison":
        labels = " or ".join(map(text, actions.labels))
        return f"Which {actions.name} would be better here: {labels}?"
    ask = f"What would {outcome.name} have been with {action(cohort, code)}?"
    if outcome.pair is None:
        return ask
    no, yes = map(text, outcome.pair.labels)
    return f"{ask} Answer {no} or {yes}, or the chance of {yes}, such as 0.3 or 30%."
