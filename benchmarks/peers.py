"""Today's causal libraries with their default settings, each giving P(effect > 0) at targets."""

import warnings

import numpy as np
from econml.dml import CausalForestDML
from scipy.special import ndtr
from stochtree import BCFModel, OutcomeModel


def bcf(records, targets, *, binary=False, seed=0):
    options = {"random_seed": seed}
    if binary:
        options["outcome_model"] = OutcomeModel(outcome="binary", link="probit")
    model = BCFModel()
    with warnings.catch_warnings(action="ignore"):
        model.sample(
            records.x,
            records.action.astype(float),
            records.outcome,
            X_test=targets,
            Z_test=np.ones(len(targets)),
            general_params=options,
        )
    return (np.reshape(model.tau_hat_test, (len(targets), -1)) > 0).mean(axis=1)


def causal_forest(records, targets, *, binary=False, seed=0):
    model = CausalForestDML(discrete_treatment=True, discrete_outcome=binary, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        model.fit(records.outcome, records.action, X=records.x)
        effect = model.effect_inference(targets)
    return ndtr(np.ravel(effect.point_estimate) / np.ravel(effect.stderr))


PEERS = {"BCF": (bcf, "stochtree"), "Causal forest": (causal_forest, "econml")}
