"""An expert's name, and the copy of it that survives a spreadsheet."""

from urllib.parse import quote, unquote

from dmal_utils.study.answers.spreadsheets import could_become
from dmal_utils.study.errors import InputError, refuse_past
from dmal_utils.study.reading.labels import fold, text

_LONGEST_NAME = 100


def tidy(name: object) -> str:
    """
    >>> tidy(" Dr  Öz "), tidy(None)
    ('Dr Öz', '')
    """
    tidied = " ".join(text(name).split())
    refuse_past(_LONGEST_NAME, len(tidied), "characters", "An expert's name")
    if not (name is None or isinstance(name, str | int)) or any(c < " " for c in tidied):
        raise InputError(f"An expert's name is plain text, not {name!r}.")
    return tidied if fold(tidied) else ""


def name_cells(expert: str) -> dict[str, str]:
    return {"expert": expert, "by": expert and f"[{quote(expert, safe=' ')}]"}


def read_name(shown: str | None, by: str, advice: str) -> str:
    """The name in `by`, if the `shown` one has not been edited."""
    expert = tidy(unquote(by.strip("[]")))
    if shown is not None and not could_become(expert, shown):
        raise InputError(
            f"it names the expert {shown!r}, but was written for "
            f"{repr(expert) if expert else 'no named expert'}. {advice}"
        )
    return expert
