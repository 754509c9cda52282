"""Between the records' own units and the model's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from dmal_utils.model.chain import Data
from dmal_utils.model.columns import Encoder, possible_knots
from dmal_utils.model.experts.answers import Answers, Subjects
from dmal_utils.questions import Array, Questions, Records


@dataclass(frozen=True, eq=False)
class Scale:
    """f is in standard deviations of the outcome, or in probits if the outcome is `binary`."""

    records: Records
    binary: bool
    categorical: NDArray[np.bool_]
    encoder: Encoder
    centre: float
    unit: float

    @classmethod
    def of(cls, records: Records, *, binary: bool, categorical: NDArray[np.bool_]) -> Self:
        if not (np.isfinite(records.x).all() and np.isfinite(records.outcome).all()):
            raise ValueError("The covariates and outcomes must be finite numbers.")
        if binary and not np.isin(records.outcome, (0, 1)).all():
            raise ValueError("A binary outcome must be 0 or 1.")
        outcome = records.outcome
        centre, unit = (0.5, 0.5) if binary else (outcome.mean(), outcome.std() or 1.0)
        return cls(records, binary, categorical, Encoder.of(records, categorical), centre, unit)

    @property
    def effect_unit(self) -> float:
        return 1.0 if self.binary else self.unit

    def data(self) -> Data:
        columns, action = self.encoder.columns(self.records.x), self.records.action.astype(np.intp)
        outcome = self._standardised(self.records.outcome)
        return Data(columns, possible_knots(columns), action, outcome, self.binary)

    def outcome(self, f: NDArray) -> NDArray:
        """The expected outcome in its own units, up to a constant."""
        return ndtr(f) if self.binary else np.float64(self.unit) * f

    def subjects(self, questions: Questions) -> Subjects:
        """For a unit that is not on record, a question starts from the mean over the actions."""
        records, contrast = self.records, questions.contrast
        row, actions = questions.unit.clip(0, len(records) - 1), contrast.shape[1]
        on_record = (records.x[row] == questions.x).all(axis=1)
        taken = np.eye(actions)[records.action[row]] * on_record[:, None]
        start = np.where(on_record[:, None], taken, 1 / actions) * (questions.kind != "comparison")
        outcome = self._standardised(records.outcome[row]) * on_record
        return Subjects(
            self.encoder.columns(questions.x).T, start, contrast - start, taken, outcome
        )

    def answers(self, questions: Questions, given: Array) -> Answers:
        if given.shape not in ((len(questions),), (len(questions), 2)):
            raise ValueError(f"{len(questions)} questions need as many answers, not {given.shape}.")
        if not np.isfinite(given).all():
            raise ValueError("An answer must be a finite number.")
        if questions.kind != "comparison" and not self.binary:
            given = self._standardised(given)
        rate = float(self.records.outcome.mean()) if self.binary else None
        return Answers.of(self.subjects(questions), questions, given, rate=rate)

    def _standardised(self, outcome: Array) -> Array:
        return (outcome.astype(float) - self.centre) / self.unit
