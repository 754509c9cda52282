"""Today's causal libraries. Each gives the effects at the targets, and P(effect > 0) if it can.

They are imported when called, so that our own model's rows need none of them.
"""

import warnings

import numpy as np
from scipy.special import ndtr
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.linear_model import Lasso, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

FOLDS = 3


def bcf(records, targets, *, binary=False, seed=0):
    from stochtree import BCFModel, OutcomeModel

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
    treated, effects = (
        np.reshape(draws, (len(targets), -1)).T for draws in (model.y_hat_test, model.tau_hat_test)
    )
    mean, p_positive = _summary(effects)
    if binary:  # its draws are probits
        mean = np.mean(ndtr(treated) - ndtr(treated - effects), axis=0)
    return mean, p_positive


def bart(records, targets, *, binary=False, seed=0):
    """With the action and a propensity score as covariates, and one chain of the default four."""
    from bartz import Bart

    with warnings.catch_warnings(action="ignore"):
        propensity = _propensity().fit(records.x, records.action)

    def columns(x, action):
        return np.float32([*x.T, propensity.predict_proba(x)[:, 1], np.resize(action, len(x))])

    model = Bart(
        columns(records.x, records.action),
        np.float32(records.outcome),
        outcome_type="binary" if binary else "continuous",
        num_chains=None,
        printevery=None,
        seed=seed,
    )
    control, treated = (model.predict(columns(targets, a), kind="mean_samples") for a in (0, 1))
    return _summary(np.asarray(treated - control))


def causal_forest(records, targets, *, binary=False, seed=0):
    """With more than two actions, each result has a column for each but the control."""
    from econml.dml import CausalForestDML

    model = CausalForestDML(discrete_treatment=True, discrete_outcome=binary, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        model.fit(records.outcome, records.action, X=records.x)
        effect = model.const_marginal_effect_inference(targets)
    mean = np.squeeze(effect.point_estimate)
    return mean, ndtr(mean / np.squeeze(effect.stderr))


def x_learner(records, targets, *, binary=False, seed=0):
    """Each of its regressions is chosen by cross-validation. It states no uncertainty."""
    from econml.metalearners import XLearner

    model = XLearner(models=_tuned(seed), propensity_model=_propensity())
    unit = records.outcome.std()
    with warnings.catch_warnings(action="ignore"):
        model.fit(records.outcome / unit, records.action, X=records.x)
    return unit * np.squeeze(model.const_marginal_effect(targets)), None


def _tuned(seed):
    boosting = GradientBoostingRegressor(n_estimators=60, subsample=0.7, random_state=seed)
    grid = [
        {"fit": [RidgeCV(np.logspace(-2, 4, 13)), Lasso(0.03), Lasso(0.1)]},
        {"fit": [SVR()], "fit__C": [0.3, 3]},
        {"fit": [ExtraTreesRegressor(30, min_samples_leaf=3, random_state=seed)]},
        {"fit": [boosting], "fit__max_depth": [1, 3]},
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("fit", RidgeCV())])
    folds = KFold(FOLDS, shuffle=True, random_state=seed)
    return GridSearchCV(pipeline, grid, scoring="neg_mean_squared_error", cv=folds)


def _propensity():
    return make_pipeline(StandardScaler(), LogisticRegressionCV(cv=FOLDS, scoring="neg_log_loss"))


def _summary(draws):
    return draws.mean(axis=0), np.mean((np.sign(draws) + 1) / 2, axis=0)
