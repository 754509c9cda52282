"""Whether the mark in a cell such as 1,234 is a decimal mark or a thousands separator."""

from collections.abc import Callable, Set

import pandas as pd

from dmal_utils.study.reading.numerals import MARKS, Numerals, other_mark

_STRAY_WHOLE_NUMBERS = 2  # decimals that lose their last zeros leave few more than this


def decimal_mark(
    texts: pd.Series, numerals: Numerals, elsewhere: Callable[[], Set[str]], usual: str | None
) -> str | None:
    """The decimal mark of a column, or None if nothing settles it.

    `elsewhere` gives the marks that other columns show, and `usual` goes with the file's format.
    """
    in_doubt = texts[numerals.ambiguous]
    written = [mark for mark in MARKS if in_doubt.str.contains(mark, regex=False).any()]
    if len(written) != 1:
        return None if written else "."
    mark, other = written[0], other_mark(written[0])
    if numerals.marks == {mark}:  # 1,234 beside 1,5
        return mark
    if numerals.marks:  # beside 1,234.5 it separates thousands, but 1.5 could be a slip
        return other if texts.str.contains("[.,][0-9]{3}[.,]").any() else None
    seen = elsewhere()
    if seen == {other}:
        return other if usual in (other, None) else None
    # 735 and 872 beside 1.309, with no 1.5 or 1.25, is just how thousands look.
    whole = texts.str.fullmatch("-?[1-9][0-9]{0,2}").sum()
    if seen == {mark}:
        return mark if whole <= _STRAY_WHOLE_NUMBERS else None
    return mark if not seen and not whole and mark == usual == "." else None
