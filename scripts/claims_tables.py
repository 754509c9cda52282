"""Write every stored claim to docs/claims.md, and the headline ones to the README.

`refresh.py` ends with this. Run it alone to rewrite both tables without running a notebook.
"""

import re
from pathlib import Path

import pandas as pd

from dmal_utils.reproduce.plan import Job, ReproduceError, plan
from dmal_utils.reproduce.report import measurement, read_claims, tally

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "data" / "results"

# The README's claims, in its order: a notebook's number, and how the claim starts.
HEADLINES = [
    ("02", "Imbalance and observed error rise together"),
    ("02", "Low estimated error means low observed error"),
    ("03", "Binary outcomes: decision error beats random questions"),
    ("04", "Raw outcomes: decision error beats random questions"),
    ("04", "Centred outcomes: decision error beats random questions"),
    ("04", "Raw outcomes: decision error is within 0.03"),
    ("06", "Decision error beats random comparisons (treated right)"),
    ("01", "Theorem 2 as stated"),
    ("07", "ACIC 2016: root PEHE is under the best published"),
    ("09", "Any expert outside the model, each setting: under 10% of clear"),
    ("09", "A good expert keeps 70%"),
]


def headlines(claims: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for number, start in HEADLINES:
        found = claims[claims.notebook.str.startswith(number) & claims.claim.str.startswith(start)]
        if len(found) != 1:
            raise ReproduceError(
                f"HEADLINES needs one claim of {number} that starts {start!r}, not {len(found)}."
            )
        rows.append(found)
    return pd.concat(rows)


def table(claims: pd.DataFrame, *, notebooks: str) -> str:
    """A Markdown table, whose links go to the folder `notebooks`."""
    lines = ["| Notebook | Claim | Measured (95% interval) | Holds |", "|---|---|---|---|"]
    for row in claims.itertuples():
        link = f"[{row.notebook[:2]}]({notebooks}/{row.notebook}.ipynb)"
        text = row.claim.replace("|", r"\|")
        lines.append(f"| {link} | {text} | {measurement(row)} | {row.holds} |")
    return "\n".join(lines)


def by_notebook(claims: pd.DataFrame, jobs: list[Job]) -> str:
    titles = {job.name: job.title for job in jobs}
    sections = [
        f"## {titles[name]}\n\n{table(rows, notebooks='../notebooks')}"
        for name, rows in claims.groupby("notebook")
    ]
    return "\n\n".join([f"Of {len(claims)} claims: {tally(claims)}.", *sections])


def with_claims(page: str, text: str) -> str:
    between = r"(?<=<!-- claims -->).*?(?=<!-- /claims -->)"
    return re.sub(between, lambda _: f"\n{text}\n", page, flags=re.DOTALL)


def pages() -> dict[Path, str]:
    """Each page as it should read, given the stored results."""
    jobs = plan()
    claims = read_claims(RESULTS, [job.name for job in jobs])
    texts = {
        ROOT / "README.md": table(headlines(claims), notebooks="notebooks"),
        ROOT / "docs" / "claims.md": by_notebook(claims, jobs),
    }
    return {path: with_claims(path.read_text("utf-8"), text) for path, text in texts.items()}


def publish_claims() -> None:
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    publish_claims()
