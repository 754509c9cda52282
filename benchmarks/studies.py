"""Simulated records as the tables that `Study` takes."""

import numpy as np
import pandas as pd

from dmal_utils import Study


def table(x):
    return pd.DataFrame(x).add_prefix("x")


def study_of(records, **options):
    rows = table(records.x).assign(treat=records.action, y=records.outcome)
    covariates = list(rows.columns[:-2])
    return Study(
        rows,
        treatment="treat",
        outcome="y",
        better="higher",
        covariates=covariates,
        progress=False,
        **options,
    )


def p_positive(decisions):
    return np.where(decisions.action == 1, 1 - decisions.type_s, decisions.type_s)
