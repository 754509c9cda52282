"""The question sheet's layout as an xlsx file."""

import io
import math
import textwrap
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from dmal_utils.study.reading.labels import text

_DIGITS = 3  # significant ones shown of a column's typical number
_QUESTION_WIDTH, _ANSWER_WIDTH, _NARROWEST, _WIDEST = 64, 16, 9, 26  # in characters
_HEADING_LINES = 3
_PADDING = 3  # characters
_LINE_HEIGHT = 15  # points
_TEXT = "@"  # the number format that leaves 5-8, 30% and =1 as they were typed

_GREY, _YELLOW = (PatternFill("solid", fgColor=colour) for colour in ("E7E9EC", "FFF6C8"))
_RULE = Border(bottom=Side("thin", color="B8BCC2"))


def workbook(
    table: pd.DataFrame,
    instructions: Sequence[str],
    choices: Sequence[tuple[str, ...]],
    *,
    hidden: Collection[str],
) -> bytes:
    """The columns up to `answer` stay in view. A row offers its `choices`, and takes any text."""
    book = Workbook()
    sheet = book.active
    sheet.title = "Questions"
    top, answer = len(instructions) + 1, list(table.columns).index("answer") + 1
    widths = [
        _write_column(sheet, top, column, table[name], hidden=name in hidden)
        for column, name in enumerate(table.columns, 1)
    ]
    for row, line in enumerate(instructions, 1):
        _put(sheet, row, 1, line)
        sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=answer)
        _make_room(sheet, row, line, sum(widths[:answer]))
    letter = get_column_letter(answer)
    first = f"{letter}{top + 1}"
    _offer(book, {f"{letter}{row}": each for row, each in enumerate(choices, top + 1)})
    sheet.freeze_panes = sheet.cell(top + 1, answer + 1).coordinate
    sheet.sheet_view.pane.activePane = "bottomLeft"
    for selection in sheet.sheet_view.selection:
        selection.activeCell = selection.sqref = first
    sheet.page_setup.orientation, sheet.print_title_rows = "landscape", f"{top}:{top}"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def _write_column(
    sheet: Worksheet, top: int, column: int, values: pd.Series, *, hidden: bool
) -> int:
    """Returns its width."""
    name, decimals = str(values.name), _decimals(values)
    shown = [f"{v:.{decimals}f}" if isinstance(v, float) else text(v) for v in values]
    width = _width(name, shown)
    dimensions = sheet.column_dimensions[get_column_letter(column)]
    dimensions.width, dimensions.hidden = width, hidden
    for row, (value, seen) in enumerate(zip([name, *values], [name, *shown], strict=True), top):
        cell = _put(sheet, row, column, value)
        if isinstance(value, float):
            cell.number_format = f"{0:.{decimals}f}"
        if hidden:
            continue
        cell.border = _RULE
        _make_room(sheet, row, seen, width)
        if row == top:
            cell.fill, cell.font = _GREY, Font(name=cell.font.name, size=cell.font.size, bold=True)
        elif name == "answer":
            cell.fill = _YELLOW
    return width


def _put(sheet: Worksheet, row: int, column: int, value: str | float) -> Cell:
    cell = sheet.cell(row, column)
    cell.alignment = Alignment(horizontal="left", vertical="center", wrap_text=True)
    if not isinstance(value, str):
        cell.value = value
        return cell
    cell.number_format = _TEXT
    if value:
        cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
        cell.data_type = "s"  # even if it looks like a formula
    return cell


def _decimals(values: pd.Series) -> int:
    """As few as show the numbers exactly, or else their typical one to `_DIGITS` digits."""
    sizes = np.array([abs(value) for value in values if isinstance(value, float) and value])
    if not len(sizes):
        return 0
    most = max(1, _DIGITS - 1 - math.floor(math.log10(np.median(sizes))))
    return next((each for each in range(most) if (sizes.round(each) == sizes).all()), most)


def _width(name: str, shown: Sequence[str]) -> int:
    if name == "question":
        return _QUESTION_WIDTH
    needs = [*map(len, shown), *map(len, name.split()), len(name) // _HEADING_LINES]
    least = _ANSWER_WIDTH if name == "answer" else _NARROWEST
    return min(max(least, max(needs) + _PADDING), _WIDEST)


def _make_room(sheet: Worksheet, row: int, shown: str, width: int) -> None:
    lines = max(1, len(textwrap.wrap(shown, width)))
    dimensions = sheet.row_dimensions[row]
    dimensions.height = max(dimensions.height or 0, _LINE_HEIGHT * (lines + 0.4))


def _offer(book: Workbook, choices: Mapping[str, tuple[str, ...]]) -> None:
    """Each cell's choices get cells of their own, as a list in a formula cannot hold a comma."""
    listed = book.create_sheet("Choices")
    listed.sheet_state = "hidden"
    for column, offered in enumerate(dict.fromkeys(choices.values()), 1):
        for row, choice in enumerate(offered, 1):
            _put(listed, row, column, choice)
        letter = get_column_letter(column)
        drop_down = DataValidation(
            type="list",
            formula1=f"Choices!${letter}$1:${letter}${len(offered)}",
            allow_blank=True,
            showErrorMessage=False,
            sqref=" ".join(cell for cell, its in choices.items() if its == offered),
        )
        book.active.add_data_validation(drop_down)
