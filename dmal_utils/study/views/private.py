"""Keeping the analyst's rows out of version control, while they work in a tracked notebook."""

import hashlib
import os
from pathlib import Path

from IPython import get_ipython
from IPython.display import display
from ipywidgets import Output

from dmal_utils.study.reading.cohort import Cohort

_open_areas: list[Output] = []


def keep_outputs_unsaved() -> None:
    """From here on, saving the open notebook stores no table, warning or traceback in its file.

    Each cell's output goes into a widget, whose contents an editor does not save. A batch run
    writes a copy of the notebook elsewhere, and has nobody to show a widget to, so it is left be.
    """
    shell = get_ipython()
    if shell and ("JPY_SESSION_NAME" in os.environ or "__vsc_ipynb_file__" in shell.user_ns):
        shell.events.register("pre_run_cell", _open_area)
        shell.events.register("post_run_cell", _close_area)
        _open_area()


def _open_area(_: object = None) -> None:
    if not _open_areas:
        display(area := Output())
        area.__enter__()
        _open_areas.append(area)


def _close_area(_: object) -> None:
    while _open_areas:
        _open_areas.pop().__exit__(None, None, None)


def decisions_path(folder: Path, cohort: Cohort, source: str, targets: str | None) -> Path:
    """A file of its own for this study and these targets, in a folder that git ignores.

    `source` is the study file or the records.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    columns = [cohort.actions.name, cohort.outcome.name, *(each.name for each in cohort.columns)]
    study = [os.path.abspath(source), cohort.outcome.direction, *columns]
    digest = hashlib.sha256(repr(study).encode())
    name = Path(source).stem
    if targets:
        digest.update(Path(targets).expanduser().read_bytes())
        name += f"_for_{Path(targets).stem}"
    return folder / f"{name}_decisions_{digest.hexdigest()[:6]}.csv"
