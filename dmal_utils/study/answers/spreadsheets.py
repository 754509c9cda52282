"""What opening and saving in a spreadsheet can do to a cell."""

import math
import re

from dmal_utils.study.reading.labels import loose_key

_EXACT_UP_TO = 1e15  # a spreadsheet keeps 15 digits of a number
_ROUNDED = 1e-14  # the relative error of keeping 15 digits
_SHORTENED = 1e-2  # and that of showing as few as three, as in 1.23E+16

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_REWRITTEN = re.compile(
    rf"""
      \d+([-/.:\ ]\w+)+                # a date or a time: 1-2, 3 May, 10:30
    | ({_MONTHS})[a-z]*[-/\ ]?\d+      # a month and a number: MARCH1
    | [$(]?[\d.]+[%)]?(?<!\d)          # a percentage or a debt: 5%, (5)
    | \$[\d.]+                         # money
    | .*[^\ -~].*                      # not ASCII, so another encoding can spoil it
    """,
    re.VERBOSE,
)


def could_become(original: str, cell: str) -> bool:
    """Whether opening and saving in a spreadsheet could have made `cell` out of `original`.

    >>> could_become("007", "7"), could_become("1-2", "02-Jan"), could_become("007", "8")
    (True, True, False)
    """
    cell = cell.removeprefix("'")
    if loose_key(cell) == loose_key(original.removeprefix("'")):
        return True
    try:
        return _is_rounding(float(original), cell)
    except ValueError:  # one of the two is no number
        return bool(_REWRITTEN.fullmatch(original.lower()))


def _is_rounding(number: float, cell: str) -> bool:
    kept = float(cell.replace(",", "."))
    if "e" in cell.lower():
        return math.isclose(number, kept, rel_tol=_SHORTENED)
    return math.isclose(number, kept, rel_tol=_ROUNDED if number > _EXACT_UP_TO else 0)
