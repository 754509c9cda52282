"""When one label looks like a misspelling of another, and not like a name of its own."""

import re
import unicodedata
from difflib import SequenceMatcher
from os.path import commonprefix

from dmal_utils.study.reading.labels import fold, loose_key

_WORD = re.compile(r"(?:(?<!\S)-)?\d+(?:[.,]\d+)?|[^\W\d_]+|\S")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ALIKE = 0.7  # the share of their letters that two words have in common
_NAME = 4  # letters; shorter words, as in "arm A" or "ddI", are names in which each letter counts


def looks_misspelt(label: str, other: str, *, much_rarer: bool) -> bool:
    """Whether they differ only in punctuation, or by a slip or an abbreviation in one word.

    A first or last letter, or a few, can tell real actions apart: there it must be `much_rarer`.

    >>> [looks_misspelt(each, "Drug A", much_rarer=False) for each in ("Drgu-a", "Drug B")]
    [True, False]
    >>> [looks_misspelt("mail", "email", much_rarer=rare) for rare in (False, True)]
    [False, True]
    """
    ours, theirs = _words(label), _words(other)
    if "".join(ours) == "".join(theirs):
        return True
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < _NAME or not (short + long).isalpha():
        return False
    start = len(commonprefix([short, long]))
    end = len(commonprefix([short[start:][::-1], long[start:][::-1]]))
    was, now = short[start : len(short) - end], long[start : len(long) - end]
    swapped = len(now) == 2 and was == now[::-1]
    inside = start > 0 and end > 0 and len(long) > _NAME
    if swapped or (len(now) == 1 and inside) or _abbreviates(short, long):
        return True
    alike = start > 0 and SequenceMatcher(None, short, long).ratio() >= _ALIKE
    return much_rarer and (len(now) == 1 or alike)


def _words(label: str) -> list[str]:
    """Words, numbers and signs such as +, without accents or punctuation."""
    plain = unicodedata.normalize("NFD", fold(_CAPITAL.sub(" ", label)))
    words = _WORD.findall(re.sub("[\u0300-\u036f]", "", plain))
    return [
        str(loose_key(word)) if word[-1].isdigit() else word
        for word in words
        if not unicodedata.category(word[-1]).startswith("P")
    ]


def _abbreviates(short: str, long: str) -> bool:
    """As "treat" does "treatment", and "ctrl" does "control"."""
    letters = iter(long)
    contracted = len(short) == _NAME and short[0] == long[0] and all(c in letters for c in short)
    return contracted or (len(short) >= _NAME and long.startswith(short))
