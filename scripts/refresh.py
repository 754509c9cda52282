"""`make notebooks`: rerun at full size, and refresh the committed outputs, figures and claims."""

import shutil
import sys
from pathlib import Path

import nbformat
from claims_tables import RESULTS, publish_claims

from dmal_utils.reproduce import reproduce
from dmal_utils.reproduce.plan import ReproduceError, plan

OUT = Path("output")  # The notebooks' own default, so that they print what a reader's run prints.
COMMITTED = {"figures": Path("figures"), "results": RESULTS}
WIDGET = "application/vnd.jupyter.widget-view+json"


def with_outputs(source: Path, executed: Path) -> nbformat.NotebookNode:
    """`source` with the outputs of `executed`, and nothing else that papermill added."""
    notebook = nbformat.read(source, as_version=4)
    ran = {cell.id: cell for cell in nbformat.read(executed, as_version=4).cells}
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, start=1):
        if cell.source != ran[cell.id].source:
            raise ReproduceError(f"{source.name} was edited while it ran.")
        cell.execution_count = count
        cell.metadata.pop("execution", None)
        cell.outputs = [each for each in ran[cell.id].outputs if WIDGET not in each.get("data", {})]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    notebook.metadata.pop("widgets", None)
    return notebook


def refresh(only: str | None = None) -> None:
    jobs = plan(only=only)
    reproduce(jobs, OUT)
    for job in jobs:
        nbformat.write(with_outputs(job.path, OUT / job.path.name), job.path)
        for kind, folder in COMMITTED.items():
            folder.mkdir(exist_ok=True)
            for old in folder.glob(f"{job.name}_*"):
                old.unlink()
            for new in (OUT / kind).glob(f"{job.name}_*"):
                shutil.copy(new, folder)
    publish_claims()


if __name__ == "__main__":
    try:
        refresh(*sys.argv[1:])
    except ReproduceError as error:
        sys.exit(f"Error: {error}")
