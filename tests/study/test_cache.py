import io
import os
import shutil
import stat
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.questions import Records
from dmal_utils.study import InputError, cache
from dmal_utils.study.cache import FOLDER, FitCache

X = np.arange(8.0).reshape(4, 2)
RECORDS = Records(X, np.array([0, 1, 0, 1]), np.array([1.0, 2, 3, 4]))


class Fitted:
    """Stands in for `fit`, and says whether it was spared its sampling."""

    def __init__(self, records, *, stored=None, **options):
        self.hit = stored is not None
        self.arrays = stored or {"draws": records.outcome * 2}

    def stored(self):
        return self.arrays


@pytest.fixture
def kept(tmp_path):
    def kept(records=RECORDS, **changes):
        options = {"seed": 0, "binary": False, "cluster": None, "progress": False} | changes
        return FitCache(tmp_path / "fits")(partial(Fitted, records, **options))

    return kept


def fits(folder):
    return sorted(folder.rglob("*.dmal-fit"))


def test_the_second_call_gets_the_first_ones_arrays(kept):
    assert not kept().hit
    again = kept(progress=True)
    assert again.hit
    assert again.arrays["draws"].tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"binary": True},
        {"cluster": np.array([0, 0, 1, 1])},
        {"an_option_to_come": 1},
        {"records": Records(np.nextafter(X, 9), RECORDS.action, RECORDS.outcome)},
        {"records": Records(X, RECORDS.action[::-1], RECORDS.outcome)},
        {"records": Records(X, RECORDS.action, -RECORDS.outcome)},
    ],
)
def test_whatever_could_change_the_fit_misses(kept, change):
    kept()
    assert not kept(**change).hit


def test_an_edit_to_the_model_changes_the_version(tmp_path, monkeypatch):
    package = Path(cache.__file__).parents[1]
    copy = shutil.copytree(package, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "__file__", copy / "study" / "cache.py")
    before = cache._code.__wrapped__()
    with (copy / "model" / "posterior.py").open("a") as source:
        source.write("\n")
    assert cache._code.__wrapped__() != before


def test_another_version_misses(kept, monkeypatch):
    kept()
    monkeypatch.setattr(cache, "_code", lambda: b"edited")
    assert not kept().hit


def test_a_damaged_or_foreign_file_is_refitted_and_replaced(kept, tmp_path):
    kept()
    (path,) = fits(tmp_path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    kept(seed=1)
    (foreign,) = set(fits(tmp_path)) - {path}
    np.savez(pickled := io.BytesIO(), draws=np.array([{}]))
    damaged = [b"", whole[:-1], whole + b"0", foreign.read_bytes(), whole[:32] + pickled.getvalue()]
    for at in rng.integers(len(whole), size=30):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :])
    for content in damaged:
        path.write_bytes(content)
        assert not kept().hit
        assert kept().hit


def test_a_place_that_cannot_be_written_costs_only_time(kept, tmp_path):
    (tmp_path / "fits").write_text("a file")
    assert [kept().hit, kept().hit] == [False, False]
    assert (tmp_path / "fits").read_text() == "a file"


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
def test_only_the_owner_can_read_it_and_git_ignores_it(kept, tmp_path):
    kept()
    assert stat.S_IMODE((tmp_path / "fits").stat().st_mode) == 0o700
    assert [stat.S_IMODE(path.stat().st_mode) for path in fits(tmp_path)] == [0o600]
    assert (tmp_path / "fits" / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES"])
def test_the_least_recently_used_fits_go_and_nothing_else(kept, tmp_path, monkeypatch, limit):
    (tmp_path / "fits").mkdir()
    (tmp_path / "fits" / "records.csv").write_text("the analyst's own")
    kept(seed=0), kept(seed=1)
    for path in fits(tmp_path):
        os.utime(path, (0, 0))
    monkeypatch.setattr(cache, limit, 2 if limit == "MOST_FILES" else 2 * path.stat().st_size)
    kept(seed=0), kept(seed=2)
    assert [kept(seed=seed).hit for seed in (0, 2, 1)] == [True, True, False]
    others = {path.name for path in (tmp_path / "fits").iterdir() if path not in fits(tmp_path)}
    assert others == {"records.csv"}


def test_a_kept_fit_gives_the_same_results_with_answers_too(make, clinic, tmp_path, monkeypatch):
    clinic.to_csv(tmp_path / "r.csv", index=False)

    def results():
        study = make(tmp_path / "r.csv", cache=True)
        unit = study.suggest().iloc[0]
        study.answer(unit.unit, unit.action, 1.5)
        return study.decide()

    first = results()
    assert {path.parent for path in fits(tmp_path)} == {tmp_path / FOLDER}
    monkeypatch.delattr("dmal_utils.model.posterior.sample")
    monkeypatch.delattr("dmal_utils.study.checks.classifiers.classifiers")
    second = results()
    pd.testing.assert_frame_equal(second, first, check_exact=True)
    assert second.attrs == first.attrs


def test_python_keeps_nothing_unasked(make, clinic, tmp_path, options):
    clinic.to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "s.toml").write_text('records = "r.csv"')
    assert make(tmp_path / "r.csv")._cache is None
    assert Study.open(tmp_path / "s.toml", records=clinic, **options)._cache is None
    assert Study.open(tmp_path / "s.toml", **options)._cache.folder == tmp_path / FOLDER
    (tmp_path / "s.toml").write_text('records = "r.csv"\ncache = "fits"')
    assert Study.open(tmp_path / "s.toml", **options)._cache.folder == tmp_path / "fits"
    for unusable in (True, None, 1, ""):
        with pytest.raises(InputError, match="`cache` must"):
            make(cache=unusable)
