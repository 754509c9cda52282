"""Use the `dmal` commands and the models once, on simulated data, in an empty folder."""

import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
from distributed import LocalCluster
from threadpoolctl import threadpool_info
from typer.main import get_group

from dmal_utils import gp, logistic, stan
from dmal_utils.cli import app
from dmal_utils.questions import Records

ROWS, QUESTIONS, ANSWER = 60, 2, 1.375
STUDY = "--treatment treated --outcome score --better higher --covariates age --id patient"


def dmal(arguments: str) -> str:
    print("dmal", arguments, flush=True)
    return subprocess.check_output(["dmal", *arguments.split()], text=True)


def fill_in(path: str) -> None:
    book = openpyxl.load_workbook(path)
    header = next(cell for row in book.active.rows for cell in row if cell.value == "answer")
    for question in range(QUESTIONS):
        header.offset(row=1 + question).value = ANSWER
    book.save(path)


def check_blas() -> None:
    """A threadpoolctl that is too old for NumPy finds no library, and silently limits nothing."""
    assert any(library["user_api"] == "blas" for library in threadpool_info())


def check_paper_models(rng: np.random.Generator) -> None:
    records = Records(*logistic.patients(ROWS, rng), rng.integers(2, size=ROWS).astype(float))
    ours, theirs = (gp.fit(records, engine=engine).objective for engine in gp.ENGINES)
    assert np.isclose(ours, theirs)
    if stan.available():
        assert logistic.fit(records).diagnostics["r_hat"] < 1.05


def check_study_commands(rng: np.random.Generator) -> None:
    table = pd.DataFrame({"patient": range(ROWS), "age": rng.uniform(20, 80, ROWS).round(1)})
    table["treated"] = table.patient % 2
    table["score"] = rng.normal(table.treated * (table.age - 50) / 30).round(2)
    table.to_csv("records.csv", index=False)
    table.to_excel("records.xlsx", index=False)
    table.to_parquet("records.parquet")
    pyreadstat.write_dta(table, "records.dta")
    pyreadstat.write_sav(table, "records.sav")
    for file in sorted(Path().glob("records.*")):
        assert "score" in dmal(f"columns {file}")

    dmal(f"init records.csv {STUDY} --answers answers.csv")
    dmal(f"suggest study.toml -n {QUESTIONS} --out sheet.xlsx")
    fill_in("sheet.xlsx")
    dmal("answer study.toml sheet.xlsx")
    assert Path("answers.csv").read_text(encoding="utf-8").count(str(ANSWER)) >= QUESTIONS
    assert len(dmal("decide study.toml").splitlines()) == 1 + ROWS
    dmal("decide study.toml --out decisions.xlsx")
    assert len(pd.read_excel("decisions.xlsx")) == ROWS
    dmal("report study.toml")
    assert "The effect of treated on score" in Path("report.html").read_text(encoding="utf-8")


def check_reproduce() -> None:
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp://", dashboard_address=None
    ) as cluster:
        dmal(f"reproduce --quick --only 02 --scheduler {cluster.scheduler_address}")
    assert len(pd.read_csv("output/claims.csv"))


if __name__ == "__main__":
    check_blas()
    for command in get_group(app).commands:
        assert "Usage" in dmal(f"{command} --help")
    check_paper_models(np.random.default_rng(0))
    check_study_commands(np.random.default_rng(0))
    check_reproduce()
