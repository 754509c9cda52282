"""From rows of text to a table: the delimiter, the header, and rows that are no records."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pandas as pd

from dmal_utils.study.errors import (
    MOST_COLUMNS,
    MOST_ROWS,
    InputError,
    count,
    listing,
    refuse_past,
)
from dmal_utils.study.reading.labels import fold, text
from dmal_utils.study.reading.numerals import TEXT, Numerals
from dmal_utils.study.reading.table import NOT_AVAILABLE, Table

Row = tuple[int, list[str]]  # its number in a spreadsheet, and its cells
DELIMITERS = ",;\t|"
_TOTAL = re.compile("(grand )?(totals?|sum):?")
_ROW_NAMES = " If the first cells are row names, as R writes them, give their column a header."
_FEWEST_BELOW = 5  # rows, to tell a second header from a record
TOP = 50  # the header is among this many rows
_BLOCK = 5_000  # rows held as Python strings at once


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """The score and position of the first row with most wanted names, and then most words."""
    widths = sorted(len(cells) for _, cells in rows)
    scores = [
        (
            len({fold(cell) for cell in cells}.intersection(wanted)),
            min(sum(any(map(str.isalpha, cell)) for cell in cells), widths[len(widths) // 2]),
        )
        for _, cells in rows
    ]
    return (max(scores), scores.index(max(scores))) if scores else ((0, 0), 0)


def find_delimiter(stream: TextIO, wanted: Collection[str], among: str = DELIMITERS) -> str:
    lines = list(islice((line[:100_000] for line in stream if line.strip()), TOP))
    stream.seek(0)

    def score(delimiter: str) -> tuple[int, int]:
        split = (csv.reader([line], delimiter=delimiter, skipinitialspace=True) for line in lines)
        named, words = find_header(list(filled(map(next, split))), wanted)[0]
        # Spaces split any sentence, so only the wanted names or quotes speak for them.
        return named, words * (delimiter != " " or any('" "' in line for line in lines[:1]))

    return max(among, key=score)


def csv_rows(stream: TextIO, delimiter: str, name: str) -> Iterator[Row]:
    number = 0
    try:
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, cells in filled(reader):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, after row {number}: a quote is out of place ({error})."
        ) from None


def filled(rows: Iterable[list[str]]) -> Iterator[Row]:
    return ((number, cells) for number, cells in enumerate(rows, 1) if any(map(str.strip, cells)))


def from_rows(
    rows: Iterator[Row], name: str, wanted: set[str], mark: str, *, workbook: bool = False
) -> Table:
    """A `workbook`'s rows may lack their empty last cells, and its cells are not only text."""
    top = list(islice(rows, TOP))
    if not top:
        raise InputError(f"{name} is empty.")
    skipped = find_header(top, wanted)[1]
    header = top[skipped][1]
    if "\0" in "".join(header):
        raise not_text(name)
    named = max(place for place, cell in enumerate(header, 1) if cell.strip())
    body = chain(top[skipped + 1 :], rows)
    blocks: list[pd.DataFrame] = []
    numbers: list[int] = []
    while block := list(islice(body, _BLOCK)):
        numbers += [number for number, _ in block]
        refuse_large(len(numbers), named, name)
        for number, cells in block:
            if not workbook and (len(cells) < named or any(map(str.strip, cells[len(header) :]))):
                raise InputError(
                    f"{name}, row {number} has {count(len(cells), 'cell')} ({listing(cells, 3)}), "
                    f"but the header in row {top[skipped][0]} has {named}."
                    + _ROW_NAMES
                    * (len(cells) == named + 1 and number == numbers[0])
                )
        padded = [cells[:named] + [""] * (named - len(cells)) for _, cells in block]
        blocks.append(pd.DataFrame(padded, dtype=object if workbook else TEXT))
    frame = pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame(columns=range(named))
    notes = [f"{name}: skipped {count(skipped, 'row')} above the header."] if skipped else []
    frame = frame.set_axis(header[:named], axis=1)
    table = Table(name, frame, pd.Index(numbers, name="row"), True, mark, tuple(notes))
    if _is_second_header(frame.head(TOP).map(text)):
        raise InputError(
            f"{name}, row {numbers[0]} ({listing(filter(None, frame.iloc[0]), 3)}) looks like a "
            "second header row, of units or descriptions. Delete that row."
        )
    if len(table) > 2 and _ends_in_totals(table):
        raise InputError(f"{name}, row {numbers[-1]} holds totals, not a unit. Delete that row.")
    return table


def _is_second_header(top: pd.DataFrame) -> bool:
    """Whether the first row has words above numbers, no number, and nothing that comes again."""
    if len(top) < _FEWEST_BELOW:
        return False
    first, below = top.to_numpy()[0], top.to_numpy()[1:]
    if _are_numbers(first).any() or ((below == first) & (first != "")).any():
        return False
    words = np.array([fold(cell) not in ("", *NOT_AVAILABLE) for cell in first])
    return bool((words & (_are_numbers(below).mean(axis=0) > 0.5)).any())


def _are_numbers(texts: np.ndarray) -> np.ndarray:
    return ~np.isnan(Numerals.of(pd.Series(texts.ravel())).values(".")).reshape(texts.shape)


def _ends_in_totals(table: Table) -> bool:
    if not any(_TOTAL.fullmatch(fold(cell)) for cell in table.cells.iloc[-1]):
        return False
    columns = (table.column_at(place).values for place in range(len(table.headers)))
    return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], 1e-3) for each in columns)


def refuse_large(rows: int, columns: int, name: str) -> None:
    refuse_past(MOST_ROWS, rows, "rows", name)
    refuse_past(MOST_COLUMNS, columns, "columns", name)


def not_text(name: str, encoding: str | None = None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8 or xlsx. For records and "
        'targets you can instead name the encoding: Excel\'s plain CSV is encoding="cp1252" in '
        'western Europe and the Americas, and its Unicode text is "utf-16".'
    )
