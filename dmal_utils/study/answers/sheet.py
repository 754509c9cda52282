"""The question sheet: written for an expert to fill in, and read back."""

from typing import cast

import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study import wording
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.answers.stamps import FIELDS, Stamps
from dmal_utils.study.errors import InputError, refuse_all
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.files import Source, read_table
from dmal_utils.study.reading.labels import fold

_READ = ("answer", "kind", *FIELDS)


def question_sheet(cohort: Cohort, questions: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The model's own guess is left out, so that it cannot sway the expert."""
    stamps, rows = Stamps(cohort), []
    names = [column.name for column in cohort.columns] + [cohort.actions.name, cohort.outcome.name]
    taken = {"question", *_READ}
    headers = [f"{name} (on record)" if fold(name) in taken else name for name in names]
    last = ["kind", "action", "about", "covariates", "check"]
    for unit, label in zip(questions["unit"], questions["action"], strict=True):
        row, action = cohort.row(unit), cohort.actions.index(label)
        stamp = stamps.stamp(kind, row, action) | {"kind": kind}
        asked = [*cohort.record(row).values(), wording.question(cohort, kind, action), ""]
        rows.append([stamp["unit"], *asked, *(stamp[name] for name in last)])
    return pd.DataFrame(rows, columns=["unit", *headers, "question", "answer", *last], dtype=object)


def read_sheet(cohort: Cohort, source: Source) -> tuple[list[Answer], int]:
    """Its answers and the number of blanks, or an error that lists every row at fault."""
    # As in the answers file, a character that the spreadsheet's encoding spoilt decides nothing.
    table = read_table(source, "the sheet", _READ, errors="replace")
    columns = {name: table.column(name).texts for name in _READ}
    stamps, problems = Stamps(cohort), []
    answers: dict[object, tuple[object, Answer]] = {}
    filled = columns["answer"].index[columns["answer"] != ""]
    for position in filled:
        row = table.rows[position]
        try:
            cells = {name: column[position] for name, column in columns.items()}
            answer = _answer(cohort, stamps, cells, table.mark)
            first, same = answers.setdefault(answer.question, (row, answer))
            if same != answer:
                raise InputError(f"row {first} gives another answer to the same question.")
        except InputError as error:
            problems.append(f"Row {row}: {error}")
    refuse_all(f"Nothing was added from {table.name}:", problems)
    return [answer for _, answer in answers.values()], len(table) - len(filled)


def _answer(cohort: Cohort, stamps: Stamps, cells: dict[str, str], mark: str) -> Answer:
    kind = cast(Kind, fold(cells["kind"]))
    if kind not in KINDS:
        raise InputError(f"the kind is {cells['kind']!r}, not 'outcome' or 'comparison'.")
    row, action = stamps.resolve(kind, cells)
    given = cells["answer"].removeprefix("'")
    if kind == "comparison":
        return Answer(kind, row, cohort.actions.index(given))
    return Answer(kind, row, action, cohort.outcome.answer(given, mark))
