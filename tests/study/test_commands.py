import io
import os
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from dmal_utils.cli import app
from dmal_utils.study import InputError
from dmal_utils.study.export import save

FLAGS = (
    "--treatment treat --outcome y --better higher --control none --covariates age,bmi,ward,smoker"
)


@pytest.fixture(scope="module")
def kept_fits(tmp_path_factory):
    return tmp_path_factory.mktemp("fits")


@pytest.fixture
def dmal(clinic, tmp_path, monkeypatch, kept_fits):
    monkeypatch.chdir(tmp_path)
    clinic.to_csv("r.csv", index=False)

    def run(command, rest=""):
        flags = "" if command == "columns" else f"{FLAGS} --cache {kept_fits}"
        arguments = f"{command} r.csv {flags} {rest}".split()
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def read(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def test_columns(dmal, clinic):
    clinic.assign(age=clinic.age.astype(str).mask(clinic.index == 4, "old")).to_csv("r.csv")
    lines = [" ".join(line.split()) for line in dmal("columns").stdout.splitlines()]
    assert "ward text 0 3 levels: 'NA', 'North', 'Süd'" in lines
    assert any(line.startswith("bmi number 1 ") for line in lines)
    assert any(line.startswith("age unclear 0 row 6: 'old' is not a number") for line in lines)


def test_decide_prints_what_python_gives(dmal, fitted):
    result = dmal("decide", "--id id")
    printed, expected = read(io.StringIO(result.stdout)).set_index("id"), fitted().decide()
    assert printed.action.to_dict() == expected.action.to_dict()
    assert printed.effect.astype(float).to_numpy() == pytest.approx(expected.effect, rel=1e-3)
    assert "no unmeasured confounding" in result.stderr


@pytest.mark.parametrize(
    ("command", "rest", "asked"),
    [
        ("effects", "", {}),
        ("summary", "--by ward,age", {"by": ["ward", "age"]}),
        ("drivers", "", {}),
        ("allocate", "--share 0.2", {"budget": {"share": 0.2}}),
        ("allocate", "--budget 1", {"budget": {"cost": 1}}),
    ],
)
def test_each_table_is_what_python_gives(command, rest, asked, dmal, fitted):
    result = dmal(command, f"--id id --action-cost drug=0.25 --margin 0.1 {rest}")
    table = getattr(fitted(action_cost={"drug": 0.25}, margin=0.1), command)(**asked)
    expected = table.reset_index(drop=table.index.name is None)
    printed = read(io.StringIO(result.stdout))
    assert list(printed) == list(expected)
    for name, column in expected.items():
        if column.dtype.kind == "f":
            numbers = pd.to_numeric(printed[name]).tolist()
            assert numbers == pytest.approx(column.tolist(), rel=1e-3, nan_ok=True)
        else:
            assert printed[name].tolist() == list(map(str, column))
    assert table.attrs["notes"][0] in result.stderr


def test_the_rule_is_printed_and_applied(dmal, fitted):
    rule = fitted().rule(1)
    assert dmal("rule", "--id id --depth 1 --out a.csv").stdout == f"{rule}\n"
    assert pd.read_csv("a.csv", keep_default_na=False).action.tolist() == rule.assign().tolist()


def test_saved_decisions_are_the_printed_ones_and_text_stays_text(dmal, clinic, tmp_path):
    clinic.assign(id=["=Zoë", "#N/A x", *clinic.id[2:]]).to_csv("r.csv", index=False)
    printed = dmal("decide", "--id id").stdout
    assert dmal("decide", "--id id --out d.csv").stdout == ""
    assert (tmp_path / "d.csv").read_bytes() == printed.encode("utf-8-sig") and "'=Zoë" in printed
    dmal("decide", "--id id --out d.xlsx")
    book = openpyxl.load_workbook("d.xlsx")
    ids, _, effects, *_ = book["Results"].iter_cols(min_row=2)
    assert [cell.value for cell in ids] == ["=Zoë", "#N/A x", *clinic.id[2:]]
    assert {cell.data_type for cell in ids} == {"s"}
    assert [cell.value for cell in effects] == pd.read_csv("d.csv").effect.tolist()
    assert book["Notes"]["A1"].value.startswith("60 decisions")


def test_the_fit_is_kept_beside_the_records_unless_that_is_turned_off(dmal, tmp_path):
    for flag, kept in [("--no-cache", set()), ("", {".dmal-cache"})]:
        CliRunner().invoke(app, f"decide r.csv {FLAGS} {flag}".split(), catch_exceptions=False)
        assert {path.name for path in tmp_path.iterdir()} == {"r.csv", *kept}


def test_a_second_command_loads_no_learner_and_writes_utf_8_anywhere(dmal, clinic, kept_fits):
    clinic.assign(id="患者" + clinic.id).to_csv("r.csv", index=False)
    first = dmal("decide", "--id id").stdout
    python = [sys.executable, "-X", "importtime", "-c", "from dmal_utils.cli import app; app()"]
    second = subprocess.run(
        [*python, *f"decide r.csv {FLAGS} --id id --cache {kept_fits}".split()],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert second.stdout == first and "患者" in first
    loaded = {line.rpartition("|")[2].strip() for line in second.stderr.splitlines()}
    assert loaded & {"pandas", "sklearn", "scipy.stats", "matplotlib", "openpyxl"} == {"pandas"}


def test_the_criterion_chooses_the_questions(dmal, fitted):
    printed = read(io.StringIO(dmal("suggest", "--id id -n 3 --criterion uncertainty").stdout))
    assert printed.unit.tolist() == fitted().suggest(n=3, criterion="uncertainty").unit.tolist()
    assert printed.unit.tolist() != fitted().suggest(n=3).unit.tolist()


def test_a_sheet_goes_out_and_comes_back(dmal, clinic, tmp_path):
    assert dmal("suggest", "--id id -n 3 --out s.csv").exit_code == 0
    sheet = read("s.csv")
    assert sheet.answer.tolist() == [""] * 3
    on_record = clinic.set_index("id").loc[sheet.unit]
    assert sheet.y.astype(float).tolist() == on_record.y.tolist()
    assert sheet.ward.tolist() == on_record.ward.tolist()
    assert (sheet.action != sheet.treat).all()

    sheet.assign(answer=["1", "lots", "x"]).to_csv("s.csv", index=False)
    assert "s.csv exists" in dmal("suggest", "--id id --out s.csv").stderr
    refused = dmal("answer", "s.csv --id id --answers a.csv")
    assert "Row 3" in refused.stderr and "Row 4" in refused.stderr
    assert not (tmp_path / "a.csv").exists()

    filled = sheet.assign(answer=["1,5", "", "-2"], unit=sheet.unit.astype(int))
    filled.to_csv("s.csv", index=False, sep=";")
    assert "Added 2 answers" in dmal("answer", "s.csv --id id --answers a.csv").stdout
    saved = (tmp_path / "a.csv").read_bytes()
    assert "Added 0 answers" in dmal("answer", "s.csv --id id --answers a.csv").stdout
    assert (tmp_path / "a.csv").read_bytes() == saved
    assert read("a.csv")[["unit", "value"]].to_numpy().tolist() == [
        [sheet.unit[0], "1.5"],
        [sheet.unit[2], "-2"],
    ]


def test_each_expert_has_their_own_sheet_and_answers(dmal, fitted):
    saved = "--id id --answers a.csv"
    dmal("suggest", f"{saved} --expert Ann -n 2 --out s.csv")
    read("s.csv").assign(answer=["0 to 1", "don't know"]).to_csv("s.csv", index=False)
    dmal("answer", f"s.csv {saved}")
    dmal("answer", f"s.csv {saved} --expert Bo")
    answers = fitted(answers="a.csv").answers
    assert answers.expert.tolist() == ["Ann", "Ann", "Bo", "Bo"]
    assert answers.answer.tolist() == ["0 to 1", "don't know"] * 2
    for expert, asked_again in [("ann", False), ("Cy", True)]:
        units = read(io.StringIO(dmal("suggest", f"{saved} --expert {expert} -n 60").stdout)).unit
        assert answers.unit.isin(units).tolist() == [asked_again] * 4


@pytest.mark.parametrize(("name", "trusted"), [("lab", [False, True]), ("", [True, False])])
def test_experts_prints_what_python_gives(name, trusted, dmal, fitted, clinic):
    study = fitted(answers="a.csv", trusted=[name])
    study.decide()  # so that the name is spelt otherwise only after the fit
    for expert, best in [(None, "drug"), ("LAB", "None")]:
        study.compare(clinic.id[0], best, expert=expert)
    assert study.experts.trusted.tolist() == trusted
    printed = read(io.StringIO(dmal("experts", f"--id id --answers a.csv --trusted={name}").stdout))
    assert printed.expert.tolist() == ["", "LAB"] and set(printed.disagreements) == {clinic.id[0]}
    assert printed.trusted.tolist() == list(map(str, trusted))


def test_a_users_text_is_no_formula(dmal, clinic):
    clinic = clinic.assign(id="=" + clinic.id, ward="@" + clinic.ward + ";=1")
    clinic.replace("drug", "+drug").to_csv("r.csv", index=False)
    dmal("suggest", "--id id -n 2 --kind comparison --out s.xlsx")
    book = openpyxl.load_workbook("s.xlsx")
    assert book.active["A5"].value.startswith("=")
    assert "f" not in {cell.data_type for row in book.active for cell in row}
    book.active.cell(5, [cell.value for cell in book.active[4]].index("answer") + 1, "+Drug")
    book.save("s.xlsx")
    assert "Added 1 answer " in dmal("answer", "s.xlsx --id id --answers a.csv").stdout
    printed = read(io.StringIO(dmal("suggest", "--id id --answers a.csv").stdout))
    assert printed.ward[0].startswith("'@") and printed.unit[0].startswith("'=")
    assert read("a.csv").action.tolist() == ["'+drug"]


@pytest.mark.parametrize(
    ("command", "rest", "cause"),
    [
        ("decide", "--id idd", "Did you mean 'id'"),
        ("decide", "--missing age", "age=0,99"),
        ("decide", "--missing agee=0", "no column 'agee'"),
        ("decide", "--targets no.csv", "Cannot read no.csv"),
        ("decide", "--id id --answers no.csv", "no answers file"),
        ("decide", "--out r.csv", "r.csv exists"),
        ("decide", "--out d.txt", "end in .csv or .xlsx"),
        ("decide", "--action-cost drug", "drug=0.5"),
        ("decide", "--action-cost drug=1 --action-cost drug=2", "once per action"),
        ("decide", "--action-cost drug=price", "'price' for a column"),
        ("decide", "--margin -1", "0 or more"),
        ("decide", "--cluster clinic", "no column 'clinic'"),
        ("summary", "--by y", "cannot be the outcome"),
        ("rule", "--targets r.csv", "give --out"),
        ("allocate", "", "either --share"),
        ("allocate", "--budget 5", "needs `action_cost`"),
        ("report", "--out r.csv", "end in .html"),
        ("suggest", "--id id --answers a.csv --out a.csv", "where the answers will be kept"),
        ("suggest", "", "needs --id"),
        ("suggest", "--id id --out no/s.csv", "no folder"),
        ("suggest", "--id id --costs ward", "is not a number"),
        ("suggest", "--id id --criterion best", "one of 'decision_error'"),
        ("answer", "r.csv --id id", "--answers"),
        ("ask", "--id id", "--answers"),
        ("ask", "--id id --answers a.csv --kind guess", "'outcome' or 'comparison'"),
        ("answer", "r.csv --id id --answers a.csv", "no column 'answer'"),
    ],
)
def test_refusals_have_no_traceback(command, rest, cause, dmal):
    result = dmal(command, rest)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ") and cause in result.stderr


def test_a_saved_rule_has_its_words_beside_its_actions(dmal):
    printed = dmal("rule", "--depth 1 --out rule.xlsx").stdout.splitlines()
    notes = [cell for (cell,) in openpyxl.load_workbook("rule.xlsx")["Notes"].values]
    assert set(filter(None, printed)) <= set(notes)


def test_more_rows_than_excel_opens_are_refused(tmp_path):
    with pytest.raises(InputError, match="Excel cannot hold 1,048,576 rows"):
        save(pd.DataFrame({"n": range(2**20)}), tmp_path / "all.xlsx")
    assert not list(tmp_path.iterdir())
