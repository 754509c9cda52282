"""Every notebook runs at its tiny size, and is stored clean."""

import json
import re

import nbformat
import pandas as pd
import pytest

from dmal_utils.notebook.locations import NOTEBOOKS
from dmal_utils.reproduce import reproduce
from dmal_utils.reproduce.plan import plan

every_notebook = pytest.mark.parametrize(
    "name", [path.stem for path in sorted(NOTEBOOKS.glob("*.ipynb"))]
)


@every_notebook
def test_runs_at_a_tiny_size_and_writes_only_under_its_own_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "out"
    reproduce(plan(only=name, size="tiny"), out)
    assert list(tmp_path.iterdir()) == [out]
    written = {file.name for file in out.rglob("[!.]*") if file.is_file()}
    assert {file for file in written if not file.startswith(name)} == {"claims.csv", "report.html"}
    assert set(pd.read_csv(out / "claims.csv").holds) <= {"yes", "no", "inconclusive"}


@every_notebook
def test_sizes_are_declared_parameters(name):
    for size in ("quick", "tiny"):
        (job,) = plan(only=name, size=size)
        assert job.overrides.keys() <= job.defaults.keys()
        assert job.defaults["out"] == "output"


@every_notebook
def test_is_stored_executed_and_without_traces_of_a_machine(name):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for part in (notebook, *notebook.cells):
        assert not part.metadata.keys() & {"papermill", "execution", "widgets", "jupytext"}
        assert "injected-parameters" not in part.metadata.get("tags", [])
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"(?<!\w)/(home|Users|root|tmp|work)/", json.dumps(output))


@pytest.mark.parametrize("number", ["03", "04", "06"])
def test_the_criteria_can_be_chosen(number, run_cells, tmp_path):
    (job,) = plan(only=number, size="tiny", given={"criteria": "decision_regret"})
    run_cells(job.path, job.overrides | {"out": str(tmp_path)})
    curves = pd.read_csv(tmp_path / "results" / f"{job.name}_curves.csv")
    direct_arms = {"direct", "trusted"}
    assert set(curves.criterion) - direct_arms == {"decision_regret", "decision_error", "random"}


@pytest.mark.parametrize(
    ("number", "name", "value"),
    [("03", "targets_per_run", 9), ("03", "expert_slips", 1.0), ("06", "targets_per_run", 9)],
)
def test_a_setting_changes_the_answers_and_is_recorded(number, name, value, run_cells, tmp_path):
    (job,) = plan(only=number, size="tiny", given={"criteria": "decision_error"})

    def curves(**setting):
        run_cells(job.path, job.overrides | setting | {"out": str(tmp_path)})
        return pd.read_csv(tmp_path / "results" / f"{job.name}_curves.csv")

    usual, changed = curves(), curves(**{name: value})
    assert set(changed[name]) == {value}
    gap = (changed.type_s - usual.type_s).abs().groupby(usual.asked).max()
    assert gap[0] == 0 and gap[1:].min() > 1e-3
