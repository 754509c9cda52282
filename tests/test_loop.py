import numpy as np
import pytest
from gp_scenes import scene

from dmal_utils.criteria import random
from dmal_utils.loop import ask, choose


def lowest_unit(posterior, candidates, targets):
    return -candidates.unit.astype(float)


def run(**settings):
    settings = {"criterion": lowest_unit, "rng": np.random.default_rng(0)} | settings
    return list(ask(*scene(0), expert=lambda question: question.unit / 10, **settings))


@pytest.mark.parametrize(("repeat", "units"), [(False, [0, 1, 2]), (True, [0, 0, 0])])
def test_the_best_question_is_asked_and_its_answer_is_learnt(repeat, units):
    steps = run(questions=3, repeat=repeat)
    assert [question.unit.tolist() for question, _ in steps] == [[], *([unit] for unit in units)]
    heard = [y for process in steps[-1][1].processes for y in process.y[process.source == 1]]
    assert sorted(heard) == [unit / 10 for unit in units]


def test_equal_scores_are_drawn_uniformly():
    posterior, candidates, targets = scene(0)
    rng = np.random.default_rng(0)
    picks = [
        choose(posterior, candidates[:4], targets, criterion=random, rng=rng) for _ in range(2000)
    ]
    assert np.bincount(picks) == pytest.approx([500] * 4, abs=70)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"questions": 15}, "14 candidates"),
        ({"questions": 1, "criterion": lambda *_: np.full(14, np.nan)}, "NaN"),
        ({"questions": 1, "criterion": lambda *_: np.zeros((14, 2))}, "14 scores"),
    ],
)
def test_bad_requests_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        run(**settings)


def test_choosing_needs_a_candidate_and_a_target():
    posterior, candidates, targets = scene(0)
    for pool, x in [(candidates[:0], targets), (candidates, targets[:0])]:
        with pytest.raises(ValueError, match="at least one"):
            choose(posterior, pool, x, criterion=random, rng=np.random.default_rng(0))
