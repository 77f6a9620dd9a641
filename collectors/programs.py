"""The one place where external programs are run. Call it from worker threads only."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from baytop.collectors.errors import Unavailable

_SBIN = ("/usr/local/sbin", "/usr/sbin", "/sbin")
_UNWANTED_VARIABLES = ("ZFS_COLOR", "ZPOOL_VDEV_NAME_", "ZPOOL_STATUS_", "LANGUAGE", "PYTHONPATH")
_ANY_STATUS = tuple(range(-64, 256))
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Output:
    status: int
    """Negative for death by a signal."""
    stdout: str
    stderr: str

    @property
    def stderr_tail(self) -> str:
        """The first thing that a failed program said."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return lines[0][:200] if lines else f"exit status {self.status}"


class Child:
    """A running program."""

    def __init__(self, running: Any, name: str) -> None:
        self._running = running
        self.name = name
        self.pid: int = running.pid

    @property
    def alive(self) -> bool:
        return bool(self._running.process.is_alive()[0])

    def wait(self) -> int:
        """Returns its status, once all of its output has been handed over."""
        import sh

        with contextlib.suppress(sh.TimeoutException, sh.ErrorReturnCode):
            self._running.wait()
        return int(self._running.process.exit_code)

    def stop(self) -> None:
        """Kills it without waiting: a program stuck in the kernel outlives SIGKILL."""
        if self._running.process.exit_code is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class Programs:
    def __init__(self) -> None:
        self._children: set[Child] = set()
        self._helpers: list[tuple[str, subprocess.Popen[bytes]]] = []
        self._stopped = False
        self._lock = threading.Lock()

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=os.pathsep.join([os.environ.get("PATH", os.defpath), *_SBIN]))

    def require(self, program: str) -> str:
        path = self.find(program)
        if path is None:
            raise Unavailable(f"{program} is not installed")
        return path

    def run(
        self, program: str, *arguments: str, timeout: float | None = None, env: dict[str, str] | None = None
    ) -> Output:
        """Returns when the program has ended, whatever its status; `timeout` only sends it SIGKILL.

        Raises `Unavailable` if it is not installed.
        """
        # Not through sh, which copies this whole process for each call: that is felt on a weak CPU.
        try:
            process = subprocess.Popen(
                [self._path_of(program), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=_environment() | (env or {}),
            )
        except OSError as error:
            raise Unavailable(f"{program} could not be started: {error.strerror}") from error
        self.adopt_helper(os.path.basename(program), process)
        with process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                stdout, stderr = b"", f"no answer after {timeout:g} s".encode()
        return Output(process.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace"))

    def follow(self, program: str, *arguments: str, on_line: Callable[[str], None]) -> Child:
        """Starts a program and hands each line that it prints, errors too, to `on_line` on another thread.

        On Linux the program dies with the thread that calls this.
        """

        def take(line: str | bytes) -> None:
            on_line((line if isinstance(line, str) else line.decode(errors="replace")).rstrip("\n"))

        path = self._path_of(program)
        import sh  # only now: it brings asyncio along, which a machine without these programs never needs

        try:
            command: Any = sh.Command(path)
            running = command(
                *arguments,
                _env=_environment(),
                _bg=True,
                _bg_exc=False,
                _ok_code=_ANY_STATUS,
                _tty_out=False,
                _decode_errors="replace",
                _preexec_fn=die_with_parent_hook(),
                _out=take,
                _err_to_out=True,
                _no_out=True,
                _no_pipe=True,
            )
        except (sh.ForkException, sh.CommandNotFound, OSError) as error:
            reason = str(error).strip().splitlines()[-1].strip()
            raise Unavailable(f"{program} could not be started: {reason}") from error
        child = Child(running, os.path.basename(program))
        with self._lock:
            self._children = {child, *(other for other in self._children if other.alive)}
        return child

    def adopt_helper(self, name: str, process: subprocess.Popen[bytes]) -> None:
        """Have a process killed at exit with the rest."""
        with self._lock:
            self._helpers = [helper for helper in self._helpers if helper[1].poll() is None]
            self._helpers.append((name, process))
            if self._stopped:
                process.kill()

    def helper_name(self, pid: int) -> str:
        return next((name for name, process in self._helpers if process.pid == pid), "")

    def stop_all(self) -> None:
        with self._lock:
            self._stopped = True
            for child in self._children:
                child.stop()
            for _, process in self._helpers:
                process.kill()

    def survivors(self, wait: float) -> list[tuple[str, int]]:
        """The names and ids of those that have outlived `stop_all` by that many seconds."""
        deadline = time.monotonic() + wait
        while True:
            with self._lock:
                alive = [(child.name, child.pid) for child in self._children if child.alive]
                alive += [(name, process.pid) for name, process in self._helpers if process.poll() is None]
            if not alive or time.monotonic() > deadline:
                return alive
            time.sleep(0.01)

    def _path_of(self, program: str) -> str:
        if self._stopped:
            raise Unavailable("baytop is ending")
        return self.require(program)


def _environment() -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED_VARIABLES)
    }
    return inherited | {"LC_ALL": "C"}


@cache
def die_with_parent_hook() -> Callable[[], object] | None:
    """A function for a new child to call, so that it is killed when the thread that started it ends."""
    if not sys.platform.startswith("linux"):
        return None
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
