import numpy as np
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study import InputError


def study(**options):
    rng = np.random.default_rng(0)
    records = pd.DataFrame({"x": rng.normal(size=30), "t": [0, 1] * 15, "y": rng.normal(size=30)})
    return Study(records, treatment="t", outcome="y", better="higher", covariates=["x"], **options)


def test_effort_changes_the_draws_but_not_the_answer():
    usual, longer = study().decide().type_s, study(effort=3).decide().type_s
    assert 0 < (usual - longer).abs().mean() < 0.05


@pytest.mark.parametrize("effort", [0, 1.5, 101, "high"])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(InputError, match="`effort` must be a whole number from 1 to 100"):
        study(effort=effort)
