import doctest
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from dmal_utils.cli import app
from dmal_utils.study import errors, writing
from dmal_utils.study.reading import labels

DOCS = Path(__file__).parents[2] / "docs"


def code(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return "".join(re.findall(f"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code("your-own-data.md", "python"), names := {})
    assert names["study"].decide(names["targets"]).action["Ann"] == 0
    said = []
    for line in code("command-line.md", "sh").replace("\\\n", "").splitlines():
        if line.startswith("# Fill in"):
            Path("study.toml").write_text(code("study-file.md", "toml"))
        elif line.startswith("#"):
            pd.read_csv("sheet.csv").assign(answer=[0] + [None] * 9).to_csv("sheet.csv")
        else:
            result = CliRunner().invoke(app, shlex.split(line)[1:])
            assert result.exit_code == 0, result.output
            said.append(result.stdout)
    assert said[-1] == said[-2] != said[2]  # by flags, by the file, and before the sheet

    exec(code("study-file.md", "python"), names)
    assert names["study"].answers.expert.tolist() == ["Dr A", "Ann"]
    page = (DOCS / "study-file.md").read_text(encoding="utf-8").replace("\n> ", " ")
    assert names["study"].wording.question("outcome", 1) in page


@pytest.mark.parametrize("module", [errors, labels, writing])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_models_example_runs():
    exec(code("model.md", "python"), names := {})
    assert len(names["posterior"].answers) == 1


def test_the_readmes_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code("your-own-data.md", "python").split("study =")[0], {})
    exec(code("../README.md", "python"), names := {})
    assert len(names["questions"]) == 10
