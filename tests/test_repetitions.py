import os
import time

import numpy as np
import pandas as pd
import pytest

from dmal_utils.notebook.repetitions import SCHEDULER_VARIABLE, repeat


def experiment(victim=None):
    """A local function, sent to workers by value as a notebook's is. Task 7 kills one worker."""

    def repetition(task, rng):
        number, data = task
        if victim and number == 7 and not victim.exists():
            victim.touch()
            os._exit(1)
        time.sleep(0.01)
        yield {"task": number, "value": np.linalg.det(data @ rng.normal(size=(20, 20)))}

    return repetition


TASKS = list(enumerate(np.random.default_rng(0).normal(size=(30, 20, 20))))


def test_one_worker_and_two_give_the_same_table():
    one, two = (repeat(experiment(), TASKS, seed=3, workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert list(one.task) == list(range(30))
    assert not set(one.value) & set(repeat(experiment(), TASKS, seed=4, workers=1).value)


def test_a_cluster_gives_the_local_table_even_if_a_worker_dies(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = repeat(experiment(), TASKS, seed=3, workers=1)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.setenv(SCHEDULER_VARIABLE, cluster.scheduler_address)
        for victim in (None, tmp_path / "killed"):
            remote = repeat(experiment(victim), TASKS, seed=3, workers=1)
            pd.testing.assert_frame_equal(remote, local, check_exact=True)
        assert victim.exists()
        with pytest.raises(ZeroDivisionError):
            repeat(lambda task, rng: [{"value": 1 / task}], [1, 0, 2], seed=0, workers=1)
