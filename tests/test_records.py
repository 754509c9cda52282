"""In every model, a question of kind "record" counts as if it had been there from the start."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from posterior_scenes import MODELS, TARGETS

from dmal_utils.questions import Questions, both_actions

# The GP's is its optimiser's, and the comparative model's is where EP stops. The logistic model
# keeps 4,000 effective draws or more, so the standard error of a probability is under 0.008.
# The default model fits again with the same seed.
TOLERANCES = {"gp": 1e-5, "comparative": 1e-3, "logistic": 0.03, "default": 1e-12}
FIRST = 18


def as_questions(records):
    return Questions(np.arange(len(records)), records.x, records.action, "record")


@pytest.mark.parametrize("answers", [0, 3])
@pytest.mark.parametrize("name", TOLERANCES)
def test_a_record_counts_as_if_it_had_been_there_from_the_start(name, answers):
    model, tolerance = MODELS[name], TOLERANCES[name]
    records = model.records(0)

    def answered(posterior):
        return posterior.update(model.candidates(records)[:answers], np.ones(answers))

    before = answered(model.fit(records.subset(slice(FIRST))))
    grown = before.update(as_questions(records)[FIRST:], records.outcome[FIRST:])
    whole = answered(model.fit(records))

    assert len(before.records) == FIRST
    for ours, expected in zip(astuple(grown.records), astuple(records), strict=True):
        assert_array_equal(ours, expected)
    old, new, expected = (np.array(astuple(p.effect(TARGETS))) for p in (before, grown, whole))
    assert_allclose(new, expected, atol=tolerance)
    assert np.abs(old - expected).max() > 3 * tolerance


def test_the_comparative_model_looks_ahead_to_a_record_as_its_gp_does():
    records = MODELS["comparative"].records(1)
    posterior = MODELS["comparative"].fit(records)
    ours, expected = (
        astuple(each.joint(as_questions(records), both_actions(TARGETS)))
        for each in (posterior, posterior.base)
    )
    for moment, expected_moment in zip(ours, expected, strict=True):
        assert_allclose(moment, expected_moment, atol=1e-12)
