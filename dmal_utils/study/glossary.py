"""The analyst's `labels`: a column's readable name, its unit, and words for its values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.labels import Lookup, code_for, fold, key, text
from dmal_utils.study.reading.table import Column, Table

Labels = Mapping[str, str | Mapping[str, object]]

_PARTS = ("name", "unit", "values")


@dataclass(frozen=True)
class Term:
    """How one column is put to the expert. `values` maps a cell's text to its words."""

    name: str
    unit: str = ""
    values: Mapping[str, str] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def words(self, cell: object) -> str | None:
        """The words for a cell, if it has any."""
        found = self._cells.find(cell)
        return None if found is None else list(self.values.values())[found]

    def cell(self, words: object) -> object:
        """The cell that `words` stand for. Anything else is returned as it is."""
        return code_for(words, self.values)

    @cached_property
    def _cells(self) -> Lookup:
        return Lookup(list(self.values))


def read_terms(table: Table, labels: Labels | None) -> dict[str, Term]:
    """The term of each column in `labels`, under the column's own name."""
    if not isinstance(labels, Mapping | None):
        raise InputError("`labels` maps a column to its name, as in {'wt71': 'Weight in 1971'}.")
    columns = {table.column(name): label for name, label in (labels or {}).items()}
    return {column.name: _term(column, label) for column, label in columns.items()}


def default_term(column: Column) -> Term:
    """The labels that a Stata, SPSS or SAS file gives the column itself, or else its header."""
    term = Term(column.table.titles.get(column.name) or column.name, values=column.value_labels)
    return Term(term.name) if term.values and _fault(term, column) else term


def _term(column: Column, label: object) -> Term:
    where = f"The label of {column.name!r}"
    parts = label if isinstance(label, Mapping) else {"name": label}
    if strays := [part for part in parts if part not in _PARTS]:
        raise InputError(f"{where} has {listing(strays)}, but can have {listing(_PARTS)}.")
    name, unit, values = parts.get("name", ""), parts.get("unit", ""), parts.get("values", {})
    if not (isinstance(name, str) and isinstance(unit, str) and isinstance(values, Mapping)):
        raise InputError(f"{where} needs text as `name` and `unit`, and a mapping as `values`.")
    default = default_term(column)
    words = {text(cell): text(each) for cell, each in values.items()}
    term = Term(name.strip() or default.name, unit.strip(), words or default.values)
    if words and (fault := _fault(term, column)):
        raise InputError(f"{where} {fault}.")
    return term


def _fault(term: Term, column: Column) -> str:
    """Each value must be told from the others, whether its words are typed or its code."""
    cells = column.texts.unique().tolist()
    if not any(map(term.words, cells)):
        return f"has words for {listing(term.values)}, not for {listing(cells)}"
    codes = [*term.values, *(cell for cell in cells if term.words(cell) is None)]
    meanings = {form(cell): key(cell) for cell in codes for form in (fold, key)}
    for cell, words in term.values.items():
        if not words or meanings.setdefault(fold(words), key(cell)) != key(cell):
            return f"gives {cell!r} the words {words!r}, which are not its own"
    return ""
