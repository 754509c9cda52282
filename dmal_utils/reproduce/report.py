"""A finished run's `claims.csv` and its self-contained `report.html`."""

import platform
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader
from PIL import Image

from dmal_utils.notebook.locations import CAPTION_KEY
from dmal_utils.reproduce.plan import Job

COLUMNS = ["notebook", "claim", "measured", "low", "high", "holds"]
VERDICTS = ("yes", "no", "inconclusive")
_PACKAGES = ["dmal-utils", "numpy", "scipy", "pandas", "numba", "GPy", "pystan", "papermill"]


class Picture(NamedTuple):
    caption: str
    base64: str


def read_claims(results: Path, names: Sequence[str]) -> pd.DataFrame:
    """The claims of the named notebooks. Not every notebook makes any."""
    files = [results / f"{name}_claims.csv" for name in names]
    tables = [pd.read_csv(file)[COLUMNS] for file in files if file.exists()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def tally(claims: pd.DataFrame) -> str:
    """For example, "5 yes, 2 no, 0 inconclusive"."""
    return ", ".join(f"{sum(claims['holds'] == verdict)} {verdict}" for verdict in VERDICTS)


def measurement(row: Any) -> str:
    """A claim's value, with its interval unless that is too narrow to show."""
    value, low, high = (f"{number:.3g}" for number in (row.measured, row.low, row.high))
    return value if low == high else f"{value} ({low} to {high})"


def write_report(jobs: Sequence[Job], seconds: Mapping[str, float], out: Path) -> pd.DataFrame:
    """Write both files, and return the claims."""
    claims = read_claims(out / "results", [job.name for job in jobs])
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("report.html.j2").render(
        jobs=jobs,
        seconds=seconds,
        claims=claims,
        claims_of=dict(list(claims.groupby("notebook"))),
        tally=tally,
        measurement=measurement,
        pictures={job.name: _pictures(out, job) for job in jobs},
        versions={"Python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
    )
    claims.to_csv(out / "claims.csv", index=False)
    (out / "report.html").write_text(page, encoding="utf-8")
    return claims


def _pictures(out: Path, job: Job) -> list[Picture]:
    """A notebook's figures, in the order in which they were drawn."""
    files = sorted(out.glob(f"figures/{job.name}_*.png"), key=lambda file: file.stat().st_mtime)
    return [Picture(_caption(file, job), b64encode(file.read_bytes()).decode()) for file in files]


def _caption(file: Path, job: Job) -> str:
    """The caption that a figure was saved with, or else its name."""
    name = file.stem.removeprefix(f"{job.name}_").replace("_", " ").capitalize()
    with Image.open(file) as image:
        return image.info.get(CAPTION_KEY) or name


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
