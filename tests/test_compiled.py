"""Real numba in fresh processes, on a package whose function calls one in another file."""

import os
import subprocess
import sys

import pytest

HEADER = "from dmal_utils.compiled import compiled\n"
CALLER = HEADER + "from tiny.callee import value\n@compiled()\ndef twice(): return 2 * value()\n"
SCRIPT = "from tiny.caller import twice; print(twice(), sum(twice.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "caller.py").write_text(CALLER)
    set_value(tmp_path / "tiny", 1)
    return tmp_path / "tiny"


def set_value(package, value):
    """As an upgrade can: the file has the same size as before, and a date long past."""
    (package / "callee.py").write_text(HEADER + f"@compiled()\ndef value(): return {value}\n")
    os.utime(package / "callee.py", (1, 1))


def block(folder):
    """A file in a folder's place stops root from writing too, which permissions would not."""
    folder.touch()


def run(package, **variables):
    """What the function returns, and whether its code came from the cache."""
    home = package.parent / "home"
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT],
        cwd=package.parent,
        env=os.environ | places | variables,
    )
    return tuple(map(int, printed.split()))


@pytest.mark.parametrize("place", ["tiny", "chosen", "home"])
def test_code_is_reused_until_a_file_that_it_draws_on_changes(package, place):
    cache = package.parent / place
    variables = {"NUMBA_CACHE_DIR": str(cache)} if place == "chosen" else {}
    if place == "home":
        block(package / "__pycache__")
    assert run(package, **variables) == (2, False)
    assert run(package, **variables) == (2, True)
    set_value(package, 4)
    assert run(package, **variables) == (8, False)
    assert len(list(cache.rglob("caller.*.nbi"))) == 1


def test_it_runs_with_nowhere_to_write(package):
    block(package / "__pycache__")
    block(package.parent / "home")
    assert run(package) == (2, False)
