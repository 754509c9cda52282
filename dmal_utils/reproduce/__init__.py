"""`dmal reproduce`: plan the notebooks' parameters, execute them, and report on their claims."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dmal_utils.reproduce.execute import check_scheduler, execute
from dmal_utils.reproduce.folder import cleared
from dmal_utils.reproduce.plan import Job
from dmal_utils.reproduce.report import write_report


def reproduce(
    jobs: Sequence[Job],
    out: Path,
    *,
    scheduler: str | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Execute `jobs` into `out`. The report is written only if every one of them succeeds."""
    if scheduler:
        check_scheduler(scheduler, say)
    with cleared(out, jobs, say):
        seconds = execute(jobs, out, scheduler=scheduler, say=say)
        claims = write_report(jobs, seconds, out)
    verdicts = ", ".join(f"{count} {holds}" for holds, count in claims.holds.value_counts().items())
    say(f"Claims that hold: {verdicts or 'none were tested'}. Open {out / 'report.html'}")
