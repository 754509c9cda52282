"""A finished run's `claims.csv` and its self-contained `report.html`."""

import platform
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader

from dmal_utils.reproduce.plan import Job

COLUMNS = ["notebook", "claim", "measured", "low", "high", "holds"]
_PACKAGES = ["dmal-utils", "numpy", "scipy", "pandas", "numba", "GPy", "pystan", "papermill"]


def read_claims(results: Path, names: Sequence[str]) -> pd.DataFrame:
    """The claims of the named notebooks. Not every notebook makes any."""
    files = [results / f"{name}_claims.csv" for name in names]
    tables = [pd.read_csv(file)[COLUMNS] for file in files if file.exists()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def write_report(jobs: Sequence[Job], seconds: Mapping[str, float], out: Path) -> pd.DataFrame:
    """Write both files, and return the claims."""
    claims = read_claims(out / "results", [job.name for job in jobs])
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("report.html.j2").render(
        jobs=jobs,
        seconds=seconds,
        claims=claims.to_dict("records"),
        figures={job.name: _figures(out, job) for job in jobs},
        versions={"Python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
    )
    claims.to_csv(out / "claims.csv", index=False)
    (out / "report.html").write_text(page, encoding="utf-8")
    return claims


def _figures(out: Path, job: Job) -> dict[str, str]:
    """Each figure's name and its PNG in base 64, in the order in which they were drawn."""
    files = sorted(out.glob(f"figures/{job.name}_*.png"), key=lambda file: file.stat().st_mtime)
    return {file.stem: b64encode(file.read_bytes()).decode() for file in files}


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
