"""All that the report may say, as plain values. What is not gathered here cannot get out.

The tables' own notes stay behind, because they name units and files.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.cache import digest
from dmal_utils.study.checks.groups import against_the_rest
from dmal_utils.study.errors import WARNING, InputError, refuse_past, warnings_among
from dmal_utils.study.policy.averages import Interval
from dmal_utils.study.policy.decisions import decisions
from dmal_utils.study.policy.drivers import drivers
from dmal_utils.study.policy.experts import experts
from dmal_utils.study.policy.groups import read_by
from dmal_utils.study.policy.halves import halves_of
from dmal_utils.study.policy.rule import check_depth, rule
from dmal_utils.study.policy.summary import summary
from dmal_utils.study.policy.variables import Variable
from dmal_utils.study.reading.cohort import Targets
from dmal_utils.study.reading.covariates import Category
from dmal_utils.study.reading.labels import text
from dmal_utils.study.wording import ASSUMPTION, Wording

Values = dict[str, Any]

SMALLEST_GROUP = 10  # units; a smaller group could be traced to its members
MOST_LISTED = 1_000
_OVERALL = ("all", "treated", "supported")
_MOST_DRIVERS = 3
_BINS = 20


@dataclass(frozen=True)
class Findings:
    """With `units`, each target is listed, and no group is too small to show."""

    beliefs: Beliefs
    wording: Wording
    answers: list[Answer]
    targets: Targets
    units: bool

    def gather(
        self,
        *,
        by: str | Iterable[str] | None,
        depth: int,
        tolerance: float,
        settings: Mapping[str, object],
        warnings: list[str],
    ) -> Values:
        self._check_size()
        check_depth(depth)
        wording = self.wording
        decided = decisions(self.beliefs, self.answers, self.targets, tolerance=tolerance)
        clear, strongest = self._drivers()
        columns = (clear[:_MOST_DRIVERS] or strongest) if by is None else read_by(by, self.targets)
        averages = self._averages(self.answers, columns)
        shown = [row for row in averages if row["n"] >= self._smallest]
        notes = self.beliefs.from_records.notes
        return {
            **self._terms(),
            "tolerance": float(tolerance),
            "overall": [row for row in shown if row["group"] in _OVERALL],
            "subgroups": [row for row in shown if row["group"] not in _OVERALL],
            "too_small": len({row["group"] for row in averages if row not in shown}),
            "smallest": self._smallest,
            "by_request": by is not None,
            "drivers": [wording.term(name).name for name in clear],
            "decisions": self._tally(decided),
            "rule": self._rule(depth),
            "overlap": self._overlap(),
            "experts": self._experts(decided) if self.answers else None,
            "units": self._listed(decided) if self.units else [],
            "warnings": [*warnings, *warnings_among(notes)],
            "model": [note for note in notes if not note.startswith(WARNING)],
            "settings": self._settings({**settings, "tolerance": tolerance, "depth": depth}),
        }

    @property
    def _smallest(self) -> int:
        return 1 if self.units else SMALLEST_GROUP

    def _check_size(self) -> None:
        size = len(self.targets.x)
        if self.units:
            refuse_past(MOST_LISTED, size, "listed units", "The report")
        elif size < SMALLEST_GROUP:
            raise InputError(
                f"A report on fewer than {SMALLEST_GROUP} targets tells of single units. If it "
                "may, ask for `units`."
            )

    def _terms(self) -> Values:
        wording, cohort, utility = self.wording, self.wording.cohort, self.beliefs.utility
        return {
            "treatment": wording.treatment,
            "actions": wording.actions,
            "outcome": wording.outcome,
            "quantity": wording.quantity,
            "direction": wording.direction,
            "sign": utility.sign,
            "has_costs": utility.has_costs,
            "margin": utility.margin,
            "costs": utility.notes,
            "records": np.bincount(cohort.records.action).tolist(),
            "left_out": len(cohort.table) - len(cohort.records),
            "targets": len(self.targets.x),
            "targets_are_records": self.targets is cohort.everyone,
        }

    def _drivers(self) -> tuple[list[str], list[str]]:
        """The covariates that clearly drive an effect, and the strongest one, clear or not."""
        table = drivers(self.beliefs, self.wording, self.answers, self.targets)
        names = table["covariate"]
        return names[table["clear"]].unique().tolist(), names[:1].tolist()

    def _averages(self, answers: list[Answer], by: list[str]) -> list[Values]:
        table = summary(self.beliefs, self.wording, answers, self.targets, by=by)
        titles = [Variable(self.wording, self.targets.table, name).title for name in by]
        return [
            {
                **{name: row[name] for name in ("group", "n", "status", "unsupported")},
                **{name: row[name] for name in ("confounder_needed", "confounder_measured")},
                "strongest": row["strongest"],
                "column": max((t for t in titles if t in row["group"]), key=len, default=""),
                "action": self._code(row["action"]),
                "cost": row.get("cost", 0),
                "effect": self._interval(row["effect"], row["low"], row["high"]),
                "second": self._interval(row["dr_effect"], row["dr_low"], row["dr_high"]),
            }
            for row in table.to_dict("records")
        ]

    def _tally(self, decided: pd.DataFrame) -> Values:
        """`settled` counts, for each action, the decisions that are clear or rest on experts."""
        status, labels = decided["status"], self.wording.cohort.actions.labels
        settled = decided["action"][status.isin(["clear", "expert"])]
        counts = {name: int((status == name).sum()) for name in ("doubtful", "unsupported")}
        return counts | {"settled": [int((settled == label).sum()) for label in labels]}

    def _rule(self, depth: int) -> Values:
        try:
            halves_of(self.beliefs, self.answers)
        except InputError as too_few:
            return {"withheld": str(too_few)}
        found = rule(self.beliefs, self.wording, self.answers, depth=depth)
        if found.leaves["n"].min() < self._smallest:
            return {"withheld": "The rule sets apart a group that is too small to describe here."}
        _verdict, _method, *more = found.notes
        return {
            "leaves": [
                {name: row[name] for name in ("who", "n", "status")}
                | {"action": self._code(row["action"])}
                for row in found.leaves.to_dict("records")
            ],
            "gains": [
                {"over": row.over, "gain": self._interval(row.gain, row.low, row.high)}
                for row in found.gains.itertuples()
            ],
            "caveats": [note for note in more if note != ASSUMPTION],
        }

    def _overlap(self) -> list[Values]:
        """How the chance of an action is spread among those who got it, and among the rest."""
        records = self.wording.cohort.records
        chances = self.beliefs.overlap.propensity(records.x)

        def shares(values: np.ndarray) -> list[float]:
            return (np.histogram(values, _BINS, (0, 1))[0] / len(values)).tolist()

        return [
            {"action": action, "got": shares(own[got == 1]), "rest": shares(own[got == 0])}
            for action, got in against_the_rest(records.action, records.actions).items()
            for own in [chances[:, action]]
        ]

    def _experts(self, decided: pd.DataFrame) -> Values:
        each = experts(self.beliefs, self.answers)
        return {
            "each": [
                {
                    "name": row.Index,
                    "answers": int(row.answers),
                    "trusted": bool(row.trusted),
                    "leans": bool(row.lean_low > 0 or row.lean_high < 0),
                    "slips": len(row.suspected_slips),
                }
                for row in each.itertuples()
            ],
            "changed": int((decided["action"] != decided["records_action"]).sum()),
            "resting": int((decided["status"] == "expert").sum()),
            "without": [row for row in self._averages([], []) if row["n"] >= self._smallest],
        }

    def _listed(self, decided: pd.DataFrame) -> list[Values]:
        return [
            {
                "unit": text(row.Index),
                "action": self._code(row.action),
                "type_s": row.type_s,
                "status": row.status,
            }
            for row in decided.itertuples()
        ]

    def _settings(self, others: Mapping[str, object]) -> dict[str, str]:
        cohort, utility = self.wording.cohort, self.beliefs.utility
        parts = cohort.covariates.parts
        hashed = {
            "records": (cohort.records, cohort.clusters),
            "targets": self.targets is not cohort.everyone and (self.targets.x,),
            "costs": utility.has_costs and (utility.costs(self.targets),),
            "answers": tuple(self.answers),
        }
        values = {
            "treatment": cohort.actions.name,
            "control": cohort.actions.labels[0],
            "outcome": cohort.outcome.name,
            "better": cohort.outcome.direction,
            "covariates": ", ".join(part.name for part in parts),
            "categorical": ", ".join(part.name for part in parts if isinstance(part, Category)),
            "cluster": cohort.cluster and cohort.cluster.name,
            **others,
            "version": f"dmal-utils {version('dmal-utils')}",
            "date": date.today(),
            **{f"hash of the {k}": digest(*v).hex() for k, v in hashed.items() if v},
        }
        return {name: text(value) for name, value in values.items() if text(value)}

    def _interval(self, middle: float, low: float, high: float) -> Values | None:
        if np.isnan([middle, low, high]).any():
            return None
        interval = Interval(middle, low, high)
        return vars(interval) | {"words": interval.words(self.wording)}

    def _code(self, label: object) -> int:
        return self.wording.cohort.actions.labels.index(label)
