"""Saving a notebook's tables, figures and claims under its output folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from dmal_utils.notebook.locations import CAPTION_KEY, DRAFTS_VARIABLE


@dataclass(frozen=True)
class Outputs:
    """Writes `results/<notebook>_<name>.csv` and `figures/<notebook>_<name>.png` and `.pdf`.

    Each table gets a column for each of the `settings`, so that several runs' can be stacked.
    """

    notebook: str
    folder: str | Path
    settings: Mapping[str, Any] = field(default_factory=dict)

    def table(self, name: str, table: pd.DataFrame) -> None:
        missing = {key: value for key, value in self.settings.items() if key not in table}
        self._write(name, table.assign(**missing))

    def figure(self, name: str, figure: Figure, *, caption: str = "") -> None:
        """The `caption` is kept inside the PNG, where the report finds it."""
        png = self._path("figures", name, "png")
        figure.savefig(png, dpi=130, metadata={CAPTION_KEY: caption})
        figure.set_layout_engine("none")  # Laid out once, and not again for the PDF and the screen.
        figure.savefig(self._path("figures", name, "pdf"), metadata={"CreationDate": None})

    def claims(self, *claims: dict[str, Any]) -> pd.DataFrame:
        """Save the claims, and return them for display."""
        table = pd.DataFrame(claims)
        self._write("claims", table.assign(notebook=self.notebook)[["notebook", *table.columns]])
        return table.set_index("claim").round(3)

    def _write(self, name: str, table: pd.DataFrame) -> None:
        table.to_csv(self._path("results", name, "csv"), index=False, float_format="%.6g")

    def _path(self, kind: str, name: str, suffix: str) -> Path:
        folder = Path(os.environ.get(DRAFTS_VARIABLE) or self.folder) / kind
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self.notebook}_{name}.{suffix}"
