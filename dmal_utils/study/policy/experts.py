"""What was learnt about each expert, and where they disagree."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dmal_utils.model.assessment import Assessment, assess
from dmal_utils.questions import ACTIONS
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs, ends_of, source
from dmal_utils.study.errors import count, listing
from dmal_utils.study.reading.labels import text

COLUMNS = (
    *("answers", "dont_know", "trusted", "typical_error"),
    *("lean", "lean_low", "lean_high", "lean_action", "suspected_slips", "disagreements"),
)
_INTERVAL = (0.05, 0.95)
_SURE = 0.9  # the posterior chance from which a trait is put in words
_APART = 0.5  # standard deviations of the outcome, or probits, between answers that disagree
_LEAST_CHANCE = 0.01  # so that 0% and 2% do not count as far apart
_MOST_NAMED = 5


def experts(beliefs: Beliefs, answers: list[Answer]) -> pd.DataFrame:
    """One row an expert, with the same in sentences in `attrs["notes"]`."""
    names = sorted({answer.expert for answer in answers}, key=source)
    disputes = _disputes(beliefs, answers) if names else {}
    slips = beliefs.slips(answers) if names else []
    labels, rows, notes = beliefs.cohort.actions.labels, [], []
    for name in names:
        own = [answer for answer in answers if answer.expert == name]
        given = sum(answer.value is not None for answer in own)
        trusted = source(name) in beliefs.trusted
        found = assess(beliefs.given(answers), source(name)) if given else None
        disputed = [each for pair in disputes if name in pair for each in disputes[pair][0]]
        rows.append(
            (
                *(given, len(own) - given, trusted),
                *(_numbers(beliefs, found) if found else [np.nan] * 4),
                labels[_most_misjudged(found)] if found else None,
                _units(beliefs, [answer for answer in slips if answer.expert == name]),
                _units(beliefs, disputed),
            )
        )
        about = _in_words(beliefs, found, trusted) if found else "Nothing is known yet."
        notes.append(f"{_called(name)} gave {count(given, 'answer')}. {about}")
    notes += slip_notes(beliefs, slips)
    for (first, second), (differing, shared) in disputes.items():
        where = f": {_listed(beliefs, differing)}" if differing else ""
        notes.append(
            f"{_called(first)} and {second} disagree on {len(differing)} of the "
            f"{count(shared, 'question')} that both answered{where}."
        )
    table = pd.DataFrame(rows, pd.Index(names, name="expert", dtype=object), list(COLUMNS))
    if len(labels) == len(ACTIONS):
        table = table.drop(columns="lean_action")
    table.attrs["notes"] = [*notes, _MEANING] if names else ["No expert has answered yet."]
    return table


def slip_notes(beliefs: Beliefs, slips: list[Answer]) -> list[str]:
    by_expert = defaultdict(list)
    for answer in slips:
        by_expert[answer.expert].append(answer)
    return [
        f"{_called(name)} gave {count(len(own), 'suspected slip')}, which "
        f"{'counts' if len(own) == 1 else 'count'} for little: {_listed(beliefs, own)}. "
        "To correct an answer, give it again."
        for name, own in by_expert.items()
    ]


_MEANING = (
    "typical_error is how far an answer is from the true expected outcome. lean is how far the "
    "expert overstates the effect (of several, the one most misjudged), with a 90% interval. Both "
    "are in the units of the effect, are judged against the records, and are allowed for in every "
    "decision."
)


def _most_misjudged(found: Assessment) -> int:
    """The action whose effect over the control the expert is furthest off on."""
    return 1 + int(np.abs(found.lean.mean(axis=0)).argmax())


def _numbers(beliefs: Beliefs, found: Assessment) -> list[float]:
    lean = beliefs.utility.sign * found.lean[:, _most_misjudged(found) - 1]
    return [float(np.median(found.error)), float(lean.mean()), *np.quantile(lean, _INTERVAL)]


def _in_words(beliefs: Beliefs, found: Assessment, trusted: bool) -> str:
    said = [f"They are typically off by about {np.median(found.error):.2g}."]
    if trusted:
        return " ".join([*said, "This source is trusted, so it is taken to have no lean."])
    leans = [
        _lean_in_words(beliefs, action, lean) for action, lean in enumerate(found.lean.T, start=1)
    ]
    said += [each for each in leans if each] or ["They show no clear lean towards any action."]
    if np.mean(found.signal <= 0) >= _SURE:
        said.append("They do not follow how the effect varies in the records.")
    return " ".join(said)


def _lean_in_words(beliefs: Beliefs, action: int, lean: np.ndarray) -> str:
    low, high = np.quantile(lean, _INTERVAL)
    if low <= 0 <= high:
        return ""
    actions = beliefs.cohort.actions
    favoured, other = (text(actions.labels[code]) for code in (action, 0)[:: 1 if low > 0 else -1])
    return (
        f"They favour {actions.name} = {favoured} over {other} by about {abs(lean.mean()):.2g} "
        "too much."
    )


def _disputes(
    beliefs: Beliefs, answers: list[Answer]
) -> dict[tuple[str, str], tuple[list[Answer], int]]:
    """For each pair of experts: where they differ, and how many questions both answered."""
    by_question, pairs = defaultdict(list), defaultdict(list)
    for answer in sorted(answers, key=lambda answer: source(answer.expert)):
        if answer.value is not None:
            by_question[answer.asked].append(answer)
    for same_question in by_question.values():
        for first, second in combinations(same_question, 2):
            pairs[first.expert, second.expert].append((first, _differ(beliefs, first, second)))
    return {
        pair: ([answer for answer, differs in both if differs], len(both))
        for pair, both in pairs.items()
    }


def _differ(beliefs: Beliefs, first: Answer, second: Answer) -> bool:
    if first.kind == "comparison":
        return first.action != second.action
    (low, high), (other_low, other_high) = _span(beliefs, first), _span(beliefs, second)
    gap = max(low - other_high, other_low - high)
    return gap > (0 if first.is_label or second.is_label else _APART)


def _span(beliefs: Beliefs, answer: Answer) -> np.ndarray:
    """The values that an answer allows, on the model's scale. A label allows its half of them."""
    ends = np.array(ends_of(answer))
    if answer.is_label:
        ends = np.sort([ends[0], 0.5 + (ends[0] - 0.5) / 1000])
    if beliefs.cohort.outcome.pair:
        return ndtri(ends.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    return ends / beliefs.cohort.records.outcome.std()


def _units(beliefs: Beliefs, answers: list[Answer]) -> list[object]:
    return beliefs.cohort.units[sorted({answer.row for answer in answers})].tolist()


def _listed(beliefs: Beliefs, answers: list[Answer]) -> str:
    units = [beliefs.cohort.unit_texts[row] for row in sorted({each.row for each in answers})]
    return f"{'unit' if len(units) == 1 else 'units'} {listing(units, _MOST_NAMED)}"


def _called(name: str) -> str:
    return name or "The unnamed expert"
