"""The output folder: no result of an earlier run stays, and no file of the user's is lost."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from os.path import expanduser
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from dmal_utils.reproduce.plan import Job, ReproduceError

# The checksum of each file that a run wrote. Only a file that still matches is ever deleted.
MANIFEST = ".dmal-files.json"


@contextmanager
def cleared(out: Path, jobs: Sequence[Job], say: Callable[[str], None]) -> Iterator[None]:
    """Clear the names that `jobs` write under, and afterwards note what they wrote."""
    _refuse_to_overwrite(out, jobs)
    if not out.exists():
        out.mkdir(parents=True)
        # The results can hold the user's own rows, and the folder can be in her repository.
        (out / ".gitignore").write_text("*\n")
    manifest = out / MANIFEST
    with _alone_in(out):
        written = json.loads(manifest.read_bytes()) if manifest.exists() else {}
        for name, checksum in _checksums(out, jobs).items():
            if written.pop(name, None) == checksum:
                (out / name).unlink()
        _set_aside(out, _files(out, jobs), say)
        manifest.write_text(json.dumps(written))
        try:
            yield
        finally:
            manifest.write_text(json.dumps(written | _checksums(out, jobs), indent=1))


def _refuse_to_overwrite(out: Path, jobs: Sequence[Job]) -> None:
    files = _files(out, jobs)
    if files and not (out / MANIFEST).exists():
        raise ReproduceError(
            f"{files[0]} was not written by dmal reproduce, which needs that name. "
            "Move it, or choose another --out."
        )
    replaced = {file.resolve() for file in files}
    for job in jobs:
        for name, value in job.overrides.items():
            if isinstance(value, str) and Path(expanduser(value)).resolve() in replaced:
                raise ReproduceError(
                    f"{name} is {value}, which this run would replace. "
                    "Copy it elsewhere, or choose another --out."
                )


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    try:
        lock = FileLock(out / ".dmal.lock").acquire(blocking=False)
    except Timeout:
        raise ReproduceError(f"Another run is writing to {out}. Choose another --out.") from None
    with lock:
        yield


def _set_aside(out: Path, files: list[Path], say: Callable[[str], None]) -> None:
    if files:
        kept = Path(mkdtemp(prefix="kept-", dir=out))
        for file in files:
            file.rename(kept / file.name)
            say(f"{file} is not as the last run left it, so it was moved to {kept}")


def _files(out: Path, jobs: Sequence[Job]) -> list[Path]:
    patterns = ["claims.csv", "report.html"]
    for job in jobs:
        patterns += [job.path.name, f"figures/{job.name}_*", f"results/{job.name}_*"]
    return [file for pattern in patterns for file in sorted(out.glob(pattern)) if file.is_file()]


def _checksums(out: Path, jobs: Sequence[Job]) -> dict[str, str]:
    return {
        file.relative_to(out).as_posix(): sha256(file.read_bytes()).hexdigest()
        for file in _files(out, jobs)
    }
