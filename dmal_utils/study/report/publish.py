"""From the findings to a file: papermill runs the notebook in memory, and nbconvert lays it out."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager
from nbconvert import TemplateExporter

from dmal_utils.study.answers import disk
from dmal_utils.study.errors import InputError
from dmal_utils.study.kernel import ThisPython, encrypted

_FOLDER = Path(__file__).parent
_OPENING = b"<!DOCTYPE html>\n<!-- A report by dmal-utils. A new one may replace it. -->\n"


class _Kernel(AsyncKernelManager):
    def _kernel_spec_manager_default(self) -> ThisPython:
        return ThisPython()


def checked(path: str | os.PathLike[str]) -> Path:
    """A report replaces an earlier report, and no other file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError('A report takes its path first, as in report("report.html", targets).')
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not _is_report(path):
        raise InputError(f"{path} exists, and is no report. Choose another name.")
    return path


def publish(findings: Mapping[str, Any], path: Path) -> None:
    page = _OPENING + _page(findings).encode()
    real = checked(path).resolve()
    try:
        disk.write(real, page, like=real)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _page(findings: Mapping[str, Any]) -> str:
    logging.getLogger("papermill.translators").setLevel(logging.ERROR)  # it would ask for Black
    executed = papermill.execute_notebook(
        nbformat.read(_FOLDER / "report.ipynb", as_version=4),
        None,
        {"findings": json.dumps(findings)},
        progress_bar=False,
        kernel_manager_class=_Kernel,
        config=encrypted(),
    )
    exporter = TemplateExporter(raw_template=(_FOLDER / "page.html.j2").read_text(encoding="utf-8"))
    return exporter.from_notebook_node(executed, {"findings": findings})[0]


def _is_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_OPENING)) == _OPENING
    except OSError:
        return False
