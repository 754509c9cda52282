"""A real browser, which can reach nothing but this computer, and servers for it to visit."""

import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from dmal_utils.processes import kill_tree

PATIENCE = 180  # seconds; the first fit on a new machine compiles the model
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
STUDY = """records = "records.csv"
id = "patient"
treatment = "t"
outcome = "y"
better = "lower"
covariates = ["age"]

[labels]
age = { name = "Age", unit = "years" }
y = { name = "the cost of care", unit = "euros" }
t = { name = "the therapy", values = { 0 = "rest", 1 = "surgery" } }
"""


@pytest.fixture
def page():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.fail("These tests need Chromium or Chrome, on the PATH or named by CHROMIUM.")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        browser_page = browser.new_page(viewport={"width": 1200, "height": 900})
        browser_page.set_default_timeout(1000 * PATIENCE)
        yield browser_page
        browser.close()


@pytest.fixture
def folder(tmp_path):
    """It holds simulated records, whose ids all begin with "secret", and their study file."""
    rng = np.random.default_rng(0)
    records = pd.DataFrame({"patient": [f"secret{n}" for n in range(40)], "t": [0, 1] * 20})
    records = records.assign(age=rng.integers(20, 80, 40), y=rng.integers(100, 20_000, 40))
    (folder := tmp_path / "clone").mkdir()
    records.to_csv(folder / "records.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture
def serve(folder, tmp_path):
    """Start one of this environment's programs in `folder`, and return the address it prints."""
    started = []
    scripts = os.path.dirname(sys.executable)
    own = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | own | {"PATH": scripts + os.pathsep + os.environ["PATH"]}

    def serve(*command):
        with (log := tmp_path / "server.log").open("w") as stream:
            server = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=stream, stderr=stream
            )
        started.append(server)
        deadline = time.monotonic() + PATIENCE
        while not (address := re.search(r"http://127\S+token=\w+", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        return address[0]

    yield serve
    for server in started:
        server.terminate()
        try:
            server.wait(10)
        finally:
            if server.poll() is None:
                kill_tree(server.pid)
