"""Between the records' own units and the model's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from dmal_utils.copies import counted_once
from dmal_utils.model.columns import Encoder
from dmal_utils.model.experts.answers import Answers, Subjects
from dmal_utils.model.likelihoods.likelihood import Data
from dmal_utils.questions import Array, Indices, Questions, Records

MOST_ACTIONS = 10
_RECALLED = 5  # records that an expert is taken to have in mind


@dataclass(frozen=True, eq=False)
class Scale:
    """The model's means are in standard deviations of the outcome, or probits if it is `binary`."""

    records: Records
    binary: bool
    categorical: NDArray[np.bool_]
    cluster: Indices | None
    encoder: Encoder
    centre: float
    unit: float

    @classmethod
    def of(
        cls,
        records: Records,
        *,
        binary: bool,
        categorical: NDArray[np.bool_],
        cluster: NDArray | None = None,
    ) -> Self:
        if not (np.isfinite(records.x).all() and np.isfinite(records.outcome).all()):
            raise ValueError("The covariates and outcomes must be finite numbers.")
        if binary and not np.isin(records.outcome, (0, 1)).all():
            raise ValueError("A binary outcome must be 0 or 1.")
        if records.action.min() < 0 or records.actions > MOST_ACTIONS:
            raise ValueError(f"The actions must be numbered from 0 to at most {MOST_ACTIONS - 1}.")
        if cluster is not None and cluster.shape != (len(records),):
            raise ValueError(f"`cluster` must have one value for each of {len(records)} records.")
        codes = None if cluster is None else np.unique_inverse(cluster).inverse_indices
        outcome = records.outcome
        centre, unit = (0.5, 0.5) if binary else (outcome.mean(), outcome.std() or 1.0)
        encoder = Encoder.of(records, categorical)
        return cls(records, binary, categorical, codes, encoder, centre, unit)

    @property
    def effect_unit(self) -> float:
        return 1.0 if self.binary else self.unit

    @cached_property
    def data(self) -> Data:
        """Equal records count once if they are copies. In clusters, the clusters explain them."""
        records, cluster = self.records, self.cluster
        kept = counted_once(records) if cluster is None else np.arange(len(records))
        kept = kept[np.argsort(records.action[kept], kind="stable")]
        return Data(
            self.encoder.columns(records.x[kept]),
            records.action[kept].astype(np.intp),
            records.actions,
            self._standardised(records.outcome[kept]),
            None if cluster is None else cluster[kept],
        )

    def outcome(self, f: NDArray) -> NDArray:
        """The expected outcome in its own units."""
        values = f.astype(float)
        return ndtr(values) if self.binary else self.centre + self.unit * values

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
        subjects = self.subjects(questions)
        return Answers.of(subjects, self._recalled(subjects), questions, given, rate=rate)

    def _recalled(self, subjects: Subjects) -> Array:
        """The answers that the most similar records under each action suggest."""
        data, contrast = self.data, subjects.start + subjects.change
        plain = np.isfinite(self.encoder.features.sd).sum()
        recalled = np.zeros(len(contrast))
        for action in np.flatnonzero(contrast.any(axis=0) & (data.counts > 0)):
            got = np.flatnonzero(data.action == action)
            similar, count = data.columns[:plain, got], min(_RECALLED, len(got))
            lengths = (similar**2).sum(axis=0)
            for row in np.flatnonzero(contrast[:, action]):
                distance = lengths - 2 * subjects.columns[row, :plain] @ similar
                total = data.outcome[got[np.argpartition(distance, count - 1)[:count]]].sum()
                mean = ndtri(0.5 + total / 2 / (count + 1)) if self.binary else total / count
                recalled[row] += contrast[row, action] * mean
        return recalled

    def _standardised(self, outcome: Array) -> Array:
        return (outcome.astype(float) - self.centre) / self.unit
