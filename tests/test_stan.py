import os
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock

from dmal_utils import stan
from dmal_utils.processes import kill_tree

needs_stan = pytest.mark.skipif(not stan.available(), reason="PyStan has no wheel here")
PRIOR_ONLY = {"rows": 1, "columns": 3, "design": np.zeros((1, 3)), "adverse": [1], "prior_sd": 2}


@needs_stan
def test_sampling_is_right_repeatable_silent_and_leaves_nothing(tmp_path, monkeypatch, capfd):
    from httpstan.cache import model_directory
    from httpstan.models import calculate_model_name

    monkeypatch.chdir(tmp_path)
    fit, again, other = (stan.sample("logistic", PRIOR_ONLY, seed=seed) for seed in (1, 1, 2))
    assert fit.chains["w"].shape == (4, 1000, 3)
    assert fit["w"].std(axis=0) == pytest.approx([2, 2, 2], rel=0.08)
    assert np.array_equal(fit["w"], again["w"]) and not np.array_equal(fit["w"], other["w"])
    assert fit.diagnostics()["r_hat"] < 1.01 and fit.diagnostics()["divergences"] == 0
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())
    folder = model_directory(calculate_model_name((stan.PROGRAMS / "logistic.stan").read_text()))
    with FileLock(folder.with_suffix(".lock")):  # Another test may be in the middle of a fit.
        assert folder.exists() and not (folder / "fits").exists()


@needs_stan
def test_a_temporary_folder_whose_path_is_too_long_for_a_socket(tmp_path):
    folder = tmp_path / ("long" * 40)
    folder.mkdir()
    data = PRIOR_ONLY | {"design": PRIOR_ONLY["design"].tolist()}
    script = (
        f"from dmal_utils import stan; print(stan.sample('logistic', {data}, seed=0)['w'].shape)"
    )
    environment = os.environ | {"TMPDIR": str(folder)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "(4000, 3)\n" and not list(folder.iterdir())


@needs_stan
def test_chains_are_kept_apart_and_a_bad_fit_shows():
    four, one = (stan.sample("logistic", PRIOR_ONLY, seed=0, draws=20, chains=k) for k in (4, 1))
    assert np.array_equal(four.chains["w"][0], one["w"])
    careless = stan.sample("logistic", PRIOR_ONLY, seed=0, draws=100, warmup=1, chains=12)
    assert careless.divergences > 0


@needs_stan
def test_bad_data_or_a_dead_sampler_is_an_error_and_the_next_fit_works():
    with pytest.raises(RuntimeError, match="prior_sd"):
        stan.sample("logistic", PRIOR_ONLY | {"prior_sd": -1}, seed=0)
    kill_tree(stan.runner._worker().pid)
    with pytest.raises(RuntimeError, match="without a reply"):
        stan.sample("logistic", PRIOR_ONLY, seed=0)
    assert stan.sample("logistic", PRIOR_ONLY, seed=0, draws=10)["w"].shape == (40, 3)
