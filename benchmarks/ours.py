"""Our model at its default settings, called as the peers are, or through `Study`."""

import numpy as np
import pandas as pd

from dmal_utils import Study, model


def fitted(records, targets, **options):
    effect = model.fit(records, **options).effect(targets)
    return effect.mean, effect.p_positive


def studied(records, targets, *, seed=0):
    decisions = study_of(records, seed=seed).decide(table(targets))
    return decisions.effect.to_numpy(), p_positive(decisions)


def table(x):
    return pd.DataFrame(x).add_prefix("x")


def study_of(records, cluster=None, **options):
    rows = table(records.x)
    covariates = list(rows.columns)
    if cluster is not None:
        rows["group"], options["cluster"] = cluster, "group"
    return Study(
        rows.assign(treat=records.action, y=records.outcome),
        treatment="treat",
        outcome="y",
        better="higher",
        covariates=covariates,
        progress=False,
        **options,
    )


def p_positive(decisions):
    return np.where(decisions.action == 1, 1 - decisions.type_s, decisions.type_s)
