"""What each way into the package loads, seen from a fresh interpreter."""

import subprocess
import sys

import nbformat
import pytest
from check_paper_imports import forbidden
from nbformat.v4 import new_code_cell, new_notebook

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


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("from dmal_utils import gp, ihdp", True),
        ("from dmal_utils.criteria import CRITERIA", True),
        ("from dmal_utils import gp, model", False),
        ("from dmal_utils import Study", False),
        ("import dmal_utils.cli", False),
    ],
)
def test_the_lint_of_the_papers_notebooks_can_fail(line, allowed, tmp_path):
    nbformat.write(new_notebook(cells=[new_code_cell(line)]), tmp_path / "00_a.ipynb")
    assert (not forbidden(tmp_path / "00_a.ipynb")) == allowed
