"""Ending a process together with all that it started."""

from contextlib import suppress

import psutil


def kill_tree(pid: int) -> None:
    """Kernels start sessions of their own, so a signal to the process group would miss them."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.suspend()  # So that it starts nothing new while its children are ended.
        for child in process.children():
            kill_tree(child.pid)
        process.kill()
