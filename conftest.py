"""How nbval compares a notebook's fresh outputs with its stored ones.

Text must match exactly, except in cells tagged `monte-carlo`. Another processor rounds differently,
which changes Stan's draws and near-tied choices, so there the words must match and the numbers must
be close. A cell's metadata can hold its own "tolerance", with the keys of `TOLERANCE`.
"""

import math
import re
from functools import partial

from nbval.plugin import IPyNbCell

# "lines" maps a word to the absolute tolerance of the lines that hold it. "thresholds" are those
# of the cell's claims.
TOLERANCE = {"absolute": 0.02, "relative": 0.05, "lines": {}, "thresholds": [0]}

_NUMBER = re.compile(r"((?<![\w.])[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?%?)")
_NEIGHBOURING_VERDICTS = ({"yes", "inconclusive"}, {"no", "inconclusive"})
_WIDGET = "application/vnd.jupyter.widget-view+json"


def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, IPyNbCell):
            item.compare_outputs = partial(_compare, item)
            # nbval would compare nothing in a cell that was stored without being run.
            item.cell.execution_count = item.cell.execution_count or 0


def _lines_agree(stored, fresh, *, absolute, relative, lines, thresholds):
    """Whether two lines have the same words, and numbers that are within the tolerance."""
    absolute = next((own for word, own in lines.items() if word in stored), absolute)
    stored, fresh = _NUMBER.split(stored), _NUMBER.split(fresh)
    if len(stored) != len(fresh):
        return False
    crossed = False
    for old, new in zip(stored[1::2], fresh[1::2], strict=True):
        is_count = old.isdigit() and new.isdigit()
        allowed = max(absolute, 1) if is_count else absolute + 1e-12
        if not math.isclose(_value(old), _value(new), abs_tol=allowed, rel_tol=relative):
            return False
        low, high = sorted([_value(old), _value(new)])
        crossed |= old != new and any(low <= each <= high for each in thresholds)
    old_words, new_words = (" ".join(parts[::2]).split() for parts in (stored, fresh))
    # An interval whose end crosses a threshold, within the tolerance, takes its verdict with it.
    if crossed and {*old_words[-1:], *new_words[-1:]} in _NEIGHBOURING_VERDICTS:
        return old_words[:-1] == new_words[:-1]
    return old_words == new_words


def _value(number):
    return float(number[:-1]) / 100 if number.endswith("%") else float(number)


def _compare(item, fresh, stored):
    fresh, stored = _without_widgets(fresh), _without_widgets(stored)
    if IPyNbCell.compare_outputs(item, fresh, stored):
        return True
    if "monte-carlo" not in item.cell.metadata.get("tags", []):
        return False
    tolerance = TOLERANCE | item.cell.metadata.get("tolerance", {})
    stored, fresh = _lines(stored), _lines(fresh)
    agree = partial(_lines_agree, **tolerance)
    return len(stored) == len(fresh) and all(map(agree, stored, fresh))


def _without_widgets(outputs):
    """Progress bars are widgets, and are not stored."""
    return [output for output in outputs if _WIDGET not in output.get("data", {})]


def _lines(outputs):
    """All that is shown, in every format that is text. A row of an HTML table is one line."""
    lines = []
    for output in outputs:
        for kind, text in sorted(output.get("data", {"text/plain": output.get("text")}).items()):
            if kind == "text/html":
                lines += [re.sub("<[^>]*>", " ", row) for row in text.split("</tr>")]
            elif kind.startswith("text/"):
                lines += text.splitlines()
    return lines
