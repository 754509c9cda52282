"""The output folder: no result of an earlier run stays, and no file of the user's is lost.

A run writes its files as drafts in a hidden folder, and copies them out. So it knows which are its
own, whatever the user saves or edits beside them in the meantime.
"""

import json
import shutil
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
DRAFTS = ".dmal-drafts"


class OutputFolder:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.path, self.drafts, self._say = path, path / DRAFTS, say
        self._manifest = path / MANIFEST
        self._written = json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}
        self._published: set[Path] = set()

    def publish(self, prefix: str = "") -> None:
        """Copy out the drafts whose names start with `prefix`, each only once."""
        drafts = {file for file in self.drafts.rglob(f"{prefix}*") if file.is_file()}
        for draft in sorted(drafts - self._published):
            name = draft.relative_to(self.drafts)
            file = self.path / name
            if file.exists():
                self.vacate([file])
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(draft, file)
            self._written[name.as_posix()] = _checksum(draft)
            self._published.add(draft)
        self._save_manifest()

    def vacate(self, files: list[Path]) -> None:
        """Delete the files that are as a run wrote them, and set the others aside."""
        kept = None
        for file in files:
            name = file.relative_to(self.path)
            if self._written.pop(name.as_posix(), None) == _checksum(file):
                file.unlink()
                continue
            kept = kept or Path(mkdtemp(prefix="kept-", dir=self.path))
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            file.rename(kept / name)
            self._say(f"{file} is not as a run wrote it, so it was moved to {kept / name}")
        self._save_manifest()

    def _save_manifest(self) -> None:
        self._manifest.write_text(json.dumps(self._written, indent=1))


@contextmanager
def cleared(out: Path, jobs: Sequence[Job], say: Callable[[str], None]) -> Iterator[OutputFolder]:
    """Clear the names that `jobs` write under, and afterwards publish what is left in draft."""
    _refuse_to_overwrite(out, jobs)
    if not out.exists():
        out.mkdir(parents=True)
        # The results can hold the user's own rows, and the folder can be in a repository.
        (out / ".gitignore").write_text("*\n")
    with _alone_in(out):
        folder = OutputFolder(out, say)
        folder.vacate(_files(out, jobs))
        shutil.rmtree(folder.drafts, ignore_errors=True)  # A run that was killed leaves its own.
        folder.drafts.mkdir()
        try:
            yield folder
        finally:
            folder.publish()
            shutil.rmtree(folder.drafts)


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


def _files(out: Path, jobs: Sequence[Job]) -> list[Path]:
    patterns = ["claims.csv", "report.html"]
    for job in jobs:
        patterns += [job.path.name, f"figures/{job.name}_*", f"results/{job.name}_*"]
    return [file for pattern in patterns for file in sorted(out.glob(pattern)) if file.is_file()]


def _checksum(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()
