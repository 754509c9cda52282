"""Sampling the package's Stan programs with PyStan, quietly and from anywhere.

PyStan starts its own event loop, which fails in a notebook's kernel, prints its progress, and
leaves files in the working and temporary folders. So it runs in a process of its own.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dmal_utils.inference.convergence import effective_size, r_hat
from dmal_utils.processes import kill_tree
from dmal_utils.questions import Array

PROGRAMS = Path(__file__).parent / "programs"


@dataclass(frozen=True)
class StanFit:
    """`chains[name]` is (chains, draws, ...), and `fit[name]` is the same with chains joined."""

    chains: dict[str, Array]
    divergences: int

    def __getitem__(self, name: str) -> Array:
        return np.concatenate(self.chains[name])

    def diagnostics(self, *names: str) -> dict[str, float]:
        """The worst R-hat and effective sample size of the named variables, or of all."""
        each = [np.atleast_3d(self.chains[name]) for name in names or self.chains]
        draws = np.concatenate([one.reshape(*one.shape[:2], -1) for one in each], axis=2)
        return {
            "r_hat": float(r_hat(draws).max()),
            "effective_size": float(effective_size(draws).min()),
            "divergences": self.divergences,
        }


def available() -> bool:
    """Whether PyStan is installed. It has wheels for Linux on x86-64 and Apple silicon."""
    return find_spec("httpstan") is not None and find_spec("stan") is not None


def sample(
    program: str,
    data: Mapping[str, Any],
    *,
    seed: int,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 1000,
    **options: Any,
) -> StanFit:
    """`draws` per chain from `programs/<program>.stan`, which is compiled on first use.

    `options` go to PyStan's `sample`, for example `delta=0.95`.
    """
    if not available():
        raise RuntimeError("PyStan is not installed. It needs Linux on x86-64, or Apple silicon.")
    code = (PROGRAMS / f"{program}.stan").read_text(encoding="utf-8")
    options |= {"num_chains": chains, "num_samples": draws, "num_warmup": warmup}
    reply = _ask_worker((code, dict(data), int(seed), options))
    if isinstance(reply, str):
        raise RuntimeError(f"Stan could not sample {program}.stan: {reply}")
    divergences = int(reply.pop("divergent__").sum())
    return StanFit(reply, divergences)


def _ask_worker(request: tuple[Any, ...]) -> Any:
    worker = _worker()
    assert worker.stdin and worker.stdout
    try:
        pickle.dump(request, worker.stdin)
        worker.stdin.flush()
        return pickle.load(worker.stdout)
    except BaseException as error:
        # A reply that came late would be taken for the next request's.
        kill_tree(worker.pid)
        _worker.cache_clear()
        if isinstance(error, EOFError | BrokenPipeError):
            raise RuntimeError("Stan's process ended without a reply.") from error
        raise


@cache
def _worker() -> subprocess.Popen[bytes]:
    scratch = TemporaryDirectory(prefix="dmal")
    worker = subprocess.Popen(
        # -P keeps this folder off the path, so that no file in it can hide a library.
        [sys.executable, "-P", Path(__file__).with_name("worker.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=scratch.name,
        env=os.environ | {"TMPDIR": scratch.name},
    )

    @atexit.register
    def close() -> None:
        with suppress(BrokenPipeError), worker:  # Closes its input, which ends it, and waits.
            pass
        scratch.cleanup()

    return worker
