"""What opening and saving in a spreadsheet can do to a cell."""

import re
from collections import Counter
from collections.abc import Container
from datetime import date, timedelta
from decimal import Decimal

from dmal_utils.study.reading.labels import fold, loose_key

SPOILT = "\ufffd"  # what is read for a character that was saved in another encoding

_DIGITS = 15  # as many as a spreadsheet keeps of a number
_HALF = Decimal("0.51")  # of the last digit, with room for a binary error
_DAY_ZERO = date(1899, 12, 30)  # a date is stored as the days since then

_NUMBER = re.compile(r"[$€£]?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?) ?(%)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = {"am", "pm", "t"}
_PART = re.compile(r"\d{1,4}|[^\W\d]+")  # of a date or a time


def could_become(original: str, cell: str, others: Container[str] = ()) -> bool:
    """Whether a spreadsheet could have made `cell` out of the label `original`.

    A cell that is one of the `others`, which are labels too, has more likely been edited.

    >>> could_become("007", "7"), could_become("1-2", "02-Jan"), could_become("01-001", "01-007")
    (True, True, False)
    """
    original, cell = original.removeprefix("'"), cell.removeprefix("'")
    if loose_key(cell) == loose_key(original) or _same_number(original, cell):
        return True
    return cell not in others and (_same_date(original, cell) or _reencoded(original, cell))


def could_show(number: str, cell: str) -> bool:
    """Whether a spreadsheet could have saved `number` as `cell`, with whatever digits it showed.

    >>> could_show("1.23456", "1,23"), could_show("1.23456", "1.3")
    (True, False)
    """
    exact, shown = Decimal(number), _number(cell)
    if shown is None:
        return any(map(str.isdigit, cell))  # 3.5 can turn into the third of May
    # Where the point separates thousands, a spreadsheet takes 1.234 for 1234.
    grouped = re.fullmatch(r"-?\d+\.\d{3}", number) and shown == 1000 * exact
    return bool(grouped) or abs(shown - exact) <= _HALF * _last_digit(shown)


def whole_number(cell: str) -> int | None:
    """
    >>> whole_number("2"), whole_number("2,00"), whole_number("2E+00"), whole_number("2.5")
    (2, 2, 2, None)
    """
    number = _number(cell)
    return int(number) if number is not None and number == int(number) >= 0 else None


def _number(cell: str) -> Decimal | None:
    """As a spreadsheet reads it: 5% is 0.05, $5 is 5, and (5) is −5."""
    written = re.sub(r"^\((.*)\)$", r"-\1", fold(cell).replace("−", "-"))
    if not (number := _NUMBER.fullmatch(written)):
        return None
    return Decimal(number[1].replace(",", ".")).scaleb(-2 if number[2] else 0)


def _last_digit(number: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(number.as_tuple().exponent))


def _same_number(original: str, cell: str) -> bool:
    exact, kept = _number(original), _number(cell)
    if exact is None or kept is None:
        return False
    last_kept = Decimal(1).scaleb(exact.adjusted() + 1 - _DIGITS)
    if "e" in cell.lower():  # shortened, as in 1.23E+16
        return abs(kept - exact) < max(_last_digit(kept), last_kept)
    return kept == exact or (abs(kept - exact) < last_kept and kept % last_kept == 0)


def _same_date(original: str, cell: str) -> bool:
    """Whether `original` reads as a date or a time, and `cell` has its parts in another form."""
    numbers, words = _parts(original)
    if len(numbers) < 2 or set(words) - _CLOCK or _form(original) == _form(cell):
        return False
    if re.fullmatch(r"\d{5}", cell):
        cell = str(_DAY_ZERO + timedelta(int(cell)))
    shown, unknown = _parts(cell)
    if any(re.fullmatch("[a-z]{1,2}", word) for word in set(unknown) - _CLOCK):
        return False  # too short for a month
    # A word stands for a number: a month in another language, or PM for a later hour.
    return len(shown + unknown) > 1 and (Counter(numbers) - Counter(shown)).total() <= len(unknown)


def _parts(cell: str) -> tuple[list[int], list[str]]:
    """Its numbers, with months as numbers and years without their century, and its other words."""
    numbers, words = [], []
    for part in _PART.findall(cell.lower()):
        if part.isdecimal():
            numbers.append(int(part) % 100 if len(part) == 4 else int(part))
        elif part[:3] in _MONTHS:
            numbers.append(_MONTHS.index(part[:3]) + 1)
        else:
            words.append(part)
    return numbers, words


def _form(cell: str) -> str:
    return re.sub(r"\d", "0", cell)


def _reencoded(original: str, cell: str) -> bool:
    """Whether the two differ only where `original` is not ASCII, which an encoding can spoil."""

    def pattern(run: str) -> str:
        if run.isascii():
            return re.escape(run)
        if SPOILT in cell:
            return r"\D+"
        size = len(run.encode())
        # A ? or a plain letter for each character, or a character for each byte: ë as ?, e or Ã«.
        # The last of those may have been a space, and stripped.
        return rf"([?a-z]{{{len(run)}}}|\D{{{size - 1},{size}}})"

    runs = re.split(r"([^\0-~]+)", original)
    return bool(re.fullmatch("".join(map(pattern, runs)), cell, re.IGNORECASE))
