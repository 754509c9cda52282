import numpy as np
import pandas as pd
import pytest
from policy_scenes import Lines

from dmal_utils import Study


@pytest.fixture(scope="session")
def _clinic():
    rng = np.random.default_rng(0)
    n = 60
    age = rng.integers(20, 80, n)
    drug = rng.random(n) < 0.5
    table = pd.DataFrame(
        {
            "id": [f"{number:03d}" for number in rng.permutation(150)[:n]],
            "age": age,
            "bmi": rng.normal(26, 4, n).round(1),
            "ward": rng.choice(["North", "Süd", "NA"], n),
            "smoker": rng.choice(["Yes", "No"], n),
            "treat": np.where(drug, "drug", "None"),
            "y": (drug * (age - 50) / 10 + rng.normal(0, 0.5, n)).round(3),
        }
    )
    table.loc[3, "bmi"] = np.nan
    return table


@pytest.fixture
def clinic(_clinic):
    """Sixty patients. The drug raises y by (age − 50)/10."""
    return _clinic.copy()


@pytest.fixture(scope="session")
def options():
    return {
        "treatment": "treat",
        "outcome": "y",
        "better": "higher",
        "control": "None",
        "covariates": ["age", "bmi", "ward", "smoker"],
        "id": "id",
    }


@pytest.fixture(scope="session")
def make(_clinic, options):
    def make(records=_clinic, **changes):
        return Study(records, **options | {"progress": False} | changes)

    return make


@pytest.fixture(scope="session")
def _fitted(make):
    return make().beliefs.from_records


@pytest.fixture
def fitted(make, _fitted):
    """Like `make`, for the unchanged clinic, without the cost of another fit."""

    def fitted(**changes):
        study = make(**changes)
        study.beliefs.from_records = _fitted
        return study

    return fitted


@pytest.fixture
def arms(clinic):
    """The clinic with a third action, which does nothing."""
    third = (clinic.treat == "None") & (clinic.index % 2 == 0)
    return clinic.assign(treat=clinic.treat.mask(third, "diet, öl"))


@pytest.fixture
def lines(monkeypatch):
    """Straight lines take the place of the default model."""
    monkeypatch.setattr("dmal_utils.study.beliefs.fit", Lines.fit)
