"""The page, and the findings that it is made of."""

import doctest
import json
import re
import tempfile
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study import InputError
from dmal_utils.study.report import parts, publish

SCRIPT = '<script src="//x">alert(1)</script>{{ 7 * 191 }}'


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html.split("</head>")[-1])).split())


@pytest.fixture(scope="module")
def trial():
    """Simulated: pills halve a chance of relapse, and tea raises it. Ward Zed has two patients."""
    rng, n = np.random.default_rng(0), 450
    arm = rng.choice(["none", "pills", "tea"], n)
    chance = pd.Series(arm).map({"none": 0.5, "pills": 0.15, "tea": 0.85})
    table = pd.DataFrame(
        {
            "id": [f"secret{number}" for number in range(n)],
            "age": rng.integers(20, 80, n),
            "ward": ["Zed"] * 2 + list(rng.choice(["A1", "B2"], n - 2)),
            "arm": arm,
            "relapse": np.where(rng.random(n) < chance, "yes", "no"),
        }
    )
    roles = {"treatment": "arm", "outcome": "relapse", "control": "none", "id": "id"}
    study = Study(table, **roles, better="no", covariates=["age"], action_cost={"pills": 0.01})
    return study, table


@pytest.fixture
def quickly(run_cells, monkeypatch, tmp_path):
    """The words of a report, with the notebook's code run here and not in a kernel."""

    def run(findings):
        shown = []
        monkeypatch.setattr(parts, "display_html", lambda html, raw: shown.append(html))
        run_cells(publish._FOLDER / "report.ipynb", {"findings": json.dumps(findings)})
        return "".join(shown)

    def quickly(study, *targets, **options):
        return words(study.report(tmp_path / "r.html", *targets, **options).read_text("utf-8"))

    monkeypatch.setattr(publish, "_page", run)
    return quickly


def test_a_study_in_memory_gives_one_page_that_tells_of_no_unit(
    fitted, clinic, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(tmp_path)
    names = {name: SCRIPT + name for name in ("age", "treat", "y")}
    study = fitted(records=clinic.assign(id="secret" + clinic.id), labels=names)
    first = study.suggest().iloc[0]
    study.answer(first.unit, first.action, 1, expert=SCRIPT)
    study.rule()
    monkeypatch.delattr("dmal_utils.model.posterior.sample")

    html = study.report().read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["report.html"]
    assert "secret" not in html and str(tmp_path) not in html and "1337" not in html
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(html)
    assert not [tag for tag, attributes in tags if tag == "script" or "src" in attributes]
    assert all(each["href"].startswith(("#", "data:")) for _, each in tags if "href" in each)
    said = words(html)
    assert said.startswith(f"The effect of {SCRIPT}treat on {SCRIPT}y From 60 records")
    assert f"varies with {SCRIPT}age" in said and "The answers changed the choice for" in said


def test_the_finding_has_the_summarys_numbers_and_the_right_direction(trial, quickly):
    study, _ = trial
    said = quickly(study)
    assert "“pills” appears to do better than “none”, after costs" in said
    assert "“tea” appears to do worse than “none”" in said
    stated = re.findall(r"by an estimated (\S+) percentage points", said)
    summary = study.summary().query("group == 'all'")
    assert list(map(float, stated)) == pytest.approx((100 * summary.effect).tolist(), abs=0.51)
    clear = study.decide().query("status == 'clear' and action == 'pills'")
    assert f"“pills” looks clearly best {len(clear)} " in said


def test_units_and_tiny_groups_appear_only_when_asked_for(trial, quickly):
    study, table = trial
    said = quickly(study, by="ward")
    assert "ward = A1" in said and "fewer than 10 cases are left out" in said
    assert "Zed" not in said and "secret" not in said
    with pytest.raises(InputError, match="fewer than 10 targets"):
        quickly(study, table.head(3))
    said = quickly(study, table.head(3).set_index("id"), by="ward", units=True)
    assert "ward = Zed" in said and "secret2" in said and "secret3" not in said


def test_with_too_few_records_for_a_rule_the_rest_is_there(make, clinic, quickly):
    said = quickly(make(clinic.groupby("treat").head(6), covariates=["age"]))
    assert "There is no rule to show. Too few records" in said and "hash of the records" in said


def test_it_replaces_a_report_and_no_other_file(trial, quickly, tmp_path):
    study, _ = trial
    assert "depth 2" in quickly(study) and "depth 1" in quickly(study, depth=1)
    with pytest.raises(InputError, match="`depth` must"):
        quickly(study, depth=0)
    (tmp_path / "mine.html").write_text("<!DOCTYPE html>")
    for name, cause in {"mine.html": "no report", "r.csv": ".html", "no/r.html": "folder"}.items():
        with pytest.raises(InputError, match=cause):
            study.report(tmp_path / name)
    assert (tmp_path / "mine.html").read_text() == "<!DOCTYPE html>"


def test_an_interval_is_drawn_to_scale():
    interval = {"middle": 1, "low": -1, "high": 3, "words": ""}
    html = parts.intervals([parts.Estimate("", "", interval, "", "open", break_even=2)], "", "")
    at = {kind: float(left) for kind, left in re.findall(r'"(\w+)" style="left:([\d.]+)%', html)}
    step = at["dot"] - at["zero"]
    assert step > 0
    assert [at["range"], at["cost"]] == pytest.approx([at["zero"] - step, at["dot"] + step])
    assert not doctest.testmod(parts).failed


def test_the_best_action_comes_first_and_a_tie_is_not_called_better(trial, quickly):
    _, table = trial
    roles = {"treatment": "arm", "outcome": "relapse", "control": "none", "covariates": ["age"]}
    said = quickly(Study(table, **roles, better="yes", margin=0.9), tolerance=np.float32(0.1))
    assert said.index("“tea” appears to do better") < said.index("“pills” appears to do worse")
    assert "is clearly a safe choice" in said and "looks clearly" not in said


def test_targets_in_the_place_of_the_path_are_refused(trial):
    study, table = trial
    with pytest.raises(InputError, match="takes its path first"):
        study.report(table)


def test_answers_from_before_a_new_action_are_a_caution(make, arms, quickly, tmp_path):
    earlier, path = arms[arms.treat != "diet, öl"], tmp_path / "answers.csv"
    make(earlier, answers=path).answer(earlier.id.iloc[0], "drug", 1)
    assert "1 answer from a time when it had fewer actions" in quickly(make(arms, answers=path))
