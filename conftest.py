"""How nbval compares a notebook's fresh outputs with its stored ones.

Text must match exactly, except in cells tagged `monte-carlo`. Another processor rounds differently,
which changes Stan's draws and near-tied choices, so there the measurements need only be close.
Words and whole numbers must still match. A cell's metadata can hold its own "tolerance", with the
fields of `Tolerance`.
"""

import math
import re
from dataclasses import dataclass, field
from functools import partial

from nbval.plugin import IPyNbCell

# Whatever its cell allows, a claim's numbers move by at most this share of its threshold. A
# threshold of zero gives no scale, and such a claim is about a share or a correlation. A rough
# estimate may instead move by a share of its interval's width.
SHARE_OF_THRESHOLD = 0.5
MOST_AROUND_ZERO = 0.05
SHARE_OF_WIDTH = 1 / 3

_DIGITS = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?%?"
_NUMBER = re.compile(rf"(?<![\w.]){_DIGITS}")
_WHOLE = re.compile(r"[-+]?\d+")
CLAIM = re.compile(
    rf"(?P<text>.+) (?P<measured>{_DIGITS}) (?P<low>{_DIGITS}) (?P<high>{_DIGITS}) "
    r"(?P<holds>yes|no|inconclusive)"
)
_ROUNDING = 1e-12
_WIDGET = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True)
class Tolerance:
    absolute: float = 0.02
    relative: float = 0.05
    # Some words, and the absolute tolerance of the lines that hold them.
    lines: dict[str, float] = field(default_factory=dict)
    # A regular expression, and how far the whole numbers that it covers may move.
    counts: dict[str, int] = field(default_factory=dict)
    # Some words, and the thresholds of the claims that hold them. Any other claim's is zero.
    thresholds: dict[str, list[float]] = field(default_factory=dict)

    def accepts(self, stored, fresh):
        """Whether the `fresh` line says what the `stored` one does."""
        old, new = CLAIM.fullmatch(stored), CLAIM.fullmatch(fresh)
        if old and new:
            return self._claims_agree(old, new)
        return _NUMBER.split(stored) == _NUMBER.split(fresh) and all(
            map(self._numbers_agree, _NUMBER.finditer(stored), _NUMBER.finditer(fresh))
        )

    def _numbers_agree(self, old, new):
        if _WHOLE.fullmatch(old[0]) and _WHOLE.fullmatch(new[0]):
            return abs(int(old[0]) - int(new[0])) <= self._count_slack(old)
        return self._close(old[0], new[0], line=old.string)

    def _count_slack(self, number):
        """Zero for a label, as in "action 0": any whole number that is not named as a count."""
        for pattern, slack in self.counts.items():
            for count in re.finditer(pattern, number.string):
                if count.start() <= number.start() and number.end() <= count.end():
                    return slack
        return 0

    def _close(self, old, new, *, line, at_most=math.inf):
        old, new = _value(old), _value(new)
        absolute = _for_line(self.lines, line, self.absolute)
        allowed = max(absolute, self.relative * max(abs(old), abs(new)))
        return abs(new - old) <= min(allowed, at_most) + _ROUNDING

    def _claims_agree(self, old, new):
        thresholds = _for_line(self.thresholds, old["text"], [0])
        at_most = min(SHARE_OF_THRESHOLD * abs(each) or MOST_AROUND_ZERO for each in thresholds)
        at_most = max(at_most, SHARE_OF_WIDTH * (_value(old["high"]) - _value(old["low"])))
        close = all(
            self._close(old[name], new[name], line=old["text"], at_most=at_most)
            for name in ("measured", "low", "high")
        )
        # An interval whose end crosses a threshold takes its verdict one step with it.
        crossed = "inconclusive" in (old["holds"], new["holds"]) and any(
            _crosses(old[end], new[end], each) for end in ("low", "high") for each in thresholds
        )
        return old["text"] == new["text"] and close and (old["holds"] == new["holds"] or crossed)


def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, IPyNbCell):
            item.compare_outputs = partial(_compare, item)
            # nbval would compare nothing in a cell that was stored without being run.
            item.cell.execution_count = item.cell.execution_count or 0


def _for_line(settings, line, default):
    return next((setting for words, setting in settings.items() if words in line), default)


def _crosses(old, new, threshold):
    return old != new and (_value(old) - threshold) * (_value(new) - threshold) <= 0


def _value(number):
    return float(number[:-1]) / 100 if number.endswith("%") else float(number)


def _compare(item, fresh, stored):
    fresh, stored = _without_widgets(fresh), _without_widgets(stored)
    if IPyNbCell.compare_outputs(item, fresh, stored):
        return True
    if "monte-carlo" not in item.cell.metadata.get("tags", []):
        return False
    tolerance = Tolerance(**item.cell.metadata.get("tolerance", {}))
    stored, fresh = shown_lines(stored), shown_lines(fresh)
    return len(stored) == len(fresh) and all(map(tolerance.accepts, stored, fresh))


def _without_widgets(outputs):
    """Progress bars are widgets, and are not stored."""
    return [output for output in outputs if _WIDGET not in output.get("data", {})]


def shown_lines(outputs):
    """All that is shown, in every format that is text. A row of an HTML table is one line."""
    lines = []
    for output in outputs:
        for kind, text in sorted(output.get("data", {"text/plain": output.get("text")}).items()):
            if kind == "text/html":
                lines += [re.sub("<[^>]*>", " ", row) for row in text.split("</tr>")]
            elif kind.startswith("text/"):
                lines += text.splitlines()
    return [" ".join(line.split()) for line in lines]
