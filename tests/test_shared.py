import pickle
from dataclasses import replace

import numpy as np
import pytest
from gp_scenes import scene
from numpy.testing import assert_allclose, assert_array_equal
from posterior_scenes import MODELS, TARGETS

from dmal_utils.criteria import CRITERIA
from dmal_utils.gp.refits import decision_aware
from dmal_utils.inference.shared import Shared
from dmal_utils.loop import ask


@pytest.mark.parametrize("name", ["gp", "comparative", "logistic"])
def test_every_run_goes_as_it_would_alone(name):
    model = MODELS[name]
    start = model.fit(model.records(0))
    shared, candidates = Shared(start), model.candidates(start.records)

    def run(posterior, criterion, target):
        settings = {"expert": lambda asked: asked.unit % 2.0, "rng": np.random.default_rng(0)}
        steps = ask(posterior, candidates, target, criterion=criterion, questions=3, **settings)
        return [(asked.unit.sum(), each.effect(target).p_positive[0]) for asked, each in steps]

    for criterion in CRITERIA.values():
        for target in TARGETS[:2, None]:
            alone = run(start, criterion, target)
            assert_allclose(run(shared, criterion, target), alone, atol=1e-3)


def test_only_the_same_answers_share_their_work_whatever_their_order():
    posterior, candidates, targets = scene(0)
    start, first, second = Shared(posterior), candidates[0], candidates[1]

    def after(*heard):
        known = start
        for question, answer in heard:
            known = known.update(question, np.array([answer]))
        return known.effect(targets)

    both = after((first, 1.0), (second, 2.0))
    assert after((second, 2.0), (first, 1.0)) is both
    for other in (
        after((first, 2.0), (second, 1.0)),
        after((first, 1.0), (second, 2.0), (second, 2.0)),
        after((first, 1.0), (replace(second, kind="record"), 2.0)),
    ):
        assert other.mean != pytest.approx(both.mean, abs=1e-9)


def test_the_authors_refits_work_on_a_shared_posterior_and_leave_nothing_in_it():
    posterior, candidates, targets = scene(0)
    shared = pickle.loads(pickle.dumps(Shared(posterior)))
    criterion = decision_aware(lookahead="refit", k=2, engine="numpy", least_weight=0.1)
    alone = criterion(posterior, candidates, targets)
    assert_array_equal(criterion(shared, candidates, targets), alone)
    assert not shared.reached
