"""What each way into the package loads, seen from a fresh interpreter."""

import subprocess
import sys

import pytest

HEAVY = {"GPy", "stan", "httpstan", "numba", "matplotlib"}
HELP = "from dmal_utils.cli import app; app(['--help'], standalone_mode=False)"
PLAN = "from dmal_utils.cli import app; from dmal_utils.reproduce.plan import plan; plan()"


def loaded(code):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("code", ["import dmal_utils", HELP])
def test_starting_is_light(code):
    modules = loaded(code)
    assert "dmal_utils" in modules
    assert not modules & (HEAVY | {"numpy", "pandas"})


def test_checking_parameters_loads_no_model():
    assert not loaded(PLAN) & (HEAVY | {"dmal_utils.study.study", "dmal_utils.model"})
