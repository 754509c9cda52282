"""The groups of targets that a summary averages over, and the records that speak for each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import InputError
from dmal_utils.study.policy.doubly_robust import actions_in, resemblance, scores_of
from dmal_utils.study.policy.variables import Variable
from dmal_utils.study.reading.cohort import Targets, as_list
from dmal_utils.study.reading.labels import split_names
from dmal_utils.study.reading.table import Mask
from dmal_utils.study.wording import Wording


@dataclass(frozen=True)
class Group:
    """Its `members` are targets, and its `peers` the rows of the records that meet its terms.

    It has a line for each of its `actions`. `got` is set if it is the records with one action.
    """

    name: str
    actions: tuple[int, ...]
    members: Mask
    peers: Mask
    got: int | None = None

    def unsupported(self, lacking: Mask, action: int) -> float:
        """The share that lacks one of the two actions. Those who got it are their own evidence."""
        needed = [each for each in (0, action) if each != self.got]
        return float(lacking[self.members][:, needed].any(axis=1).mean())

    def weights(self, beliefs: Beliefs, targets: Targets) -> tuple[Array, Array]:
        """The `share` and `like` with which the scores' rows stand for the members."""
        scores = scores_of(beliefs)
        peers = self.peers[scores.rows]
        if targets is not beliefs.cohort.everyone:
            x = targets.x[self.members]
            weights = resemblance(beliefs.cohort, x, peers, scores, beliefs.seed)
            return weights, weights
        like = peers.astype(float) if self.got is None else scores.taken[self.got]
        return self.members[scores.rows].astype(float), like


def read_by(by: str | Iterable[str] | None, targets: Targets) -> list[str]:
    """The targets' own name for each column, once. "age,ward" is two, unless one is so named."""
    table = targets.table
    names = split_names(by) if isinstance(by, str) and not table.matches(by) else as_list(by)
    return list(dict.fromkeys(table.column(name).name for name in names))


def groups_of(beliefs: Beliefs, wording: Wording, targets: Targets, by: list[str]) -> list[Group]:
    """All, the treated, the supported, and then those of `by`. None is empty."""
    cohort = beliefs.cohort
    actions, anyone = tuple(range(1, cohort.records.actions)), np.ones(len(cohort.table), bool)
    got = actions_in(cohort, targets.table)
    lacking = beliefs.lacking(targets), beliefs.lacking(cohort.everyone)

    def given(name: str, compared: tuple[int, ...], action: int) -> Group:
        on_record = action if targets is cohort.everyone else None
        return Group(name, compared, got == action, anyone, on_record)

    groups = [Group("all", actions, np.ones(len(got), bool), anyone)]
    groups += [given("treated", (each,), each) for each in actions]
    for action in actions:
        members, peers = (~(each[:, 0] | each[:, action]) for each in lacking)
        groups.append(Group("supported", (action,), members, peers))
    for name in by:
        variable = Variable(wording, targets.table, name)
        if variable.name == cohort.outcome.name:
            raise InputError(
                f"`by` cannot be the outcome, {variable.name!r}: the treatment may have changed "
                "it, so its groups would not compare like with like."
            )
        if variable.name == cohort.actions.name:
            groups += [
                given(f"{variable.title} = {words}", actions, each)
                for each, words in enumerate(wording.actions)
            ]
            continue
        own = variable.read(cohort.table) if cohort.table.matches(name) else None
        for condition in variable.groups():
            peers = anyone if own is None else condition.holds(own)
            groups.append(Group(str(condition), actions, condition.holds(variable.values), peers))
    return [group for group in groups if group.members.any()]
