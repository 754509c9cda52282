"""The question sheet: written for an expert to fill in, and read back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study import writing
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.answers.experts import name_cells, read_name
from dmal_utils.study.answers.given import DONT_KNOW, far_outside, read_answer
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.answers.question import Question, questions_in
from dmal_utils.study.answers.spreadsheets import SPOILT, could_become
from dmal_utils.study.answers.stamps import digest
from dmal_utils.study.errors import InputError, count, listing, refuse_all
from dmal_utils.study.reading.cells import is_number
from dmal_utils.study.reading.files import Source, read_table
from dmal_utils.study.reading.labels import fold
from dmal_utils.study.reading.table import Table
from dmal_utils.study.wording import Wording

_REQUIRED = ("answer", "kind", "unit", "action", "about", "covariates", "check")
_OPTIONAL = ("made for", "made after", "record trace")  # sheets from the time of format 1 lack them
_TIES = (*_OPTIONAL, "kind", "action", "versus", "about", "covariates", "check")  # hidden


class Sheet:
    """The model's own guess is left out, so that it cannot sway the expert."""

    def __init__(
        self, log: AnswerLog, questions: pd.DataFrame, kind: str, expert: str | None = None
    ) -> None:
        self._log, self._kind, self._expert = log, kind, log.spelling(expert)
        self._asked = questions_in(questions, cast(Kind, kind), log.wording.cohort)
        self._paired = kind == "comparison" and len(log.wording.actions) > 2

    def csv(self) -> str:
        """With no room above its header, each question carries the instructions."""
        table = self._table()
        table["question"] += f" {self._hint}"
        return writing.to_csv(table)

    def write(self, path: Path) -> None:
        # Excel needs the byte-order mark to read a CSV file as UTF-8.
        data = self._xlsx() if path.suffix.lower() == ".xlsx" else self.csv().encode("utf-8-sig")
        writing.write_new(data, path)

    @property
    def _hint(self) -> str:
        hint = "Choose one of the two." if self._paired else self._log.wording.hint(self._kind)
        return f'{hint} If you cannot say, answer "{DONT_KNOW}".'

    def _xlsx(self) -> bytes:
        from dmal_utils.study.answers.workbook import workbook

        wording = self._log.wording
        whom = f" for {self._expert}" if self._expert else ""
        instructions = [
            f"{count(len(self._asked), 'question')}{whom}. Each row is one case, with its record "
            "to the right. Answer in the yellow cell.",
            self._hint,
            "Leave a cell empty to skip it. Change nothing else, save the file and send it back.",
        ]
        choices = [(*_labels(wording, each), DONT_KNOW) for each in self._asked]
        return workbook(self._table(), instructions, choices, hidden=_TIES)

    def _table(self) -> pd.DataFrame:
        wording, history = self._log.wording, self._log.history()
        taken = {"question", "expert", *_REQUIRED, *_TIES}
        headings = [f"{h} (on record)" if fold(h) in taken else h for h in wording.headings]
        common = {
            "answer": "",
            "expert": self._expert,
            "made for": name_cells(self._expert)["by"],
            "made after": _bookmark(self._log, history, max(history, default=0)),
            "kind": self._kind,
        }
        rows = []
        for each in self._asked:
            stamp = self._log.stamps.stamp(each)
            asked = {"question": wording.question(each.kind, each.action, each.pair)}
            record = dict(zip(headings, wording.record(each.row).values(), strict=True))
            rows.append(stamp | {"record trace": stamp["trace"]} | common | asked | record)
        shown = ["unit", "question", "answer", *headings, *["expert"] * bool(self._expert)]
        ties = [name for name in _TIES if name != "versus" or self._paired]
        return pd.DataFrame(rows, columns=[*shown, *ties], dtype=object)


@dataclass(frozen=True)
class _Filled:
    """A row of a sheet, with its answer."""

    row: object
    answer: Answer
    made_after: str


