"""The cells of an xlsx sheet as the analyst sees them, which is how a CSV copy holds them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import cache
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from dmal_utils.study.reading.cells import UNSAVED, Shown
from dmal_utils.study.reading.labels import text

_LITERAL = r'"[^"]*"|\\.'
_PADDED = re.compile(rf"({_LITERAL}|[-0 ])+")


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    """A read-only sheet's rows, from the first."""
    sheet.reset_dimensions()  # some programs state them wrongly
    return ([_as_shown(cell) for cell in row] for row in sheet.iter_rows())


def completed_rows(sheet: Any) -> Iterator[list[str]]:
    """With merged cells repeated downwards, and formulas that have no value marked."""
    merged, unsaved = _merged_and_unsaved(sheet)
    repeated: dict[int, tuple[int, str]] = {}  # by column: until which row, and what
    for number, cells in enumerate(sheet_rows(sheet), 1):
        blanks = dict.fromkeys(unsaved.get(number, ()), UNSAVED)
        blanks |= {column: cell for column, (last, cell) in repeated.items() if number <= last}
        if any(cells):
            for column, cell in blanks.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = cells[column] or Shown(cell, stored="")
        for column, last in merged.get(number, ()):
            repeated[column] = last, "".join(cells[column : column + 1])
        yield cells


def _merged_and_unsaved(
    sheet: Any,
) -> tuple[dict[int, list[tuple[int, int]]], dict[int, list[int]]]:
    """By row: each merge's column and last row, and each column with an unsaved formula.

    openpyxl's streaming mode tells neither, and its other mode holds the whole workbook in memory.
    """
    merged, unsaved = defaultdict(list), defaultdict(list)
    with sheet._get_source() as source:
        xml = source.read()
    if re.search(rb"[<:](f|mergeCell)[\s>]", xml):
        for _, element in iterparse(BytesIO(xml)):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, _, bottom = range_boundaries(element.get("ref"))
                merged[top].append((left - 1, bottom))
            elif tag == "c" and element.get("r") and element.find("{*}f") is not None:
                if not element.findtext("{*}v") and element.get("t") not in ("str", "inlineStr"):
                    row, column = coordinate_to_tuple(element.get("r"))
                    unsaved[row].append(column - 1)
            elif tag == "row":
                element.clear()
    return merged, unsaved


def _as_shown(cell: Any) -> str:
    """Only what changes a cell's meaning follows its format: no digit is rounded away."""
    value = cell.value
    stored = text(value)
    if isinstance(value, datetime) and value.time() == time():
        return Shown(value.date().isoformat(), stored=stored)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return stored
    percent, pattern = _layout(cell.number_format)
    if percent:
        return Shown(f"{Decimal(f'{value:.15g}').scaleb(2):f}%", stored=stored, number=True)
    if pattern and stored.isdigit():
        places = pattern.count("{}")
        digits = stored.zfill(places)
        first = len(digits) - places + 1
        return Shown(pattern.format(digits[:first], *digits[first:]), stored=stored)
    return Shown(stored, stored=stored, number=True) if "." in stored else stored


@cache
def _layout(number_format: str) -> tuple[bool, str]:
    """Whether it is a percentage, and the pattern of a padded code such as 000 or "P"00-00."""
    layout = number_format.split(";")[0]
    bare = re.sub(_LITERAL, "", layout)
    if bare.count("0") < 2 or not _PADDED.fullmatch(layout) or {"{", "}"} & set(layout):
        return "%" in bare, ""
    pieces = re.findall(f"{_LITERAL}|.", layout)
    return False, "".join("{}" if each == "0" else each.strip('"\\') for each in pieces)
