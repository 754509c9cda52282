"""A rule in words, and what it gains on records that had no part in choosing it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Indices
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import count, whole
from dmal_utils.study.policy.averages import MOSTLY, Interval, mean_effects, status
from dmal_utils.study.policy.choosing import Leaf, choose
from dmal_utils.study.policy.doubly_robust import scores_of, weighted_means
from dmal_utils.study.policy.halves import halves_of
from dmal_utils.study.reading.files import Source
from dmal_utils.study.reading.table import Mask, Table
from dmal_utils.study.wording import ASSUMPTION, Wording

_DEEPEST = 4


@dataclass(frozen=True, repr=False, eq=False)
class Rule:
    """`leaves` says who gets what, and `gains` what that is worth. `lines` put it in words.

    `held_out` are the units that had no part in choosing it.
    """

    leaves: pd.DataFrame
    gains: pd.DataFrame
    lines: list[str]
    notes: list[str]
    held_out: pd.Index
    _wording: Wording
    _leaves: list[Leaf]

    def assign(self, targets: Source | None = None) -> pd.Series:
        """The rule's action for each target."""
        cohort = self._wording.cohort
        units = cohort.targets(targets)
        actions = pd.Index(cohort.actions.labels)[_actions(self._leaves, units.table)]
        return pd.Series(actions, index=units.index, name="action")

    def __repr__(self) -> str:
        return "\n".join([*self.lines, "", *self.notes])


def rule(beliefs: Beliefs, wording: Wording, answers: list[Answer], *, depth: int = 2) -> Rule:
    """The best rule that asks at most `depth` questions about a unit."""
    check_depth(depth)
    halves = halves_of(beliefs, answers)
    leaves = choose(halves.chooser, wording, answers, int(depth))
    table = _described(beliefs, answers, leaves)
    judge = _Judge(beliefs, halves.judges, _actions(leaves, beliefs.cohort.table))
    single, over_single = judge.over_best_single_action()
    gains = {
        f"{wording.action(single)} for everyone": over_single,
        "current practice": judge.over_current_practice(),
    }
    lines = [
        f"{'For' if len(leaves) == 1 else 'If'} {row.who}: {wording.action(leaf.action)} "
        f"({count(row.n, 'unit')}, {row.status})"
        for leaf, row in zip(leaves, table.itertuples(), strict=True)
    ]
    notes = [
        _verdict(wording, gains, is_single=len(leaves) == 1),
        f"The model chose the rule on {count(len(halves.chooser.cohort.records), 'record')}"
        + f" and {count(len(answers), 'answer')}" * bool(answers)
        + f". Its gains are doubly robust estimates from the other {judge.size:,}: per unit, in "
        f"{wording.quantity}{', net of cost' * beliefs.utility.has_costs}, with + for better.",
    ]
    if judge.unsupported:
        notes.append(
            f"For {judge.unsupported:.1%} of those, similar units hardly ever got the rule's "
            "action. They count as no gain and no loss."
        )
    rows = [{"over": name, **gain.columns("gain")} for name, gain in gains.items()]
    held_out = beliefs.cohort.units[np.sort(scores_of(beliefs).rows[halves.judges])]
    return Rule(table, pd.DataFrame(rows), lines, [*notes, ASSUMPTION], held_out, wording, leaves)


def check_depth(depth: object) -> None:
    whole("depth", depth, 1, _DEEPEST)


class _Judge:
    """Compares the `chosen` action of each row of the table with others, on the `judges`."""

    def __init__(self, beliefs: Beliefs, judges: Mask, chosen: Indices) -> None:
        scores, everyone = scores_of(beliefs), beliefs.cohort.everyone
        rows = scores.rows[judges]
        costs = beliefs.utility.costs(everyone)[:, rows]
        self.size = int(scores.observed[:, judges].sum())
        self._each, self._chosen = np.arange(len(rows)), chosen[rows]
        self._clusters, self._got = scores.clusters[judges], scores.action[judges]
        self._worth = scores.values[:, judges] - costs
        self._supported = ~beliefs.lacking(everyone)[rows].T
        self._judged = self._supported[self._chosen, self._each]
        self.unsupported = 1 - self._judged.mean()
        # What a row got is worth the outcome that it had, or its score if that is missing.
        outcome = scores.outcome[judges]
        had = outcome - costs[self._got, self._each]
        self._as_it_was = np.where(np.isnan(outcome), self._worth[self._got, self._each], had)

    def over_best_single_action(self) -> tuple[int, Interval]:
        """The least gain over any action that the records can judge for most units."""
        shares = self._supported.mean(axis=1)
        gains = {
            action: self._gain(self._worth[action], self._supported[action])
            for action in np.flatnonzero(shares >= min(MOSTLY, shares.max())).tolist()
        }
        best = min(gains, key=lambda action: gains[action].middle)
        return best, gains[best]

    def over_current_practice(self) -> Interval:
        return self._gain(self._as_it_was, self._got >= 0)

    def _gain(self, other: Array, known: Mask) -> Interval:
        gain = np.where(self._judged & known, self._worth[self._chosen, self._each] - other, 0)
        return weighted_means(gain[None], np.full((1, len(gain)), 1 / len(gain)), self._clusters)


def _actions(leaves: list[Leaf], table: Table) -> Indices:
    return np.select([leaf.members(table) for leaf in leaves], [leaf.action for leaf in leaves])


def _described(beliefs: Beliefs, answers: list[Answer], leaves: list[Leaf]) -> pd.DataFrame:
    """Each leaf by the model of all the records: its action against the best of the others."""
    cohort, everyone = beliefs.cohort, beliefs.cohort.everyone
    members = np.array([leaf.members(cohort.table) for leaf in leaves])
    costs = beliefs.utility.costs(everyone) @ members.T / members.sum(axis=1)
    draws = mean_effects(beliefs.given(answers), everyone.x, members)
    rows = []
    for place, leaf in enumerate(leaves):
        net = draws[:, :, place] - costs[:, place, None]
        rival = next(each for each in np.argsort(-net.mean(axis=1)) if each != leaf.action)
        lead = Interval.of(net[leaf.action] - net[rival])
        lacking = beliefs.lacking(everyone)[members[place]][:, [leaf.action, rival]]
        verdict = status(lead, 0, lacking.any(axis=1).mean())
        effect = Interval.of(draws[leaf.action or rival, :, place]).signed(beliefs.utility.sign)
        rows.append(
            {
                "who": str(leaf),
                "action": cohort.actions.labels[leaf.action],
                "n": int(members[place].sum()),
                **effect.columns("effect"),
                "status": "doubtful" if verdict == "clear" and lead.middle < 0 else verdict,
            }
        )
    return pd.DataFrame(rows)


def _verdict(wording: Wording, gains: dict[str, Interval], *, is_single: bool) -> str:
    def compared(name: str, gain: Interval) -> str:
        if np.isnan(gain.middle):
            return f"Too few clusters are left to compare it with {name}."
        if gain.low == gain.high == 0:
            return f"Wherever the records can judge, it is the same as {name}."
        how = "better" if gain.low > 0 else "worse" if gain.high < 0 else "not clearly better"
        return f"It is {how} than {name}: {gain.words(wording)}."

    opening = ["No way to divide the units was found worth it."] * is_single
    return " ".join([*opening, *(compared(*each) for each in gains.items())])
