"""Files from Stata, SPSS and SAS, with the labels that they declare."""

from pathlib import Path

import pandas as pd

from dmal_utils.study.errors import MOST_ROWS, InputError
from dmal_utils.study.reading.labels import text

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(
    path: Path, encoding: str | None
) -> tuple[pd.DataFrame, dict[str, str], dict[str, dict[str, str]]]:
    """The cells, the variable labels and the value labels. Declared missing values are empty."""
    import pyreadstat

    path.open("rb").close()  # so that a folder or a locked file is named as one
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    try:
        frame, declared = read(path, encoding=encoding, row_limit=MOST_ROWS + 1)
    except pyreadstat.ReadstatError as error:
        raise InputError(f"{path.name} is not a valid {path.suffix} file: {error}") from None
    titles = {name: title for name, title in declared.column_names_to_labels.items() if title}
    value_labels = {
        name: {text(code): text(label) for code, label in labels.items()}
        for name, labels in declared.variable_value_labels.items()
    }
    return frame.infer_objects(), titles, value_labels
