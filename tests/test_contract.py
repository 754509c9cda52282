"""What every criterion promises, on every posterior and on a batch of questions."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from posterior_scenes import MODELS, TARGETS

from dmal_utils.criteria import CRITERIA
from dmal_utils.gp.refits import decision_aware
from dmal_utils.inference.batch import Batch
from dmal_utils.model.ranking import rank
from dmal_utils.study.policy.focus import Focus

GP_CRITERIA = {
    "nearest": decision_aware(k=4),
    "refit": decision_aware(lookahead="refit", engine="numpy", least_weight=0.1),
}
PAIRS = [(name, criterion) for name in [*MODELS, "batch"] for criterion in CRITERIA]
PAIRS += [("gp", criterion) for criterion in GP_CRITERIA]
every_pair = pytest.mark.parametrize(("name", "criterion"), PAIRS)

# A sampled model's scores are averaged over seeds, whose spread gives their standard error. Two
# such means differ by 6 standard errors with a chance of 3e-5 (Student's t, 14 degrees of freedom).
SEEDS, STANDARD_ERRORS = 8, 6
ROUNDING = {"rtol": 1e-3, "atol": 1e-6}  # The default model's draws are in single precision.
CHOSEN = np.array([3, 10])  # the units that a batch already holds

CHANGES = {
    "none": lambda records: records,
    "reversed rows": lambda records: records.subset(slice(None, None, -1)),
    "swapped actions": lambda records: replace(records, action=1 - records.action),
    "negated outcomes": lambda records: replace(records, outcome=-records.outcome),
    "flipped outcomes": lambda records: replace(records, outcome=1 - records.outcome),
    "one treated unit": lambda records: replace(
        records, action=(records.x == records.x[0]).ravel() * 1
    ),
}
# The logistic model's prior is wider for action 1, so its actions cannot be swapped.
SYMMETRIES = dict.fromkeys(
    [*MODELS, "batch"], ("reversed rows", "swapped actions", "negated outcomes")
)
SYMMETRIES["logistic"] = ("reversed rows", "flipped outcomes")


def contests(posterior, targets):
    return Focus.on(posterior, rank(posterior, targets), len(targets)).contests(posterior, targets)


@cache
def scene(name, change, seed):
    """A posterior, and its candidates in the order of the unchanged records."""
    if name == "batch":
        posterior, candidates = scene("default", change, seed)
        return Batch(posterior, candidates, contests, tuple(CHOSEN)), candidates
    model = MODELS[name]
    records = CHANGES[change](model.records(0))
    candidates = model.candidates(records)
    posterior = model.fit(records, seed=seed) if model.sampled else model.fit(records)
    return posterior, candidates[::-1] if change == "reversed rows" else candidates


@every_pair
def test_a_score_depends_only_on_its_own_candidate_and_the_set_of_targets(name, criterion):
    score, (posterior, candidates) = (CRITERIA | GP_CRITERIA)[criterion], scene(name, "none", 0)
    scores = score(posterior, candidates, TARGETS)
    assert scores.shape == (len(candidates),)
    assert np.isfinite(scores.max()) and not np.isnan(scores).any()
    assert_array_equal(score(posterior, candidates, TARGETS), scores, "not pure")
    assert_allclose(score(posterior, candidates[::-1], TARGETS), scores[::-1], **ROUNDING)
    best = scores.argmax()
    assert_allclose(score(posterior, candidates[[best, best]], TARGETS), scores[best], **ROUNDING)
    twice = np.vstack([TARGETS[::-1], TARGETS])
    assert_allclose(score(posterior, candidates, twice), scores, **ROUNDING)


@every_pair
def test_scores_are_finite_far_from_the_records_and_with_one_treated_unit(name, criterion):
    score, (posterior, candidates) = (CRITERIA | GP_CRITERIA)[criterion], scene(name, "none", 0)
    assert np.isfinite(score(posterior, candidates[0], TARGETS + 1e3)).all()
    assert np.isfinite(score(*scene(name, "one treated unit", 0), TARGETS).max())


def scores_by_seed(name, criterion, change):
    seeds = range(SEEDS if name == "batch" or MODELS[name].sampled else 1)
    score = (CRITERIA | GP_CRITERIA)[criterion]
    return np.array([score(*scene(name, change, seed), TARGETS) for seed in seeds])


def agree(first, second):
    variance = first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1) if len(first) > 1 else 0
    allowed = STANDARD_ERRORS * np.sqrt(variance / len(first)) + ROUNDING["atol"]
    return np.isclose(first.mean(axis=0), second.mean(axis=0), rtol=0, atol=allowed).all()


@every_pair
def test_scores_ignore_how_the_records_are_written(name, criterion):
    scores = scores_by_seed(name, criterion, "none")
    for change in SYMMETRIES[name]:
        assert agree(scores, scores_by_seed(name, criterion, change)), change
    if scores.any():  # The allowance is narrow enough to tell one candidate from another.
        assert not agree(scores, np.roll(scores, 1, axis=1))
