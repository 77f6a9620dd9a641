"""The one place where external programs are run. Call it from worker threads only."""

import contextlib
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from baytop.collectors.errors import Unavailable

_SBIN = ("/usr/local/sbin", "/usr/sbin", "/sbin")
_UNWANTED_VARIABLES = ("ZFS_COLOR", "ZPOOL_VDEV_NAME_", "ZPOOL_STATUS_", "LANGUAGE")
_ANY_STATUS = tuple(range(-64, 256))
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Output:
    status: int
    """Negative for death by a signal."""
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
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

    def stop(self) -> None:
        """Kills it without waiting: a program stuck in the kernel outlives SIGKILL."""
        if self._running.process.exit_code is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class Programs:
    def __init__(self) -> None:
        self._children: set[Child] = set()
        self._lock = threading.Lock()

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=os.pathsep.join([os.environ.get("PATH", os.defpath), *_SBIN]))

    def run(
        self, program: str, *arguments: str, timeout: float | None = None, env: dict[str, str] | None = None
    ) -> Output:
        """Returns when the program has ended, whatever its status; `timeout` only sends it SIGKILL.

        Raises `Unavailable` if it is not installed.
        """
        import sh

        running = self._start(program, arguments, env, _timeout=timeout)
        child = self._adopt(running, program)
        try:
            with contextlib.suppress(sh.TimeoutException, sh.ErrorReturnCode):
                running.wait()
        finally:
            with self._lock:
                self._children.discard(child)
        process = running.process
        return Output(
            process.exit_code,
            process.stdout.decode(errors="replace"),
            process.stderr.decode(errors="replace"),
        )

    def follow(self, program: str, *arguments: str, on_line: Callable[[str], None]) -> Child:
        """Starts a program and hands each line that it prints, errors too, to `on_line` on another thread.

        On Linux the program dies with the thread that calls this.
        """

        def take(line: str | bytes) -> None:
            on_line((line if isinstance(line, str) else line.decode(errors="replace")).rstrip("\n"))

        running = self._start(
            program, arguments, None, _out=take, _err_to_out=True, _no_out=True, _no_pipe=True
        )
        return self._adopt(running, program)

    def stop_all(self) -> list[Child]:
        with self._lock:
            children = list(self._children)
        for child in children:
            child.stop()
        return children

    def _adopt(self, running: Any, program: str) -> Child:
        child = Child(running, os.path.basename(program))
        with self._lock:
            self._children = {other for other in self._children if other._running.process.exit_code is None}
            self._children.add(child)
        return child

    def _start(
        self, program: str, arguments: tuple[str, ...], env: dict[str, str] | None, **options: Any
    ) -> Any:
        path = self.find(program)
        if path is None:
            raise Unavailable(f"{program} is not installed")
        import sh  # only now: it brings asyncio along, which a machine without these programs never needs

        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED_VARIABLES)
        }
        try:
            command: Any = sh.Command(path)
            return command(
                *arguments,
                _env={**inherited, "LC_ALL": "C", **(env or {})},
                _bg=True,
                _bg_exc=False,
                _ok_code=_ANY_STATUS,
                _tty_out=False,
                _decode_errors="replace",
                _preexec_fn=die_with_parent_hook(),
                **options,
            )
        except (sh.ForkException, sh.CommandNotFound, OSError) as error:
            reason = str(error).strip().splitlines()[-1].strip()
            raise Unavailable(f"{program} could not be started: {reason}") from error


@cache
def die_with_parent_hook() -> Callable[[], object] | None:
    """A function for a new child to call, so that it is killed when the thread that started it ends."""
    if not sys.platform.startswith("linux"):
        return None
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
