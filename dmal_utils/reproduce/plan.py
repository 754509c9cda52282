"""Which notebooks to run and with which parameters, checked before any of them starts."""

import json
from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from dmal_utils.notebook.locations import NOTEBOOKS

Size = Literal["full", "quick", "tiny"]


class ReproduceError(Exception):
    """A run that was refused or failed, with a message for the person who started it."""


@dataclass(frozen=True)
class Job:
    """A notebook with its `defaults`, and the `overrides` that `size` and the user set."""

    path: Path
    title: str
    size: Size
    defaults: dict[str, Any]
    overrides: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def parameters(self) -> dict[str, Any]:
        return self.defaults | self.overrides

    @property
    def changed(self) -> list[str]:
        """The parameters that differ from their defaults in a way that can change a result."""
        differing = [name for name, value in self.overrides.items() if value != self.defaults[name]]
        return [name for name in differing if name != "workers"]


def plan(
    *,
    only: str | None = None,
    size: Size = "full",
    given: Mapping[str, str] | None = None,
    folder: Path = NOTEBOOKS,
) -> list[Job]:
    """A job for each notebook that `only` selects. `given` holds values as they were typed."""
    given = given or {}
    if "out" in given:
        raise ReproduceError("Set the output folder with --out, not with -p out.")
    jobs = [_job(path, size, given) for path in _select(only, folder)]
    declared = {name for job in jobs for name in job.defaults} - {"out"}
    if unknown := sorted(given.keys() - declared):
        raise ReproduceError(
            f"No selected notebook declares {', '.join(unknown)}. "
            f"They declare {', '.join(sorted(declared))}."
        )
    return jobs


def _select(only: str | None, folder: Path) -> list[Path]:
    paths = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
    if only is None:
        return paths
    known = {key: path for path in paths for key in (path.name[:2], path.stem, path.name)}
    wanted = [word.strip().zfill(2) if word.strip() else "" for word in only.split(",")]
    for word in wanted:
        if word not in known:
            names = ", ".join(path.stem for path in paths)
            raise ReproduceError(f"--only: there is no notebook {word!r}. There are {names}.")
    return sorted({known[word] for word in wanted})


def _job(path: Path, size: Size, given: Mapping[str, str]) -> Job:
    notebook = json.loads(path.read_bytes())
    defaults: dict[str, Any] = {}
    exec(_tagged(notebook, "parameters"), {}, defaults)
    overrides = {} if size == "full" else dict(notebook["metadata"]["dmal"][size])
    if size != "full" and "workers" in defaults:
        overrides["workers"] = 1  # At this size, workers take longer to start than they save.
    try:
        for name in given.keys() & defaults.keys():
            overrides[name] = _read(name, given[name], like=defaults[name])
        exec(_tagged(notebook, "limits"), defaults | overrides)
    except ValueError as error:
        raise ReproduceError(f"{path.stem}: {error}") from error
    title = "".join(notebook["cells"][0]["source"]).partition("\n")[0].lstrip("# ")
    return Job(path, title, size, defaults, overrides)


def _tagged(notebook: dict[str, Any], tag: str) -> str:
    cells = [cell for cell in notebook["cells"] if tag in cell["metadata"].get("tags", [])]
    return "\n".join("".join(cell["source"]) for cell in cells)


def _read(name: str, text: str, *, like: Any) -> Any:
    """`text` as a value of the same kind as the default `like`."""
    # With no default to go by, a column named 2020 or a label 01 must stay as it was typed.
    if isinstance(like, str) or (like is None and not text.startswith(("[", "{"))):
        return text
    value = _literal(text)
    if isinstance(like, list | tuple):
        if isinstance(value, list | tuple):
            return list(value)
        return [_literal(item.strip()) for item in text.strip("[]").split(",")]
    if isinstance(like, bool):
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not {text!r}.")
        return text.lower() == "true"
    if isinstance(like, int | float) and type(value) not in (int, float):
        raise ValueError(f"{name} must be one number, not {text!r}.")
    return value


def _literal(text: str) -> Any:
    try:
        return literal_eval(text)
    except (ValueError, SyntaxError):
        return text
