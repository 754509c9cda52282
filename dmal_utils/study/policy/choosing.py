"""The rule that a posterior favours: a tree of conditions on the analyst's own columns."""

from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np

from dmal_utils.inference.blocks import blocks
from dmal_utils.questions import Array, Indices
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.policy.averages import summed_effects
from dmal_utils.study.policy.trees import Path, Split, Tree, best_tree, leaves
from dmal_utils.study.policy.variables import Condition, Variable
from dmal_utils.study.reading.table import Mask, Table
from dmal_utils.study.wording import Wording

_SAMPLE = 4_000  # records on which trees are compared
_CONDITIONS = 1_000  # about as many are tried, over all covariates
_MOST_BANDS = 40
_SURE = 0.8  # the chance that a split gains, for it to stay


@dataclass(frozen=True)
class Leaf:
    """Who gets an `action`. Each step is a condition, and whether it is met."""

    steps: tuple[tuple[Condition, bool], ...]
    action: int

    def members(self, table: Table) -> Mask:
        each = [step.holds(step.variable.read(table)) == met for step, met in self.steps]
        return reduce(and_, each, np.ones(len(table), bool))

    def __str__(self) -> str:
        by_variable: dict[Variable, list[Condition]] = {}
        for step, met in self.steps:
            by_variable.setdefault(step.variable, []).append(step if met else ~step)
        return " and ".join(str(reduce(and_, each)) for each in by_variable.values()) or "everyone"


def choose(beliefs: Beliefs, wording: Wording, answers: list[Answer], depth: int) -> list[Leaf]:
    """The leaves that gain most on the records of `beliefs`, net of cost."""
    cohort, posterior = beliefs.cohort, beliefs.given(answers)
    rows = np.random.default_rng(beliefs.seed).permutation(cohort.rows)[:_SAMPLE]
    x, costs = cohort.everyone.x[rows], beliefs.utility.costs(cohort.everyone)[:, rows]
    gains = np.hstack([posterior.effects(x[each]).mean(axis=1) for each in blocks(len(x))]) - costs

    names = [part.name for part in cohort.covariates.parts if part.features]
    bands = min(_CONDITIONS // max(len(names), 1), _MOST_BANDS)
    conditions = [
        condition
        for name in names
        for condition in _candidates(Variable(wording, cohort.table, name), rows, gains, bands)
    ]
    meets = np.zeros((len(conditions), len(rows)), bool)
    for met, condition in zip(meets, conditions, strict=True):
        met[:] = condition.holds(condition.variable.values[rows])
    tree = best_tree(meets, gains, depth)

    paths = [path for path, _ in leaves(tree)]
    members = np.array([_reached(meets, path) for path in paths])
    draws = summed_effects(posterior, x, members) - (costs @ members.T)[:, None, :]
    evidence = _Evidence(paths, members.sum(axis=1), draws, beliefs.utility.margin)
    return [
        Leaf(tuple((conditions[number], met) for number, met in path), action)
        for path, action in leaves(evidence.pruned(tree))
    ]


def _candidates(variable: Variable, rows: Indices, gains: Array, bands: int) -> list[Condition]:
    """Cuts, or the levels in which one action does best. A missing value may go either way."""
    if variable.is_ordered:
        found = [Condition(variable, high=cut) for cut in variable.cuts(bands)]
    else:
        found = [Condition(variable, levels=each) for each in _sets(variable, rows, gains, bands)]
    if not variable.has_gaps:
        return found
    with_gaps = [Condition(variable, each.low, each.high, each.levels, True) for each in found]
    return [Condition(variable, levels=(), missing=True), *found, *with_gaps]


def _sets(variable: Variable, rows: Indices, gains: Array, most: int) -> list[tuple[float, ...]]:
    """For pairs of actions, the levels in which the first beats the second; then single levels."""
    members = variable.values[rows] == variable.distinct[:, None]
    totals = gains @ members.T
    sets = [
        *(totals[best] == totals.max(axis=0) for best in range(len(gains))),
        *(totals[first] > totals[second] for first in range(len(gains)) for second in range(first)),
        *np.eye(len(members), dtype=bool)[np.argsort(-members.sum(axis=1), kind="stable")],
    ]
    # The smaller side is the one named, so a level that no record has goes with the larger.
    smaller = [each if 2 * each.sum() <= len(each) else ~each for each in sets]
    named = dict.fromkeys(tuple(variable.distinct[each]) for each in smaller if each.any())
    return list(named)[:most]


def _reached(meets: Mask, path: Path) -> Mask:
    return reduce(
        and_, (meets[number] == met for number, met in path), np.ones(meets.shape[1], bool)
    )


@dataclass(frozen=True)
class _Evidence:
    """For each leaf of a full tree: its path, size, and summed gains (actions, draws, leaves)."""

    paths: list[Path]
    sizes: Indices
    draws: Array
    margin: float

    def pruned(self, tree: Tree, path: Path = ()) -> Tree:
        """Without the splits that may well gain no more than the margin for those they move."""
        if not isinstance(tree, Split):
            return tree
        met, unmet = (
            self.pruned(side, (*path, (tree.condition, is_met)))
            for side, is_met in ((tree.met, True), (tree.unmet, False))
        )
        kept = Split(tree.condition, met, unmet)
        single = int(self.draws[:, :, self._below(path)].sum(axis=2).mean(axis=1).argmax())
        gain = np.zeros(self.draws.shape[1])
        for end, action in leaves(kept, path):
            if action != single:
                below = self._below(end)
                gain += (self.draws[action] - self.draws[single])[:, below].sum(axis=1)
                gain -= self.margin * self.sizes[below].sum()
        return kept if (gain > 0).mean() >= _SURE else single

    def _below(self, path: Path) -> Mask:
        return np.array([each[: len(path)] == path for each in self.paths])
