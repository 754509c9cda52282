"""How nbval compares a notebook's fresh outputs with its stored ones.

Text must match exactly, except in cells tagged `monte-carlo`. Another processor rounds differently,
which changes Stan's draws and near-tied choices, so there the words must match and the numbers must
be close. A cell's metadata can hold its own "tolerance", with the keys of `TOLERANCE`.
"""

import math
import re
from functools import partial

from nbval.plugin import IPyNbCell

TOLERANCE = {"absolute": 0.02, "relative": 0.05}

_NUMBER = re.compile(r"((?<![\w.])[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?%?)")
_WIDGET = "application/vnd.jupyter.widget-view+json"


def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, IPyNbCell):
            item.compare_outputs = partial(_compare, item)
            # nbval would compare nothing in a cell that was stored without being run.
            item.cell.execution_count = item.cell.execution_count or 0


def agree(stored, fresh, *, absolute, relative):
    """Whether two texts have the same words, and numbers that are within the tolerance."""
    stored, fresh = _NUMBER.split(stored), _NUMBER.split(fresh)
    if [words.split() for words in stored[::2]] != [words.split() for words in fresh[::2]]:
        return False
    for old, new in zip(stored[1::2], fresh[1::2], strict=True):
        is_count = old.isdigit() and new.isdigit()
        allowed = max(absolute, 1) if is_count else absolute + 1e-12
        if not math.isclose(_value(old), _value(new), abs_tol=allowed, rel_tol=relative):
            return False
    return True


def _value(number):
    return float(number[:-1]) / 100 if number.endswith("%") else float(number)


def _compare(item, fresh, stored):
    fresh, stored = _without_widgets(fresh), _without_widgets(stored)
    if IPyNbCell.compare_outputs(item, fresh, stored):
        return True
    if "monte-carlo" not in item.cell.metadata.get("tags", []):
        return False
    tolerance = TOLERANCE | item.cell.metadata.get("tolerance", {})
    return agree(_text(stored), _text(fresh), **tolerance)


def _without_widgets(outputs):
    """Progress bars are widgets, and are not stored."""
    return [output for output in outputs if _WIDGET not in output.get("data", {})]


def _text(outputs):
    """All that is shown, in every format that is text, and without the tags of HTML."""
    texts = []
    for output in outputs:
        for kind, text in sorted(output.get("data", {"text/plain": output.get("text")}).items()):
            if kind.startswith("text/"):
                texts.append(re.sub("<[^>]*>", " ", text) if kind == "text/html" else text)
    return "\n".join(texts)
