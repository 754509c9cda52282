import re
import shutil
import time
from pathlib import Path

import nbformat
import pandas as pd
from playwright.sync_api import expect

from dmal_utils import Study
from dmal_utils.study.views.form import SETTLE

ROOT = Path(__file__).parents[2]
NOTEBOOK = "notebooks/08_your_own_data.ipynb"
LAB = [
    *("jupyter", "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
    *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    *("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",),
    *("--LabApp.expose_app_in_browser=True", f"--LabApp.default_url=/lab/tree/{NOTEBOOK}"),
]


def wait_for(page, words):
    """The words, and then the moment in which the form ignores a click."""
    expect(page.locator(".dmal-form")).to_contain_text(words)
    time.sleep(2 * SETTLE)


def command(page, name):
    page.evaluate("name => window.jupyterapp.commands.execute(name).then(() => null)", name)


def saved(page, path):
    before = path.stat().st_mtime_ns
    command(page, "docmanager:save")
    assert path.stat().st_mtime_ns > before
    return path.read_text(encoding="utf-8")


def test_an_expert_answers_alone(page, serve, folder):
    address = serve("dmal", "ask", "study.toml", "--expert", "Ann", "-n", "3", "--no-browser")
    page.goto(address.partition("?")[0])
    assert "/login" in page.url and "secret" not in page.content()

    page.goto(address)
    wait_for(page, "What would the cost of care have been, in euros?")
    assert "type_s" not in page.inner_text("body")
    page.get_by_placeholder("Your answer").click()
    page.keyboard.type("900\n12500")  # on, while the next question is being chosen
    wait_for(page, "1 of 3 answered")
    page.get_by_placeholder("Your answer").blur()
    page.get_by_placeholder("Your answer").press("Enter")
    wait_for(page, "Saved: the cost of care is 12500 euros")
    page.keyboard.type("125000\n")
    wait_for(page, "far outside the records")
    page.get_by_role("button", name="Don't know").click()
    wait_for(page, "No further question")
    answers = Study.open(folder / "study.toml").answers
    assert answers.answer.tolist() == ["900 euros", "12500 euros", "don't know"]
    assert set(answers.expert) == {"Ann"}


def test_the_saved_notebook_holds_nothing_from_the_records(page, serve, folder):
    shutil.copytree(ROOT / "docs", folder / "docs")
    notebook = nbformat.read(ROOT / NOTEBOOK, as_version=4)
    parameters = next(c for c in notebook.cells if "parameters" in c.metadata.get("tags", []))
    parameters.source += '\nstudy_file = "../study.toml"'
    (path := folder / NOTEBOOK).parent.mkdir()
    nbformat.write(notebook, path)
    page.set_viewport_size({"width": 1200, "height": 12_000})  # JupyterLab draws only what is seen
    page.goto(serve(*LAB))
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()

    command(page, "notebook:run-all-cells")
    expect(page.get_by_text("No expert has answered yet")).to_be_visible()
    expect(page.locator(".dmal-form")).to_contain_text("Unit secret")
    page.get_by_placeholder("Your answer").fill("900")
    page.get_by_role("button", name="Answer", exact=True).click()
    wait_for(page, "1 answer so far")
    page.keyboard.type("900\n")
    wait_for(page, "2 answers so far")
    text = saved(page, path)
    assert "secret" not in text and "Output()" in text

    records = pd.read_csv(folder / "records.csv")
    records.assign(patient="secret0").to_csv(folder / "records.csv", index=False)
    command(page, "notebook:run-all-cells")
    expect(page.get_by_text(re.compile("'secret0'.* is a duplicate id"))).to_be_visible()
    assert "secret" not in saved(page, path)

    page.get_by_role("link", name="every option").click()
    expect(page.locator(".jp-MarkdownViewer")).to_contain_text("no unmeasured confounding")
