"""How a study puts its questions and explains its results, in the analyst's words."""

from collections import Counter
from collections.abc import Iterable

from dmal_utils.questions import ACTIONS
from dmal_utils.study.errors import InputError, joined
from dmal_utils.study.glossary import Labels, Term, default_term, read_terms
from dmal_utils.study.reading.cohort import Cohort, as_list
from dmal_utils.study.reading.labels import fold, split_names, text

ASSUMPTION = (
    "This assumes no unmeasured confounding: all that swayed both the treatment and the outcome "
    "is among the covariates. No data can check that."
)


class Wording:
    """`shown` names the columns that the expert sees: by default, all that the model does."""

    def __init__(
        self, cohort: Cohort, labels: Labels | None = None, shown: Iterable[str] | None = None
    ) -> None:
        self.cohort = cohort
        self._terms = read_terms(cohort.table, labels)
        self._treatment = self.term(cohort.actions.name)
        self._outcome = self.term(cohort.outcome.name)
        self.treatment, self.outcome = self._treatment.name, self._outcome.name
        self.unit = (
            ""
            if cohort.outcome.pair
            else self._outcome.unit or cohort.column(cohort.outcome.name).unit
        )
        self.actions = _in_words(self._treatment, cohort.actions.labels)
        pair = cohort.outcome.pair
        self.outcomes = _in_words(self._outcome, pair.labels) if pair else ()
        self._shown = _shown_columns(cohort, shown)
        self.headings = self._distinct_headings()

    def term(self, column: str) -> Term:
        if column not in self._terms:
            self._terms[column] = default_term(self.cohort.table.column(column))
        return self._terms[column]

    def record(self, row: int) -> dict[str, str | float]:
        """What the expert sees of a unit, under the `headings`."""
        cells = [self.cohort.column(name).shown(row) for name in self._shown]
        return {
            heading: self.term(name).words(cell) or cell
            for heading, name, cell in zip(self.headings, self._shown, cells, strict=True)
        }

    def question(self, kind: str, action: int, pair: Iterable[int] = ACTIONS) -> str:
        """On the outcome under `action`, or on which is the better of the `pair`."""
        suppose = f'Suppose that {self.treatment} had been "{self.actions[action]}".'
        if kind == "comparison":
            ask = f"Which would be better here: {self.treatment} {_either(self.named(pair))}?"
        elif self.outcomes:
            ask = f"{suppose} What would {self.outcome} have been: {_either(self.outcomes)}?"
        else:
            unit = f", in {self.unit}" if self.unit else ""
            ask = f"{suppose} What would {self.outcome} have been{unit}?"
        return f"{ask} {self.direction}"

    def hint(self, kind: str, pair: Iterable[int] = ACTIONS) -> str:
        """What may be given as an answer."""
        if kind == "comparison":
            return f"Choose {_either(self.named(pair))}."
        if self.outcomes:
            return f'Choose one, or give the chance of "{self.outcomes[1]}", such as 30% or 20-40%.'
        return "Give a number, or a range such as 5 to 8 if you are unsure."

    @property
    def direction(self) -> str:
        """Which way is better, as a sentence."""
        if self.outcomes:
            return f'For {self.outcome}, "{self.outcomes[self.cohort.outcome.sign > 0]}" is better.'
        return f"For {self.outcome}, {self.cohort.outcome.direction} is better."

    @property
    def quantity(self) -> str:
        """What an answer estimates, and what an effect is a difference in."""
        if self.outcomes:
            return f'the chance that {self.outcome} is "{self.outcomes[1]}"'
        return self.outcome

    @property
    def measure(self) -> str:
        """The same, with its unit."""
        return f"{self.quantity} ({self.unit})" if self.unit else self.quantity

    @property
    def effect(self) -> str:
        """What the column `effect` means. The column `action` has the file's labels."""
        control, *others = (
            f"{self.cohort.actions.name} = {text(label)}" + f" ({words})" * (words != text(label))
            for label, words in zip(self.cohort.actions.labels, self.actions, strict=True)
        )
        treated = others[0] if len(others) == 1 else f"the best of {joined(others)}"
        return (
            f"effect is treated minus control: {self.measure} with {treated}, minus that with "
            f"{control}. {self.cohort.outcome.direction.title()} is better."
        )

    def action(self, code: int) -> str:
        return f'{self.treatment} "{self.actions[code]}"'

    def named(self, codes: Iterable[int]) -> list[str]:
        return [self.actions[code] for code in codes]

    def amount(self, value: float) -> str:
        return f"{text(value)} {self.unit}".strip()

    def own_action(self, typed: object) -> object:
        """The file's label for an action in words. Anything else is returned as it is."""
        return self._treatment.cell(typed)

    def own_outcome(self, typed: object) -> object:
        """The same for a two-valued outcome."""
        return self._outcome.cell(typed) if self.outcomes else typed

    def _distinct_headings(self) -> list[str]:
        headings = [self.term(name).heading for name in self._shown]
        times = Counter(map(fold, headings))
        return [
            heading if times[fold(heading)] == 1 else f"{heading} [{name}]"
            for heading, name in zip(headings, self._shown, strict=True)
        ]


def _shown_columns(cohort: Cohort, shown: Iterable[str] | None) -> list[str]:
    if shown is None:
        return [*(each.name for each in cohort.columns), cohort.actions.name, cohort.outcome.name]
    names = split_names(shown) if isinstance(shown, str) else as_list(shown)
    if not names:
        raise InputError("`shown` names no column. Leave it out to show all that the model uses.")
    return list(dict.fromkeys(cohort.table.column(name).name for name in names))


def _in_words(term: Term, labels: Iterable[object]) -> tuple[str, ...]:
    return tuple(term.words(label) or text(label) for label in labels)


def _either(options: Iterable[str]) -> str:
    return joined((f'"{option}"' for option in options), "or")
