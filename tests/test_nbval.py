"""The notebook check can fail: real nbval runs, on notebooks whose stored output is known."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

FRESH = "gain 0.104 (0.003 to 0.150) in 900 runs, 75% correct: yes"
LOOSE = {"tags": ["monte-carlo"]}
# What is stored, the cell's metadata, and whether nbval should pass it.
CASES = [
    (FRESH, {}, True),
    (FRESH.replace("0.104", "0.105"), {}, False),
    ("gain  0.111 (0.002  to 0.141) in 900 runs, 76% correct: yes", LOOSE, True),
    (FRESH.replace("0.104", "0.134"), LOOSE, False),
    (FRESH.replace("0.104", "-0.104"), LOOSE, False),
    (FRESH.replace("0.104", "nan"), LOOSE, False),
    (FRESH.replace("900", "800"), LOOSE, False),
    (FRESH.replace("75%", "85%"), LOOSE, False),
    (FRESH.replace("yes", "no"), LOOSE, False),
    (FRESH.replace("yes", "inconclusive"), LOOSE, False),
    (FRESH.replace("yes", "inconclusive").replace("0.003", "0.004"), LOOSE, False),
    (FRESH.replace("yes", "inconclusive").replace("0.003", "-0.002"), LOOSE, True),
    (FRESH.replace("yes", "no").replace("0.003", "-0.002"), LOOSE, False),
    (FRESH + " 1", LOOSE, False),
    (FRESH + "\nmore", LOOSE, False),
    (FRESH.replace("0.104", "0.134"), LOOSE | {"tolerance": {"lines": {"gain": 0.05}}}, True),
    (FRESH.replace("0.104", "0.134"), LOOSE | {"tolerance": {"lines": {"loss": 0.05}}}, False),
    (FRESH.replace("0.104", "0.134"), LOOSE | {"tolerance": {"absolute": 0.05}}, True),
    (FRESH.replace("0.104", "0.111"), LOOSE | {"tolerance": {"absolute": 0, "relative": 0}}, False),
]


def printing(stored, metadata, source=f"print({FRESH!r})"):
    output = new_output("stream", name="stdout", text=stored + "\n")
    return new_code_cell(source, metadata=metadata, execution_count=1, outputs=[output])


def table(stored_html):
    source = "display({'text/plain': 'gain 0.104', 'text/html': '<td>0.104</td>'}, raw=True)"
    output = new_output("display_data", {"text/plain": "gain 0.104", "text/html": stored_html})
    return new_code_cell(source, metadata=LOOSE, execution_count=1, outputs=[output])


def test_a_changed_number_or_verdict_fails_and_monte_carlo_noise_passes(tmp_path):
    with_bar = "from tqdm.auto import tqdm; list(tqdm(range(3))); print('done')"
    cells = [(printing(stored, metadata), passes) for stored, metadata, passes in CASES] + [
        (table("<td>0.109</td>"), True),
        (table("<td>0.204</td>"), False),
        (printing("done", {}, with_bar), True),
        (printing("not done", {}, with_bar), False),
        (new_code_cell("print('never run')"), False),
    ]
    nbformat.write(new_notebook(cells=[cell for cell, _ in cells]), tmp_path / "stored.ipynb")
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "--nbval", "--nbval-current-env"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    verdicts = re.findall(r"Cell \d+ (PASSED|FAILED)", printed)
    assert verdicts == ["PASSED" if passes else "FAILED" for _, passes in cells]
