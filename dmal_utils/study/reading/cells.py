"""Cells that say more than their text."""

from typing import Self

UNSAVED = "=(no saved value)"  # a formula that no spreadsheet has calculated
ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")


class Shown(str):
    """A workbook's cell as it is shown, with the text of what is `stored` in it.

    If that is a `number`, its point is a decimal mark whatever the rest of the file does.
    """

    __slots__ = ("number", "stored")
    number: bool
    stored: str

    def __new__(cls, shown: str, stored: str = "", number: bool = False) -> Self:
        cell = super().__new__(cls, shown)
        cell.stored, cell.number = stored, number
        return cell


def is_number(cell: object) -> bool:
    return isinstance(cell, Shown) and cell.number


def stored(cell: object) -> object:
    return cell.stored if isinstance(cell, Shown) else cell
