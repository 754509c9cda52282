"""The page of `dmal ask`: the form alone, made in a kernel of its own."""

import json
import os
import warnings
from html import escape
from pathlib import Path
from typing import Any

from ipywidgets import HTML, Widget

from dmal_utils.study.errors import InputError, InputWarning
from dmal_utils.study.settings import Settings
from dmal_utils.study.study import Study
from dmal_utils.study.views.display import literal


def code_for_form(settings: Settings, **options: Any) -> str:
    """Code that shows `Study(**settings).form(**options)`, whichever folder it runs in."""
    request = json.dumps([settings, options], default=_plain)
    return f"from {__name__} import form\nform({request!r})"


def form(request: str) -> Widget:
    settings, options = json.loads(request)
    warnings.simplefilter("ignore", InputWarning)  # the analyst has seen them in the terminal
    try:
        return Study(**settings, progress=False).form(**options)
    except InputError as error:
        return HTML(literal(escape(f"The form cannot open. Please tell the analyst: {error}")))


def _plain(value: object) -> str:
    return os.path.abspath(value.expanduser()) if isinstance(value, Path) else str(value)
