"""The process behind `dmal_utils.stan`: answers pickled requests until its input is closed."""

import os
import pickle
import shutil
import signal
import sys
import tempfile
from contextlib import redirect_stderr, suppress
from io import StringIO
from typing import Any


def _sample(code: str, data: dict[str, Any], seed: int, options: dict[str, Any]) -> dict[str, Any]:
    import stan
    from filelock import FileLock
    from httpstan.cache import model_directory
    from httpstan.models import calculate_model_name

    folder = model_directory(calculate_model_name(code))
    # Two processes must not compile one program at once, or delete each other's fits.
    with FileLock(folder.with_suffix(".lock")):
        try:
            model = stan.build(code, data, random_seed=seed)
            fit = model.sample(**options)
        finally:
            shutil.rmtree(folder / "fits", ignore_errors=True)  # Each seeded fit would stay.
    # PyStan puts draws last, with the chains interleaved.
    shapes = dict(zip(model.param_names, model.dims, strict=True)) | {"divergent__": ()}
    last = fit["divergent__"].size // fit.num_chains, fit.num_chains
    return {
        name: fit[name].reshape(*shape, *last).transpose(-1, -2, *range(len(shape)))
        for name, shape in shapes.items()
    }


def _name_temporary_files_briefly() -> None:
    """httpstan names its sockets by `mkstemp`, and a socket's path holds only about 100 bytes.

    This process works in its temporary folder, so a relative path is short wherever that is.
    """
    mkstemp, tempfile.tempdir = tempfile.mkstemp, os.getcwd()

    def relative(*arguments: Any, **options: Any) -> tuple[int, Any]:
        descriptor, path = mkstemp(*arguments, **options)
        return descriptor, os.path.relpath(path)

    tempfile.mkstemp = relative


def _serve() -> None:
    _name_temporary_files_briefly()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller decides what an interrupt ends.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # If a chain kept the pipe open, the caller would not see this process die.
    os.register_at_fork(after_in_child=replies.close)
    with suppress(EOFError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            reply: dict[str, Any] | str
            try:
                with redirect_stderr(StringIO()) as messages:
                    reply = _sample(*request)
            except Exception as error:
                reply = f"{error}\n{messages.getvalue()[-1000:]}"
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
