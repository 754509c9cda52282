"""The study file: `Study`'s options in TOML, which `dmal init` starts and the analyst fills in."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dmal_utils.study.errors import InputError, listing

Settings = dict[str, Any]  # the arguments of `Study`

REQUIRED = ("records", "treatment", "outcome", "better", "covariates")
_PATHS = ("records", "answers", "cache")


class Entry(NamedTuple):
    """What an option means, and a value that shows its type."""

    meaning: str
    example: object


OPTIONS = {
    "records": Entry("The table of records.", "records.csv"),
    "treatment": Entry("The column with the action taken. It has two to ten values.", ""),
    "outcome": Entry("The column with what happened.", ""),
    "better": Entry("higher, lower, or the good label of a two-valued outcome.", ""),
    "covariates": Entry("Columns that were measured before the treatment.", []),
    "id": Entry("The column that names each unit. Answers need it.", "patient"),
    "control": Entry("The control, unless it is 0, False or No.", "placebo"),
    "categorical": Entry("Covariates whose numbers are codes.", ["ward"]),
    "cluster": Entry("The column that ties records together, such as visits.", "clinic"),
    "action_cost": Entry("An action's cost in the outcome's units, or its column.", {"drug": 0.5}),
    "margin": Entry("A difference in the outcome that is too small to matter.", 0.1),
    "missing": Entry("Each column's stand-ins for a missing value.", {"age": [0, 99]}),
    "genuine": Entry("Columns whose odd values are real, and no codes or slips.", ["income"]),
    "decimal": Entry("The decimal mark, if the file leaves it in doubt.", ","),
    "encoding": Entry("A text file's encoding, unless it is UTF-8.", "cp1252"),
    "answers": Entry("The file that keeps the experts' answers.", "answers.csv"),
    "trusted": Entry('Sources that measure or simulate; "" is the unnamed one.', ["lab"]),
    "corrected": Entry("Units whose answers hold though their record has changed.", ["P7"]),
    "shown": Entry("The columns that the expert sees, if not all that the model uses.", ["age"]),
    "seed": Entry("The seed of the model's random draws.", 0),
    "effort": Entry("Sample this many times longer, for a steadier type_s.", 1),
    "cache": Entry("Keep the fit beside the records (true), in a folder, or not at all.", False),
    "labels": Entry("Readable names, units, and words for codes.", {}),
}
# What may stand in the place of an example of each type.
_TYPES: dict[type, tuple[tuple[type, ...], str]] = {
    str: ((str,), "text in quotes"),
    list: ((list,), "a list in [ ]"),
    dict: ((dict,), "a table in { }"),
    int: ((int,), "a number"),
    float: ((int, float), "a number"),
    bool: ((bool, str), "true, false or a folder in quotes"),
}
_ANY_LABEL = ("better", "control")  # a label may be text, a number or a truth value


def is_study_file(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".toml"


def read_settings(path: str | os.PathLike[str], changes: Mapping[str, Any]) -> Settings:
    """The file's options with `changes` in their place. The file's paths start at its folder."""
    path = Path(path).expanduser()
    settings = _load(path)
    for name, value in settings.items():
        _check(name, value, path)
    if settings.get("id") or changes.get("id"):
        settings.setdefault("answers", f"{path.stem}_answers.csv")
    settings |= {name: path.parent / own.expanduser() for name, own in _paths(settings).items()}
    if "records" not in (settings := settings | dict(changes)):
        raise InputError(f"{path} needs `records`, the path of the table.")
    return settings


def with_cache(settings: Settings) -> Settings:
    """With the fit kept beside the records, if they are on disk and nothing else is asked for."""
    return {"cache": "records" in _paths(settings)} | settings


def check_filled_in(settings: Settings, path: str | os.PathLike[str]) -> None:
    if blank := [name for name in REQUIRED if _is_blank(settings.get(name))]:
        raise InputError(f"{path} is not filled in: it needs {listing(blank)}.")


def write_template(path: Path, given: Settings, columns: Sequence[str]) -> None:
    """A new study file with the `given` options. Every other option and column is a comment."""
    if not is_study_file(path):
        raise InputError(f"{path}: a study file's name must end in .toml.")
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(_template(path, given, columns))
    except FileExistsError:
        raise InputError(f"{path} exists. Edit it, or choose another name with --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _load(path: Path) -> Settings:
    if not is_study_file(path):
        raise InputError(f"{path} is no study file, whose name ends in .toml. See `dmal init`.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"Save {path} as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, an option is set once, and "
            "a path is written with / and not \\."
        ) from None


def _check(name: str, value: object, path: Path) -> None:
    if name not in OPTIONS:
        close = difflib.get_close_matches(name.lower(), OPTIONS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"There are {', '.join(OPTIONS)}."
        raise InputError(f"{path} has the unknown option {name!r}. {hint}")
    wanted, in_words = _TYPES[type(OPTIONS[name].example)]
    if not isinstance(value, wanted) and name not in _ANY_LABEL:
        raise InputError(f"{path}: {name} must be {in_words}, not {value!r}.")


def _paths(settings: Settings) -> dict[str, Path]:
    given = {name: settings.get(name) for name in _PATHS}
    return {name: Path(each) for name, each in given.items() if isinstance(each, str | os.PathLike)}


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str | list) and not value)


def _template(path: Path, given: Settings, columns: Sequence[str]) -> str:
    given = given | {name: _relative(own, path.parent) for name, own in _paths(given).items()}
    examples = {name: entry.example for name, entry in OPTIONS.items()}
    examples["answers"] = f"{path.stem}_answers.csv"
    lines = {
        name: "# " * (name not in {*given, *REQUIRED}) + f"{name} = {_toml(value)}"
        for name, value in (examples | given).items()
    }
    lines["covariates"] = "\n".join(
        [
            "# Remove the # before each one. Anything measured later would distort the effect.",
            "covariates = [",
            *(f"    {_toml(name)}," for name in given.get("covariates", ())),
            *(f"    # {_toml(name)}," for name in _unused(columns, given)),
            "]",
        ]
    )
    lines["labels"] = "\n".join(
        [
            '# As in: smokes = { name = "Smoking", values = { 0 = "never", 1 = "daily" } }',
            "[labels]",
            *(f'# {_toml(name)} = {{ name = "", unit = "" }}' for name in columns),
        ]
    )
    parts = [f"# {entry.meaning}\n{lines[name]}\n" for name, entry in OPTIONS.items()]
    return "\n".join(["# A line that begins with # is off. Paths start at this folder.\n", *parts])


def _unused(columns: Sequence[str], given: Settings) -> list[str]:
    used = {*given.get("covariates", ()), *map(given.get, ("treatment", "outcome", "id"))}
    return [name for name in columns if name not in used]


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _toml(value: object) -> str:
    """JSON's text, numbers and lists are TOML's too."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
