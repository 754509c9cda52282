"""Actions as groups of records, for the checks that tell one group from another."""

from dmal_utils.questions import Indices


def against_the_rest(action: Indices, actions: int) -> dict[int, Indices]:
    """For each action, 1 where a record got it. Of two actions, the second says it all."""
    return {each: 1 * (action == each) for each in (range(actions) if actions > 2 else [1])}
