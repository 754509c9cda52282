"""The decision tree with the greatest total gain.

A regression tree splits where the effect changes most. A rule must split where the best action
changes, so the search is on the gain itself. It is exact for two levels, and a deeper tree looks
two levels ahead at each split.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmal_utils.questions import Array
from dmal_utils.study.reading.table import Mask

_LEAST_WORTH = 0.02  # of a split, as a share of what deciding unit by unit would gain


@dataclass(frozen=True)
class Split:
    """Rows that meet the condition of this number go on to `met`. A leaf is a plain action."""

    condition: int
    met: "Tree"
    unmet: "Tree"


Tree = Split | int
Path = tuple[tuple[int, bool], ...]  # conditions, and whether each is met


def best_tree(meets: Mask, gains: Array, depth: int) -> Tree:
    """For `meets` (conditions, rows) and `gains` (actions, rows)."""
    attainable = gains.max(axis=0).sum() - gains.sum(axis=1).max()
    if not attainable > 0:
        return int(gains.sum(axis=1).argmax())
    return _grown(meets, ((gains - gains.mean(axis=0)) / attainable).astype(np.float32), depth)


def leaves(tree: Tree, path: Path = ()) -> list[tuple[Path, int]]:
    """The way to each leaf, and its action."""
    if not isinstance(tree, Split):
        return [(path, tree)]
    return [
        *leaves(tree.met, (*path, (tree.condition, True))),
        *leaves(tree.unmet, (*path, (tree.condition, False))),
    ]


def _grown(meets: Mask, gains: NDArray, depth: int) -> Tree:
    total = gains.sum(axis=1)
    if not (depth and len(meets)):
        return int(total.argmax())
    indicators = meets.astype(np.float32)
    met = gains @ indicators.T  # (actions, conditions)
    sides = [met.max(axis=0), (total[:, None] - met).max(axis=0)]
    if depth > 1:
        # [a, i, j] is action a's gain on the rows that meet conditions i and j.
        both = np.array([(indicators * gain) @ indicators.T for gain in gains])
        sides[0] = _with_a_split(sides[0], met, both)
        sides[1] = _with_a_split(sides[1], total[:, None] - met, met[:, None, :] - both)
    value = sides[0] + sides[1] - _LEAST_WORTH
    best = int(value.argmax())
    if value[best] <= total.max():
        return int(total.argmax())
    parts = [
        _grown(meets[:, rows], gains[:, rows], depth - 1) for rows in (meets[best], ~meets[best])
    ]
    return Split(best, *parts)


def _with_a_split(unsplit: NDArray, total: NDArray, met: NDArray) -> NDArray:
    """The value of each side, if it may be split: `met` is (actions, sides, conditions)."""
    split = met.max(axis=0) + (total[:, :, None] - met).max(axis=0)
    return np.maximum(unsplit, split.max(axis=1) - _LEAST_WORTH)
