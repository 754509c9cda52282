"""Executing notebooks with papermill, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from dmal_utils.notebook.locations import DRAFTS_VARIABLE
from dmal_utils.notebook.repetitions import SCHEDULER_VARIABLE
from dmal_utils.processes import kill_tree
from dmal_utils.reproduce.folder import OutputFolder
from dmal_utils.reproduce.plan import Job, ReproduceError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Beside JupyterLab, importing jsonschema builds a parser of web addresses, which takes two seconds
# for each notebook. No notebook's schema needs it, and jsonschema does without.
_PAPERMILL = """
import sys
sys.modules["rfc3987_syntax"] = None
from papermill.cli import papermill
papermill()
"""


def check_scheduler(address: str, say: Callable[[str], None]) -> None:
    """Fail now, and not in each notebook, if the Dask scheduler cannot be reached."""
    try:
        from distributed import Client
    except ImportError:
        raise ReproduceError("--scheduler needs Dask: pip install distributed") from None
    try:
        with Client(address, timeout=10) as client:
            workers = len(client.nthreads())
    except (OSError, ValueError) as error:
        raise ReproduceError(f"--scheduler: cannot use {address}: {error}") from error
    say(f"The cluster has {workers} workers." if workers else "Waiting for the cluster's workers.")


def execute(
    jobs: Sequence[Job], out: OutputFolder, *, scheduler: str | None, say: Callable[[str], None]
) -> dict[str, float]:
    """The seconds that each job took. A failure is raised once the other jobs have finished."""
    # A second notebook fills the core that one leaves idle while it imports, samples or draws.
    # Those without workers go first, so that the last one to finish can use every core.
    waiting = sorted(jobs, key=lambda job: "workers" in job.defaults)
    one_core = any(job.size == "full" and job.overrides.get("workers") == 1 for job in jobs)
    at_once = 1 if one_core else min(len(jobs), 2)
    running: dict[subprocess.Popen[bytes], tuple[Job, float]] = {}
    seconds, failed = {}, []
    with TemporaryDirectory(prefix="dmal", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        environment = (_ONE_THREAD if at_once > 1 else {}) | _environment(scratch, scheduler)
        try:
            while waiting or running:
                if waiting and len(running) < at_once:
                    job = waiting.pop(0)
                    say(f"{job.name} started")
                    running[_start(job, out, scratch, environment)] = job, time.monotonic()
                time.sleep(0.05)
                for process in [each for each in running if each.poll() is not None]:
                    job, start = running.pop(process)
                    seconds[job.name] = time.monotonic() - start
                    out.publish(job.name)
                    if process.returncode:
                        failed.append(f"{job.name} failed: {_cause(job, out.drafts, scratch)}")
                    ending = "FAILED after" if process.returncode else "finished in"
                    say(f"{job.name} {ending} {seconds[job.name]:.0f} s")
        finally:
            for process in running:
                kill_tree(process.pid)
                process.wait()
    if failed:
        raise ReproduceError("\n".join([*failed, f"No report was written. See {out.path}."]))
    return seconds


def _environment(scratch: Path, scheduler: str | None) -> dict[str, str]:
    # First on Jupyter's path, so that "python3" is this Python whatever else is installed.
    kernel = scratch / "kernels" / "python3"
    kernel.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    specification = {"argv": command, "display_name": "Python 3", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(specification))
    path = os.pathsep.join(filter(None, [str(scratch), os.environ.get("JUPYTER_PATH")]))
    return os.environ | {
        "JUPYTER_PATH": path,
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "PYTHONSAFEPATH": "1",  # A random.py in the user's folder must not replace Python's.
        "TMPDIR": str(scratch),  # A kernel that is killed cannot clear up after itself.
        SCHEDULER_VARIABLE: scheduler or "",
    }


def _start(
    job: Job, out: OutputFolder, scratch: Path, environment: dict[str, str]
) -> subprocess.Popen[bytes]:
    # papermill takes braces in a path for a template.
    paths = [
        str(path.absolute()).replace("{", "{{").replace("}", "}}")
        for path in (job.path, out.drafts / job.path.name)
    ]
    parameters = yaml.safe_dump(job.overrides | {"out": str(out.path)})
    options = ["--kernel", "python3", "--no-progress-bar", "--no-request-save-on-cell-execute"]
    with (scratch / job.name).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-c", _PAPERMILL, *paths, *options, "--parameters_yaml", parameters],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment | {DRAFTS_VARIABLE: str(out.drafts.absolute())},
            start_new_session=True,  # Ctrl-C reaches only us, so the tree is whole when we end it.
        )


def _cause(job: Job, drafts: Path, scratch: Path) -> str:
    """The error of the cell that failed, or else papermill's last line."""
    executed = drafts / job.path.name
    for cell in json.loads(executed.read_bytes())["cells"] if executed.exists() else []:
        for output in cell.get("outputs", []):
            if output["output_type"] == "error":
                return f"{output['ename']}: {output['evalue']}"
    log = (scratch / job.name).read_text(encoding="utf-8", errors="replace")
    return log.strip().rpartition("\n")[2]
