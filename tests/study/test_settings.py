import inspect
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dmal_utils import Study
from dmal_utils.cli import app
from dmal_utils.study import InputError
from dmal_utils.study.flags import from_flags
from dmal_utils.study.settings import OPTIONS, write_template

STUDY = """records = "r.csv"
treatment = "treat"
outcome = "y"
better = "higher"
control = "None"
covariates = ["age", "bmi"]
id = "id"
"""


@pytest.fixture
def file(clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("work").mkdir()
    clinic.to_csv("work/r.csv", index=False)
    Path("work/study.toml").write_text(STUDY)
    return Path("work/study.toml")


def dmal(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_python_the_file_and_the_flags_have_the_same_options():
    assert set(OPTIONS) == set(inspect.signature(Study).parameters) - {"progress"}
    assert set(inspect.signature(from_flags).parameters) - {"no_cache"} == set(OPTIONS) - {"labels"}


def test_paths_start_at_the_file(file, clinic):
    Study.open(file).answer(clinic.id[0], "drug", 1)
    assert Path("work/study_answers.csv").exists() and len(Study.open(file).answers) == 1
    assert Study.open(file, answers="other.csv").log.file.path == Path("other.csv").resolve()


def test_a_file_from_notepad_opens(file):
    file.write_bytes((STUDY + '[labels]\nage = "Âge"').replace("\n", "\r\n").encode("utf-8-sig"))
    assert Study.open(file).wording.headings[0] == "Âge"


def test_init_opts_no_covariate_in(file):
    assert dmal("init", "work/r.csv", "--control", "None").exit_code == 0
    refused = dmal("decide", "study.toml").stderr
    assert "needs 'treatment', 'outcome', 'better', 'covariates'" in refused
    assert "smoker" in dmal("columns", "study.toml").stdout
    text = Path("study.toml").read_text().replace('# "age",', '"age",')
    for name, value in {"treatment": "treat", "outcome": "y", "better": "lower"}.items():
        text = text.replace(f'{name} = ""', f'{name} = "{value}"')
    Path("study.toml").write_text(text)
    assert "study.toml exists" in dmal("init", "work/r.csv").stderr
    assert Study.open("study.toml").wording.headings == ["age", "treat", "y"]


def test_every_line_of_the_template_is_toml_once_it_is_on(tmp_path):
    columns = ['a "b"', "c\\d", "e\nf", "größe (cm)", "g.h", "😀"]
    write_template(path := tmp_path / "s.toml", {"records": tmp_path / "r.csv"}, columns)
    everything = tomllib.loads(re.sub(r'# (?="|\w+ = )', "", path.read_text(encoding="utf-8")))
    assert everything.keys() == OPTIONS.keys() and everything["records"] == "r.csv"
    assert everything["covariates"] == list(everything["labels"]) == columns


def test_the_file_and_the_flags_give_the_same_decisions(file):
    flags = ["--treatment", "treat", "--outcome", "y", "--better", "higher", "--control", "None"]
    by_flags = dmal("decide", "work/r.csv", *flags, "--id", "id", "--covariates", "age")
    by_file = dmal("decide", file, "--covariates", "age")
    assert by_file.stdout == by_flags.stdout and len(by_file.stdout.splitlines()) == 61
    assert "no answers file" in by_file.stderr
    assert "Give --covariates, or a study file" in dmal("decide", "work/r.csv", *flags).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("covariates", "covariate", "unknown option 'covariate'. Did you mean 'covariates'"),
        ('"higher"', "higher", r"not valid TOML: .*line 4"),
        ('"r.csv"', r'"C:\Users\r.csv"', "written with /"),
        ('"r.csv"', "3", "records must be text"),
        ('"r.csv"', '"no.csv"', "Cannot read .*no.csv"),
        ('records = "r.csv"', "", "needs `records`"),
        ('["age", "bmi"]', "[]", "needs 'covariates'"),
        ('"bmi"', '"bmii"', "Did you mean 'bmi'"),
        ('id = "id"', 'seed = "1"', "seed must be a number"),
    ],
)
def test_a_slip_is_named(old, new, cause, file):
    file.write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=cause):
        Study.open(file)


def test_git_ignores_what_is_uploaded_but_not_the_project(tmp_path):
    uploads = ["mine.csv", "mine.sav", "study.toml", "a.csv.backup", "mine/a", "Untitled.ipynb"]
    folders = ["", "notebooks/", "data/", "docs/"]
    private = [folder + name for folder in folders for name in uploads]
    own = ["notebooks/08_your_own_data.ipynb", "data/results/a.csv", "docs/a.md", "tests/a.csv"]
    (tmp_path / ".gitignore").write_bytes((Path(__file__).parents[2] / ".gitignore").read_bytes())
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    command = ["git", "check-ignore", *private, *own]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == private
