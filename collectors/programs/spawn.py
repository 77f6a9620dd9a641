"""Starts baytop's own helper processes."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from typing import IO

GC_THRESHOLD = 20_000
"""baytop makes few cycles, so it need not search for them as often as the default has it."""
_RUN_MODULE = "import sys; sys.path[:] = sys.argv[2:]; __import__(sys.argv[1], fromlist=['main']).main()"


def start_module(
    module: str, *, own_session: bool = False, stderr: int | IO[bytes] = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Run a module's `main`. The child talks over its own pipes only, so one that is stuck in the kernel holds no terminal.

    It gets this process's import path and no other, which works from a checkout, a wheel or a zip file.
    """
    path = [os.path.abspath(entry) for entry in sys.path if entry]
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _RUN_MODULE, module, *path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        # With glibc's default, every thread gets a heap of its own.
        env={**os.environ, "MALLOC_ARENA_MAX": "1"},
        start_new_session=own_session,
    )


def start_sampler() -> subprocess.Popen[bytes]:
    """Start a sampler. It loads, and then waits to be greeted. If its input closes instead, it ends."""
    return start_module("baytop.stream.sampler.main", own_session=True, stderr=subprocess.PIPE)


def describe_survivor(name: str, pid: int) -> str:
    """Word a process that has been killed and is still there. On a busy machine it may only await its turn."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        # Its first thread may have ended while another is stuck.
        threads = [thread.id for thread in process.threads()] if psutil.LINUX else [pid]
        if any(psutil.Process(thread).status() == psutil.STATUS_DISK_SLEEP for thread in threads):
            return f"{name} (pid {pid}) is stuck in the kernel, and will end when its device answers"
    return f"{name} (pid {pid}) has been killed, and has not ended yet"
