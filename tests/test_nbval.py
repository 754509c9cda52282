"""The notebook check can fail: its rules, the notebooks' own tolerances, and a real nbval run."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

ROOT = Path(__file__).parents[1]
rules = SimpleNamespace(**runpy.run_path(ROOT / "conftest.py"))

FRESH = "action 1 gains 0.104 in 900 runs, 75% correct"
CLAIM = "k = 2 loses under 0.05 0.030 0.003 0.048 yes"
LOOSE = {"tags": ["monte-carlo"]}
COUNT = {"counts": {r"\d+ runs": 20}}
HUGE = {"absolute": 0.6, "relative": 0.6}
UNDER = {"thresholds": {"under": [0.05]}}


@pytest.mark.parametrize(
    ("old", "new", "tolerance", "passes"),
    [
        ("0.104", "0.111", {}, True),
        ("75%", "76%", {}, True),
        ("0.104", "0.134", {}, False),
        ("0.104", "-0.104", {}, False),
        ("0.104", "nan", {}, False),
        ("75%", "85%", {}, False),
        ("gains", "loses", {}, False),
        ("correct", "correct 1", {}, False),
        ("0.104", "0.134", {"lines": {"gains": 0.05}}, True),
        ("0.104", "0.134", {"lines": {"loses": 0.05}}, False),
        ("0.104", "0.134", {"absolute": 0.05}, True),
        ("0.104", "0.111", {"absolute": 0, "relative": 0}, False),
        ("action 1", "action 0", {}, False),
        ("action 1", "action 0", {"absolute": 5} | COUNT, False),
        ("900", "901", HUGE, False),
        ("900", "920", COUNT, True),
        ("900", "921", COUNT, False),
    ],
)
def test_measurements_and_named_counts_may_move_but_labels_may_not(old, new, tolerance, passes):
    assert rules.Tolerance(**tolerance).accepts(FRESH, FRESH.replace(old, new)) == passes


@pytest.mark.parametrize(
    ("old", "new", "tolerance", "passes"),
    [
        ("0.030 0.003", "0.005 -0.022", HUGE | UNDER, True),
        ("0.030 0.003", "0.004 -0.022", HUGE | UNDER, False),
        ("0.003", "-0.047", HUGE, True),
        ("0.003", "-0.048", HUGE, False),
        ("under 0.05", "under 0.06", UNDER, False),
        ("k = 2", "k = 1", UNDER, False),
        ("yes", "no", UNDER, False),
        ("yes", "inconclusive", UNDER, False),
        ("0.048 yes", "0.049 inconclusive", UNDER, False),
        ("0.048 yes", "0.052 inconclusive", UNDER, True),
        ("0.048 yes", "0.052 no", UNDER, False),
        ("0.003 0.048 yes", "-0.001 0.048 inconclusive", UNDER, False),
    ],
)
def test_no_tolerance_dwarfs_a_claims_threshold(old, new, tolerance, passes):
    assert rules.Tolerance(**tolerance).accepts(CLAIM, CLAIM.replace(old, new)) == passes


@pytest.mark.parametrize("fresh, passes", [("2.1 0.9 3.3", True), ("1.8 0.6 3.0", False)])
def test_a_rough_estimate_may_move_by_a_third_of_its_interval(fresh, passes):
    tolerance = rules.Tolerance(absolute=5, thresholds={"under 0.5": [0.5]})
    stored = "The gap is under 0.5 2.7 1.5 3.9 no"
    assert tolerance.accepts(stored, f"The gap is under 0.5 {fresh} no") == passes


def tolerant_cells(number):
    (path,) = ROOT.glob(f"notebooks/{number:02}_*.ipynb")
    for cell in nbformat.read(path, as_version=4).cells:
        if "monte-carlo" in cell.metadata.get("tags", []):
            yield cell, rules.Tolerance(**cell.metadata.get("tolerance", {}))


def test_noise_between_two_processors_passes_though_it_changes_a_verdict():
    *_, (_, tolerance) = tolerant_cells(3)
    text = "Binary outcomes: decision error beats targeted information gain"
    one, other = f"{text} 0.004 -0.006 0.013 inconclusive", f"{text} 0.011 0.001 0.022 yes"
    assert tolerance.accepts(one, other) and tolerance.accepts(other, one)


@pytest.mark.parametrize("number", range(1, 7))
def test_each_claim_of_the_paper_fails_if_it_moves_by_its_threshold(number):
    *_, (cell, tolerance) = tolerant_cells(number)
    in_code = set(map(float, re.findall(r"(?:above|below)=(-?[\d.]+)", cell.source)))
    assert in_code <= {0}.union(*tolerance.thresholds.values())
    claims = list(filter(None, map(rules.CLAIM.fullmatch, rules.shown_lines(cell.outputs))))
    assert all(any(words in claim["text"] for claim in claims) for words in tolerance.thresholds)
    assert claims
    for claim in claims:
        own = [each for words, each in tolerance.thresholds.items() if words in claim["text"]]
        step = abs(own[0][0]) if own else 0.06
        numbers = (f"{float(claim[name]) + step:.3f}" for name in ("measured", "low", "high"))
        assert not tolerance.accepts(claim[0], " ".join([claim["text"], *numbers, claim["holds"]]))


@pytest.mark.parametrize("number", range(1, 7))
def test_each_share_in_the_papers_tables_fails_if_it_moves_by_six_points(number):
    shares = 0
    for cell, tolerance in tolerant_cells(number):
        for line in rules.shown_lines(cell.outputs):
            for share in re.finditer(r"(?<= )0\.\d{2,}(?= |$)", line):
                moved = f"{line[: share.start()]}{float(share[0]) + 0.06:.3f}{line[share.end() :]}"
                assert not tolerance.accepts(line, moved)
                shares += 1
    assert shares


def printing(stored, metadata, source=f"print({FRESH!r})"):
    output = new_output("stream", name="stdout", text=stored + "\n")
    return new_code_cell(source, metadata=metadata, execution_count=1, outputs=[output])


def table(stored_html):
    source = "display({'text/plain': 'gain 0.104', 'text/html': '<td>0.104</td>'}, raw=True)"
    output = new_output("display_data", {"text/plain": "gain 0.104", "text/html": stored_html})
    return new_code_cell(source, metadata=LOOSE, execution_count=1, outputs=[output])


def test_a_changed_number_or_verdict_fails_and_monte_carlo_noise_passes(tmp_path):
    with_bar = "from tqdm.auto import tqdm; list(tqdm(range(3))); print('done')"
    cells = [
        (printing(FRESH, {}), True),
        (printing(FRESH.replace("0.104", "0.105"), {}), False),
        (printing(FRESH.replace("0.104", " 0.111"), LOOSE), True),
        (printing(FRESH.replace("action 1", "action 0"), LOOSE), False),
        (printing(FRESH.replace("900", "910"), LOOSE | {"tolerance": COUNT}), True),
        (printing(FRESH + "\nmore", LOOSE), False),
        (printing(CLAIM.replace("yes", "no"), LOOSE, f"print({CLAIM!r})"), False),
        (table("<td>0.109</td>"), True),
        (table("<td>0.204</td>"), False),
        (printing("done", {}, with_bar), True),
        (printing("not done", {}, with_bar), False),
        (new_code_cell("print('never run')"), False),
    ]
    nbformat.write(new_notebook(cells=[cell for cell, _ in cells]), tmp_path / "stored.ipynb")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "--nbval", "--nbval-current-env"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    verdicts = re.findall(r"Cell \d+ (PASSED|FAILED)", printed)
    assert verdicts == ["PASSED" if passes else "FAILED" for _, passes in cells]
