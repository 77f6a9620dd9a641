"""Kills a program together with all that it has started, even if baytop itself is killed first."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading

# Each line lists the groups that exist. The input ends when this process does, however that comes about.
_GUARD = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done'


class ProcessGroups:
    """The groups that running programs lead, each known by its leader's process id."""

    def __init__(self) -> None:
        self._leaders: set[int] = set()
        self._guard: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, leader: int) -> None:
        with self._lock:
            self._leaders.add(leader)
            self._tell_guard()

    def release(self, leader: int) -> None:
        """Lets what is left of a group live on."""
        with self._lock:
            self._leaders.discard(leader)
            self._tell_guard()

    def kill(self, leader: int) -> None:
        """Kills a group, once, without waiting: a program stuck in the kernel outlives SIGKILL."""
        with self._lock:
            if leader in self._leaders:
                self._leaders.remove(leader)
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(leader, signal.SIGKILL)
                self._tell_guard()

    def _tell_guard(self) -> None:
        # Reading the disks matters more than the guard, so it may fail, and is started again next time.
        with contextlib.suppress(OSError):
            if self._guard is None or self._guard.poll() is not None:
                self._guard = _start_guard()
            assert self._guard.stdin
            self._guard.stdin.write(" ".join(map(str, self._leaders)).encode() + b"\n")


def _start_guard() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "baytop-guard"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={},
        start_new_session=True,
    )


GROUPS = ProcessGroups()
