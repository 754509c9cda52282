"""Where the notebooks and data are: inside an installed package, or beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent

# `dmal reproduce` sets this to the folder where `Outputs` saves in place of the notebook's `out`.
DRAFTS_VARIABLE = "DMAL_DRAFTS"
# Where in a PNG's metadata `Outputs` puts the caption that the report shows.
CAPTION_KEY = "Description"

NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"
BENCHMARK_RESULTS = _ROOT / "benchmarks" / "results"
