"""Small random problems for the tests of the GP and the criteria."""

from dataclasses import replace

import numpy as np

from dmal_utils import gp
from dmal_utils.questions import Records, counterfactuals


def random_records(seed, n=14, d=2):
    rng = np.random.default_rng(seed)
    x, action = rng.normal(size=(n, d)), rng.permutation(np.arange(n) % 3 == 0).astype(np.intp)
    return Records(x, action, rng.normal(np.sin(x[:, 0]) + action * x[:, -1] / 2, 0.2))


def scene(seed, targets=1):
    """A posterior, its candidates, and targets."""
    records = random_records(seed)
    x = np.random.default_rng([seed, 1]).normal(size=(targets, records.x.shape[1]))
    return gp.fit(records), counterfactuals(records), x


def conditioned(posterior, question, answer):
    """The posterior that has really seen the expert's answer, at the same hyperparameters."""
    processes = list(posterior.processes)
    old = processes[question.action[0]]
    processes[question.action[0]] = replace(
        old,
        x=np.vstack([old.x, question.x]),
        y=np.append(old.y, answer),
        source=np.append(old.source, 1),
    )
    return replace(posterior, processes=tuple(processes))