def add_sheet(log: AnswerLog, source: Source, expert: str | None = None) -> str:
    """Add all of its new answers or none, and say what happened.

    They count for the `expert`, if one is named, and else for the one that the sheet was made for.
    """
    # As in the answers file, a character that the spreadsheet's encoding spoilt decides nothing.
    table = read_table(source, "the sheet", _REQUIRED, errors="replace")
    filled, blanks = _read(log, table, log.spelling(expert))
    before, history = log.current(), log.history()
    unlike = [each for each in filled if each.answer not in before]
    outdated = [each for each in unlike if _was_added(log, history, each)]
    new = [each for each in unlike if each not in outdated]
    log.add([each.answer for each in new])
    after = len(log.current())
    experts = sorted({each.answer.expert for each in new} - {""})
    lines = [
        f"Added {count(len(new), 'answer')}{f' by {listing(experts)}' * bool(experts)} "
        f"({max(0, len(before) + len(new) - after)} in place of earlier ones); "
        f"{len(filled) - len(unlike)} already there; {blanks} blank. The study has {after}."
    ]
    if outdated:
        lines.append(
            f"Left out, because they were added before and then corrected or undone: "
            f"{'row' if len(outdated) == 1 else 'rows'} "
            f"{listing([each.row for each in outdated], len(outdated))}."
        )
    far = ((each.row, far_outside(log.wording, each.answer)) for each in new)
    lines += [f"Check row {row}, which was added: {doubt}" for row, doubt in far if doubt]
    return "\n".join(lines)


def _read(log: AnswerLog, table: Table, expert: str) -> tuple[list[_Filled], int]:
    """Its answers and the number of blanks, or an error that lists every row at fault."""
    present = [name for name in _OPTIONAL if table.matches(name)]
    if present and table.matches("expert"):  # in an older sheet it would be a covariate
        present.append("expert")
    if len(log.wording.actions) > 2 and table.matches("versus"):
        present.append("versus")
    columns = {name: table.column(name).texts for name in (*_REQUIRED, *present)}
    positions = columns["answer"].index[columns["answer"] != ""]
    filled: dict[object, _Filled] = {}
    problems = []
    for position in positions:
        row = table.rows[position]
        cells = dict.fromkeys(_TIES, "") | {name: c[position] for name, c in columns.items()}
        typed = table.column("answer").cells.iloc[position]
        cells["answer"] = typed if is_number(typed) else cells["answer"].removeprefix("'")
        try:
            answer = _answer(log, cells, expert, table.mark)
            first = filled.setdefault(answer.question, _Filled(row, answer, cells["made after"]))
            if first.answer != answer:
                raise InputError(f"row {first.row} gives another answer to the same question.")
        except InputError as error:
            problems.append(f"Row {row}: {error}")
    refuse_all(f"Nothing was added from {table.name}:", problems)
    return list(filled.values()), len(table) - len(positions)


def _answer(log: AnswerLog, cells: dict[str, str], expert: str, mark: str) -> Answer:
    kind = cast(Kind, fold(cells["kind"]))
    if kind not in KINDS:
        raise InputError(f"the kind is {cells['kind']!r}, not 'outcome' or 'comparison'.")
    stamp, format_1 = cells | {"trace": cells["record trace"]}, not any(map(cells.get, _OPTIONAL))
    asked, scale = log.stamps.resolve(kind, stamp, format_1=format_1)
    if not expert:
        advice = "Name the expert when you add the sheet."
        expert = log.spelling(read_name(cells.get("expert"), cells["made for"], advice))
    wording, given = log.wording, cells["answer"]
    if SPOILT in given:
        meant = [label for label in _labels(wording, asked) if could_become(label, given)]
        given = meant[0] if len(meant) == 1 else given
    return read_answer(
        wording,
        kind,
        asked.row,
        asked.action,
        given,
        expert,
        versus=asked.versus,
        mark=mark,
        scale=scale,
    )


def _labels(wording: Wording, asked: Question) -> Sequence[str]:
    """Those that can answer it."""
    return wording.named(asked.pair) if asked.kind == "comparison" else wording.outcomes


def _bookmark(log: AnswerLog, history: Mapping[int, Answer], entry: int) -> str:
    """Names an entry in a way that is unlikely to fit another answers file."""
    unit = log.wording.cohort.unit_texts[history[entry].row] if entry in history else ""
    return f"[{entry}|{digest(6, unit)}]"


def _was_added(log: AnswerLog, history: Mapping[int, Answer], filled: _Filled) -> bool:
    """Whether the same answer has been logged since the sheet was made."""
    versions = [filled.answer]
    if not filled.made_after:
        versions.append(replace(filled.answer, is_label=True))  # format 1 took 100% for a label
    same = [entry for entry, answer in history.items() if answer in versions]
    later = (entry for entry in history if same and entry >= same[-1])
    return bool(same) and fold(filled.made_after) not in (_bookmark(log, history, e) for e in later)
