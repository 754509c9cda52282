"""The treatment's actions. Beyond two, each must be shown not to be a slip, a code or a dose."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from dmal_utils.questions import MOST_ACTIONS, Indices
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.codes import codes_among_labels
from dmal_utils.study.reading.labels import code_for, text
from dmal_utils.study.reading.levels import Levels, numbers
from dmal_utils.study.reading.spellings import looks_misspelt
from dmal_utils.study.reading.strays import are_few, stray_error
from dmal_utils.study.reading.table import NOT_AVAILABLE, Column

_UNKNOWN = (*NOT_AVAILABLE, "unknown", "missing", "not recorded", "?")
_MUCH_RARER = 5  # times
_SHARED = 3  # records with the typical value; with fewer, it is an amount and no choice


def read_actions(column: Column, control: object, *, genuine: bool) -> tuple[Levels, Indices]:
    """The actions with the control first, and each row's action."""
    need = f"The treatment needs 2 to {MOST_ACTIONS} actions (put doses into bands)"
    actions, codes = Levels.read(column, MOST_ACTIONS, need)
    if len(actions) > 2 and not genuine:
        for code, verdict in _suspects(actions, np.bincount(codes[codes >= 0]), column):
            raise stray_error(column, codes == code, verdict, [actions.labels[code]])
    if control is not None:
        return actions.starting_with(actions.index(code_for(control, column.value_labels)), codes)
    if actions.stored[0] != "0" or np.isnan(numbers(actions.stored)).any():
        raise InputError(
            f"Say with `control` which value of {column.name!r} is the control: "
            f"{listing(actions.labels, MOST_ACTIONS)}."
        )
    return actions, codes


def _suspects(actions: Levels, counts: Indices, column: Column) -> Iterator[tuple[int, str]]:
    """Each level that may be no action, with the reason. The most telling reasons come first."""
    names, values = [text(label) for label in actions.labels], numbers(actions.stored)
    rarest_first = np.argsort(counts, kind="stable").tolist()
    coded = codes_among_labels(values, counts)
    for code in rarest_first:
        words = column.value_labels.get(names[code], actions.keys[code])
        if words.casefold() in _UNKNOWN or values[code] in coded:
            yield code, "looks like a code for a missing value, not like an action"
    for rarer, commoner in combinations(rarest_first, 2):
        much_rarer = _MUCH_RARER * counts[rarer] <= counts[commoner]
        if looks_misspelt(names[rarer], names[commoner], much_rarer=much_rarer):
            yield rarer, f"looks like another spelling of {names[commoner]!r}"
    if set(values[~np.isnan(values)]) == {0, 1}:
        yield int(np.isnan(values).argmax()), "stands among values that mean no and yes"
    tally = ", ".join(f"{names[code]!r} ({counts[code]:,})" for code in rarest_first[::-1])
    if np.median(counts) < _SHARED or are_few(counts.min(), beside=counts[rarest_first[-2]]):
        yield rarest_first[0], f"is too rare to be taken for an action, among {tally}"
