"""Notebook 08 on the analyst's own table, and its check of the example."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from dmal_utils.notebook.locations import NOTEBOOKS

NOTEBOOK = NOTEBOOKS / "08_your_own_data.ipynb"


@pytest.fixture
def run(run_cells, clinic, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic.to_csv("mine.csv")
    usual = options | {"records": "mine.csv", "questions": 1}
    return lambda **parameters: run_cells(NOTEBOOK, usual | parameters)


def test_only_the_form_answers_and_the_decisions_file_follows_it(run, clinic):
    first = run()
    assert first["study"].answers.empty
    written = {path for path in Path().rglob("*") if path.is_file()} - {Path("mine.csv")}
    report = first["path"].with_suffix(".html")
    assert written == {Path("output/your_data/.gitignore"), first["path"], report}

    first["form"].box.text.value = "1"
    first["form"].send.click()
    with_answer = pd.read_csv(first["path"])
    assert with_answer.type_s.tolist() == pytest.approx(first["study"].decide().type_s, rel=1e-3)
    assert "records_type_s" in with_answer

    clinic.head(3).to_csv("new.csv")
    second = run(targets="new.csv")
    assert second["before"].type_s.tolist() == second["after"].records_type_s.tolist()
    assert len(pd.read_csv(second["path"])) == 3 and pd.read_csv(first["path"]).equals(with_answer)


def test_its_check_fails_when_answers_do_nothing(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    aside = ("overlap", "averages", "form")  # slow, and the decisions need none of them
    notebook.cells = [cell for cell in notebook.cells if cell.id not in aside]
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    code[0].source += (
        "\nfrom dmal_utils.study.beliefs import Beliefs"
        "\nBeliefs.given = lambda self, answers: self.from_records"
    )
    nbformat.write(notebook, tmp_path / "deaf.ipynb")
    shutil.copy(Path(__file__).parents[2] / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-vx", "--nbval", "--nbval-current-env"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    failed = [code[int(number)].id for number in re.findall(r"Cell (\d+) FAILED", printed)]
    assert failed == ["history"] and "Cell outputs differ" in printed
