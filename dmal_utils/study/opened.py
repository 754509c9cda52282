"""From a study's options to its parts, and what there is to say of them before any result."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.cache import Cache, cache_for
from dmal_utils.study.checks.leaks import leaks
from dmal_utils.study.errors import (
    WARNING,
    InputError,
    InputWarning,
    count,
    listing,
    warnings_among,
    whole,
)
from dmal_utils.study.glossary import Labels
from dmal_utils.study.reading.cohort import Cohort, as_list
from dmal_utils.study.reading.files import Source
from dmal_utils.study.settings import Settings, check_filled_in, read_settings, with_cache
from dmal_utils.study.utility import ActionCost, Utility
from dmal_utils.study.views.display import bullets, is_watched
from dmal_utils.study.wording import ASSUMPTION, Wording

if TYPE_CHECKING:
    from dmal_utils.study.beliefs import Beliefs

_MOST_EFFORT = 100


class Opened:
    """The records as a `cohort`, their `wording`, the `log` of answers, and the `beliefs`."""

    def __init__(
        self,
        records: Source,
        *,
        treatment: str,
        outcome: str,
        better: object,
        covariates: Iterable[str],
        id: str | None = None,
        control: object = None,
        categorical: Iterable[str] = (),
        cluster: str | None = None,
        action_cost: ActionCost | None = None,
        margin: float = 0,
        missing: Mapping[str, object] | None = None,
        genuine: Iterable[str] = (),
        decimal: str | None = None,
        encoding: str | None = None,
        answers: str | os.PathLike[str] | None = None,
        trusted: Iterable[str] = (),
        corrected: Iterable[object] = (),
        labels: Labels | None = None,
        shown: Iterable[str] | None = None,
        seed: int = 0,
        effort: int = 1,
        cache: Cache = False,
        progress: bool = True,
    ) -> None:
        if answers is not None and id is None:
            raise InputError("`answers` needs `id`, the column that ties an answer to its record.")
        self._seed, self._effort = whole("seed", seed, 0), whole("effort", effort, 1, _MOST_EFFORT)
        self.cohort: Cohort = Cohort(
            records,
            treatment=treatment,
            outcome=outcome,
            better=better,
            covariates=covariates,
            id=id,
            control=control,
            categorical=categorical,
            cluster=cluster,
            missing=missing,
            genuine=genuine,
            decimal=decimal,
            encoding=encoding,
        )
        self.wording: Wording = Wording(self.cohort, labels, shown)
        self._utility = Utility(self.wording, action_cost, margin)
        self._cache = cache_for(cache, records)
        self.log: AnswerLog = AnswerLog(self.wording, answers, corrected)
        self._trusted = [self.log.spelling(name) for name in as_list(trusted)]
        self._reported: Settings = {"missing": missing or None, "seed": seed, "effort": effort}
        self._progress = progress
        self._leaks = leaks(self.cohort)
        self._suspect = [*self._leaks, *warnings_among(self.cohort.notes)]
        for each in self._suspect:
            warnings.warn(each, InputWarning, stacklevel=2)

    @classmethod
    def open(cls, path: str | os.PathLike[str], **changes: Any) -> Self:
        """The study that a study file describes. `changes` take the place of its options.

        As on the command line, `cache` is on unless it is turned off.
        """
        settings = read_settings(path, changes)
        check_filled_in(settings, path)
        return cls(**with_cache(settings))

    @property
    def notes(self) -> list[str]:
        """The costs, how the records were read, what was left out, and what looks suspect."""
        warned = [WARNING + each for each in (*self._leaks, *self.log.notes)]
        of_answers = [*self.log.assumptions, *self._unused_trust()]
        return [*self._utility.notes, *self.cohort.notes, *of_answers, *warned]

    @cached_property
    def beliefs(self) -> "Beliefs":
        from dmal_utils.study.beliefs import Beliefs  # loads the compiler, which few steps need

        return Beliefs(
            self.cohort,
            self._utility,
            seed=self._seed,
            effort=self._effort,
            progress=self._progress and is_watched(),
            trusted=self._trusted,
            cached=self._cache,
        )

    def __repr__(self) -> str:
        return "\n".join(self._description())

    def _repr_html_(self) -> str:
        return bullets(self._description())

    def _unused_trust(self) -> list[str]:
        """A mistyped name under `trusted` would otherwise pass unseen."""
        experts = sorted({answer.expert for answer in self.log.current()})
        unused = [name for name in self._trusted if self.log.spelling(name) not in experts]
        note = f"Trusted, but without an answer: {listing(unused)}. Answered: {listing(experts)}."
        return [note] * bool(unused and experts)

    def _description(self) -> list[str]:
        answers = count(len(self.log.current()), "answer")
        kept = f"kept in {self.log.file.path.name}" if self.log.file else "kept in memory only"
        return [self.wording.effect, *self.notes, f"{answers}, {kept}.", ASSUMPTION]
