"""Which question to ask. A criterion scores each candidate, and the highest score is asked."""

from collections.abc import Callable

import numpy as np

from dmal_utils.inference.lookahead import Lookahead, bernoulli_entropy
from dmal_utils.inference.posterior import Posterior
from dmal_utils.questions import Array, Questions, both_actions

Criterion = Callable[[Posterior, Questions, Array], Array]

_DECIMALS = 12


def mean_gain(gain: Array, lookahead: Lookahead) -> Array:
    """The mean of `gain` (C, T) over targets, with gains that drown in rounding put in order."""
    tiebreak = lookahead.tiebreak.mean(axis=1) / 2
    return (
        np.round((gain * lookahead.weights).mean(axis=1), _DECIMALS) + 10.0**-_DECIMALS * tiebreak
    )


def decision_error(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected fall in the Type S error: γ̂ − E[γ̂′]."""
    ahead = posterior.lookahead(candidates, targets)
    return mean_gain(ahead.type_s - ahead.expected_type_s(), ahead)


def decision_entropy(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected fall in the decision's entropy: H(γ̂) − E[H(γ̂′)]."""
    ahead = posterior.lookahead(candidates, targets)
    after = ahead.expected(lambda log_error: bernoulli_entropy(np.exp(log_error)))
    return mean_gain(bernoulli_entropy(ahead.type_s) - after, ahead)


def decision_kl(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected change in the doubt: E[KL(Bernoulli(γ̂) ‖ Bernoulli(γ̂′))]."""
    ahead = posterior.lookahead(candidates, targets)
    now = ahead.type_s
    cross_entropy = ahead.expected(
        lambda log_error: -now * log_error - (1 - now) * np.log1p(-np.exp(log_error))
    )
    return mean_gain(cross_entropy - bernoulli_entropy(now), ahead)


def decision_regret(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected fall in the outcome lost by deciding wrongly: E[max(m′, 0)] − max(m, 0).

    m is the posterior mean of τ. Unlike γ̂, this counts a wrong decision by its size.
    """
    ahead = posterior.lookahead(candidates, targets)
    return mean_gain(ahead.regret_saved(), ahead)


def targeted_ig(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected information about a target's outcomes under every action."""
    outcomes = both_actions(targets, candidates.actions)
    return posterior.information(candidates, outcomes) / len(targets)


def eig(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The expected information about every recorded unit's outcomes under every action."""
    return posterior.information(candidates, both_actions(posterior.records.x, candidates.actions))


def uncertainty(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """The entropy of the answer."""
    return posterior.answer_entropy(candidates)


def random(posterior: Posterior, candidates: Questions, targets: Array) -> Array:
    """No preference: `choose` draws uniformly among equal scores."""
    return np.zeros(len(candidates))


CRITERIA: dict[str, Criterion] = {
    "decision_error": decision_error,
    "decision_entropy": decision_entropy,
    "decision_kl": decision_kl,
    "decision_regret": decision_regret,
    "targeted_ig": targeted_ig,
    "eig": eig,
    "uncertainty": uncertainty,
    "random": random,
    # This one differs from `random` in its candidates, which are of kind "record".
    "new_observation": random,
}
