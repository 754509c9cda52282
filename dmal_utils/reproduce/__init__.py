"""`dmal reproduce`: plan the notebooks' parameters, execute them, and report on their claims."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dmal_utils.reproduce.execute import check_scheduler, execute
from dmal_utils.reproduce.folder import cleared
from dmal_utils.reproduce.plan import Job
from dmal_utils.reproduce.report import tally, write_report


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
    with cleared(out, jobs, say) as folder:
        seconds = execute(jobs, folder, scheduler=scheduler, say=say)
        claims = write_report(jobs, seconds, folder.drafts)
    if len(claims):
        caveat = "" if jobs[0].size == "full" else f" (a {jobs[0].size} run, so not the real test)"
        say(f"Claims{caveat}: {tally(claims)}.")
    say(f"Open {out / 'report.html'}")
