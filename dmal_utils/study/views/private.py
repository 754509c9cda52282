"""Keeping her rows out of version control while she works in a tracked notebook."""

import os
from pathlib import Path

from IPython import get_ipython
from IPython.display import display
from ipywidgets import Output


def show_unsaved(*objects: object) -> None:
    """Display them so that saving the open notebook does not store them in its file.

    An editor does not save what is inside a widget. A batch run writes a copy of the notebook to
    a place of her choosing, and has nobody to show a widget to, so there they are plain outputs.
    """
    in_vs_code = "__vsc_ipynb_file__" in getattr(get_ipython(), "user_ns", ())
    in_editor = in_vs_code or "JPY_SESSION_NAME" in os.environ
    if not in_editor:
        display(*objects)
        return
    display(area := Output())
    with area:
        display(*objects)


def untracked_folder(path: str | os.PathLike[str]) -> Path:
    """A folder whose contents git ignores, wherever it is."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
