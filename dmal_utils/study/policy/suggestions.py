"""The table of questions to ask next, and the reason why it ends."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from dmal_utils.criteria import CRITERIA, Criterion
from dmal_utils.model.ranking import Ranking
from dmal_utils.questions import ACTIONS
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.beliefs import Beliefs, source
from dmal_utils.study.errors import MOST_QUESTIONS, InputError, count, listing, whole
from dmal_utils.study.policy.batches import Pick, picks
from dmal_utils.study.policy.candidates import Candidates, Costs
from dmal_utils.study.policy.decisions import check_tolerance
from dmal_utils.study.reading.cohort import Targets

LEAST_HELP = 0.001  # wrong decisions that the best `LOOK_AHEAD` questions are expected to prevent
LOOK_AHEAD = 10


def suggestions(
    beliefs: Beliefs,
    answers: list[Answer],
    targets: Targets,
    *,
    n: int,
    kind: str,
    expert: str,
    criterion: str | Criterion,
    exclude: Any,
    costs: Costs,
    tolerance: float | None,
) -> pd.DataFrame:
    """`unit`, `action` and `expected_type_s`, with notes in `attrs["notes"]`.

    A comparison among more than two actions also names the other one, in `versus`.
    """
    if kind not in KINDS:
        raise InputError(f"`kind` must be 'outcome' or 'comparison', not {kind!r}.")
    whole("n", n, 1, MOST_QUESTIONS)
    if tolerance is not None:
        check_tolerance(tolerance)
    cohort, score = beliefs.cohort, _named(criterion)
    own = [answer for answer in answers if source(answer.expert) == source(expert)]
    grid = Candidates(cohort, kind, own, exclude, costs)
    posterior = beliefs.given(answers)
    ranking = beliefs.ranking(posterior, targets)
    rng = np.random.default_rng([beliefs.seed, len(answers)])
    candidates, prices = grid.questions(ranking.doubt_between, rng)
    candidates = replace(candidates, expert=source(expert))
    stream = picks(posterior, candidates, ranking, criterion=score, costs=prices, rng=rng)
    taken, reason = _take(stream, n, ranking, tolerance)
    now = f"The mean type_s of {count(len(ranking), 'target')} is now {ranking.type_s.mean():.3f}."
    notes = [now, reason] if reason else [now]
    if unsupported := beliefs.unsupported(targets, posterior).sum():
        notes.append(
            f"Not safe unless answers settle them, as `decide` shows: "
            f"{count(unsupported, 'unsupported target')}."
        )
    chosen = candidates[np.array([pick.position for pick in taken], np.intp)]
    units = cohort.units[cohort.rows[chosen.unit]].to_flat_index()
    if units.dtype.kind in "iu" and (abs(units) > 2**53).any():
        units = units.astype(object)  # or taking a row would round the id to a float
    labels = pd.Index(cohort.actions.labels)
    table = pd.DataFrame({"unit": units, "action": labels[chosen.action]})
    if chosen.versus is not None and len(labels) > len(ACTIONS):
        table["versus"] = labels[chosen.versus]
    table["expected_type_s"] = np.array([pick.mean_type_s for pick in taken])
    table.attrs["notes"] = [*notes, *targets.notes]
    return table


def _named(criterion: str | Criterion) -> Criterion:
    if callable(criterion):
        return criterion
    names = [name for name in CRITERIA if name != "new_observation"]  # which asks nobody
    if criterion not in names:
        raise InputError(
            f"`criterion` is a function or one of {listing(names)}, not {criterion!r}."
        )
    return CRITERIA[criterion]


def _take(
    stream: Iterator[Pick], n: int, ranking: Ranking, tolerance: float | None
) -> tuple[list[Pick], str]:
    """Up to `n` questions, and the reason to stop, if there is one."""
    if tolerance is not None and ranking.within(tolerance).all():
        return [], f"No question is needed: every type_s is within {tolerance:g}."
    taken = []
    for pick in islice(stream, n):
        taken.append(pick)
        if tolerance is not None and pick.worst_type_s <= tolerance:
            return taken, f"These should bring every type_s within {tolerance:g}."
    if not taken:
        return [], "No question remains: all have been answered or excluded."
    # One answer may be unable to flip a decision that a few together could.
    ahead = chain(taken[-1:], islice(stream, max(0, LOOK_AHEAD - n)))
    now = ranking.type_s.mean()
    if any(len(ranking) * (now - pick.mean_type_s) >= LEAST_HELP for pick in ahead):
        return taken, "No other question remains." if len(taken) < n else ""
    reason = "No remaining question would help: none is likely to change a decision."
    return (taken if tolerance is None else []), reason
