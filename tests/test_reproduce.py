"""`dmal reproduce`, on small notebooks made for the purpose."""

import json
import os
import signal
import subprocess
import sys
import time

import claims_tables
import nbformat
import pandas as pd
import psutil
import pytest
import refresh
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from typer.testing import CliRunner

from dmal_utils.cli import app
from dmal_utils.outputs import Outputs
from dmal_utils.reproduce import reproduce
from dmal_utils.reproduce.folder import cleared
from dmal_utils.reproduce.plan import ReproduceError, plan
from dmal_utils.reproduce.report import write_report

PARAMETERS = (
    'n = 100\nk = [1, "all"]\nnote = ""\nfast = False\ncolumn = None\nseed = 0\nout = "output"'
)
LIMITS = 'from dmal_utils.limits import require\nrequire("n", n, between=(1, 1000))'
BODY = """
import os, pathlib, subprocess, sys, time
if note == "fail":
    raise ArithmeticError("the sum is wrong")
if note == "die":
    os._exit(1)
if note == "wait":
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    pathlib.Path(out, "waiting").touch()
    time.sleep(60)
if note == "meddle":
    for mine in ("results/NAME_notes.csv", "results/NAME_claims.csv", "figures/NAME_notes.png"):
        pathlib.Path(out, mine).parent.mkdir(exist_ok=True)
        pathlib.Path(out, mine).write_text("mine")
drafts = os.environ["DMAL_DRAFTS"]
for kind in ("results", "figures"):
    pathlib.Path(drafts, kind).mkdir(exist_ok=True)
from PIL import Image
Image.new("L", (1, 1)).save(pathlib.Path(drafts, "figures", "NAME_plot.png"))
pathlib.Path(drafts, "results", "NAME_claims.csv").write_text(
    f"notebook,claim,measured,low,high,holds\\nNAME,x < y & <b>,{n},0,2000,no\\n"
)
sys.executable, os.environ["DMAL_SCHEDULER"]
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    for name, more in (("01_first", ""), ("02_second", "\nextra = 1.5")):
        cells = [
            new_markdown_cell(f"# About {name}"),
            new_code_cell(PARAMETERS + more, metadata={"tags": ["parameters"]}),
            new_code_cell(LIMITS, metadata={"tags": ["limits"]}),
            new_code_cell(BODY.replace("NAME", name)),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        metadata = {"kernelspec": kernel, "dmal": {"quick": {"n": 5, "seed": 1}}}
        nbformat.write(new_notebook(cells=cells, metadata=metadata), folder / f"{name}.ipynb")
    return folder


def last_output(path):
    return nbformat.read(path, as_version=4).cells[-1].outputs[0].data["text/plain"]


def test_parameters_go_to_the_notebooks_that_declare_them(folder):
    given = {"n": "7", "extra": "1e-3", "k": "2, all", "note": "007", "fast": "true"}
    first, second = plan(size="quick", given=given, folder=folder)
    assert first.overrides == {"n": 7, "seed": 1, "k": [2, "all"], "note": "007", "fast": True}
    assert second.overrides == first.overrides | {"extra": 0.001}
    for typed, read in (("2020", "2020"), ("1,2", "1,2"), ("{'age': [0]}", {"age": [0]})):
        assert plan(given={"column": typed}, folder=folder)[0].overrides == {"column": read}
    assert [job.name for job in plan(only="2,02_second", folder=folder)] == ["02_second"]


@pytest.mark.parametrize(
    ("only", "given", "message"),
    [
        (None, {"sead": "1"}, "declares sead"),
        ("01", {"extra": "1"}, "declares extra"),
        (None, {"n": "0"}, "n must be a whole number from 1 to 1000, not 0"),
        (None, {"n": "2.5"}, "n must be a whole number"),
        (None, {"n": "1,2"}, "n must be one number"),
        (None, {"extra": "nan"}, "extra must be one number"),
        (None, {"fast": "maybe"}, "fast must be true or false"),
        (None, {"out": "there"}, "--out"),
        ("01,09", {}, "no notebook '09'"),
        ("", {}, "no notebook ''"),
    ],
)
def test_bad_requests_are_named(folder, only, given, message):
    with pytest.raises(ReproduceError, match=message):
        plan(only=only, given=given, folder=folder)


def test_the_command_refuses_a_bad_value_before_it_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    options = ["--only", "03", "-p", "n", "20", "-p", "seed", "-1", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, ["reproduce", *options])
    assert result.exit_code == 1 and "seed must be" in result.output and "not -1" in result.output
    assert not (tmp_path / "out").exists()


def test_a_run_reports_and_a_failed_rerun_leaves_none_of_it(folder, tmp_path, monkeypatch):
    stranger = tmp_path / "jupyter" / "kernels" / "python3"
    stranger.mkdir(parents=True)
    (stranger / "kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    out = tmp_path / "my {results} [é]"
    reproduce(plan(size="quick", given={"note": "<script>"}, folder=folder), out)

    claims = pd.read_csv(out / "claims.csv")
    assert list(claims) == ["notebook", "claim", "measured", "low", "high", "holds"]
    assert list(claims.notebook) == ["01_first", "02_second"] and list(claims.measured) == [5, 5]
    page = (out / "report.html").read_text(encoding="utf-8")
    for text in (
        "quick run",
        "seed = 1",
        "n = 5",
        f"pandas {pd.__version__}",
        "base64,iVBOR",
        "hold? 0 yes, 2 no, 0 inconclusive",
        'href="#02_second"',
    ):
        assert text in page
    assert "x &lt; y &amp; &lt;b&gt;" in page and "<script>" not in page and "http" not in page
    assert sys.executable in last_output(out / "01_first.ipynb")
    assert (out / ".gitignore").read_text() == "*\n"

    stored = refresh.with_outputs(folder / "01_first.ipynb", out / "01_first.ipynb")
    assert [cell.get("execution_count") for cell in stored.cells] == [None, 1, 2, 3]
    assert stored.cells[-1].outputs[0].execution_count == 3 and "papermill" not in str(stored)
    table = claims_tables.table(claims, notebooks="notebooks")
    readme = claims_tables.with_claims("a\n<!-- claims -->\nold\n<!-- /claims -->\nb", table)
    assert readme.endswith("| 5 (0 to 2e+03) | no |\n<!-- /claims -->\nb") and "old\n" not in readme

    (out / "results" / "mine.csv").write_text("mine")
    jobs = [
        *plan(only="01", given={"note": "fail"}, folder=folder),
        *plan(only="02", given={"note": "die"}, folder=folder),
    ]
    with pytest.raises(ReproduceError) as failure:
        reproduce(jobs, out)
    assert "01_first failed: ArithmeticError: the sum is wrong" in str(failure.value)
    assert "Kernel died" in str(failure.value)
    left = {file.name for file in out.rglob("[!.]*") if file.is_file()}
    assert left == {"01_first.ipynb", "mine.csv"}


def test_the_report_shows_a_figures_caption_as_text_or_else_its_name(folder, tmp_path):
    outputs = Outputs("01_first", tmp_path)
    outputs.figure("gain", Figure((1, 1)), caption="Cⁿ falls where η < 0.")
    outputs.figure("wrong_decisions", Figure((1, 1)))
    write_report(plan(only="01", folder=folder), {"01_first": 1}, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<figcaption>Cⁿ falls where η &lt; 0.<" in page
    assert "<figcaption>Wrong decisions<" in page and "test no claims" in page


def test_tables_record_the_settings_but_keep_their_own_columns(tmp_path):
    outputs = Outputs("01_first", tmp_path, {"scaling": "raw", "seed": 3})
    outputs.table("curves", pd.DataFrame({"scaling": ["centred"]}))
    outputs.claims({"claim": "It holds"})
    curves, claims = (tmp_path / f"results/01_first_{name}.csv" for name in ("curves", "claims"))
    assert curves.read_text().splitlines() == ["scaling,seed", "centred,3"]
    assert claims.read_text().splitlines() == ["notebook,claim", "01_first,It holds"]


def test_the_published_claims_are_the_stored_ones():
    for path, page in claims_tables.pages().items():
        assert path.read_text(encoding="utf-8") == page, "Run scripts/claims_tables.py."


def test_a_headline_that_no_notebook_makes_is_named():
    others = pd.DataFrame({"notebook": ["02_imbalance"], "claim": ["Something else"]})
    with pytest.raises(ReproduceError, match="one claim of .* not 0"):
        claims_tables.headlines(others)


def test_a_file_that_is_not_ours_is_never_lost(folder, tmp_path, monkeypatch):
    jobs, out = plan(folder=folder), tmp_path / "out"
    (tmp_path / "claims.csv").write_text("insurance")
    for taken in (tmp_path, folder):
        with pytest.raises(ReproduceError, match="was not written by dmal"):
            reproduce(jobs, taken)
    assert (tmp_path / "claims.csv").read_text() == "insurance"

    sheet = out / "results" / "01_first_questions.csv"
    with cleared(out, jobs, print) as run, monkeypatch.context() as patch:
        patch.setenv("DMAL_DRAFTS", str(run.drafts))
        Outputs("01_first", out).table("questions", pd.DataFrame({"answer": [""]}))
        assert not sheet.exists()
        run.publish("01_first")
        assert sheet.read_text().startswith("answer")
        sheet.write_text("filled in")
        with pytest.raises(ReproduceError, match="Another run"):
            reproduce(jobs, out)
    with pytest.raises(ReproduceError, match="this run would replace"):
        reproduce(plan(given={"note": str(sheet)}, folder=folder), out)
    with cleared(out, jobs, print):
        assert not sheet.exists()
    assert [file.read_text() for file in out.glob("kept-*/results/*")] == ["filled in"]


def test_what_the_user_saves_during_a_run_is_neither_adopted_nor_overwritten(folder, tmp_path):
    jobs, out = plan(only="01", given={"note": "meddle"}, folder=folder), tmp_path / "out"
    reproduce(jobs, out)
    assert list(pd.read_csv(out / "claims.csv").measured) == [100]
    assert "01_first_notes" not in (out / "report.html").read_text(encoding="utf-8")
    with cleared(out, jobs, print):
        pass
    left = {file.name: file.read_text() for file in out.rglob("[!.]*") if file.is_file()}
    names = ["01_first_notes.csv", "01_first_claims.csv", "01_first_notes.png"]
    assert left == dict.fromkeys(names, "mine")


def test_the_scheduler_is_checked_and_reaches_the_notebook(folder, tmp_path):
    distributed = pytest.importorskip("distributed")
    jobs = plan(only="01", folder=folder)
    with pytest.raises(ReproduceError, match="cannot use"):
        reproduce(jobs, tmp_path / "out", scheduler="nonsense://127.0.0.1")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        reproduce(jobs, tmp_path / "out", scheduler=cluster.scheduler_address)
        assert cluster.scheduler_address in last_output(tmp_path / "out" / "01_first.ipynb")


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_no_process(folder, tmp_path, stop):
    script = (
        "import pathlib, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from dmal_utils.notebook import locations\n"
        f"locations.NOTEBOOKS = pathlib.Path({str(folder)!r})\n"
        "from dmal_utils.cli import app; app('reproduce --only 01 -p note wait'.split())"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as dmal:
        while not (tmp_path / "output" / "waiting").exists():
            assert dmal.poll() is None
            time.sleep(0.05)
        started = psutil.Process(dmal.pid).children(recursive=True)
        dmal.send_signal(stop)
    assert dmal.returncode == 130 and len(started) >= 3
    _, alive = psutil.wait_procs(started, timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not (tmp_path / "output" / "report.html").exists()
