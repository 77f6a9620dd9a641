"""`--detach`: goes on in the background, and reports success only once the work is under way."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from baytop.cli.arguments import Options
from baytop.cli.errors import Failure, UsageError
from baytop.cli.own_command import own_command
from baytop.cli.streams import tell
from baytop.stream.format.chunks import StreamError

Started = Callable[[str, list[str]], None]
"""The work calls it once it is under way, with what it is doing and its warnings."""

_SYSTEMD_FOLDER = "/run/systemd/system"
_SUDO_LIBRARY_VARIABLE = "SUDO_INTERCEPT_FD"
_WHY_NOT = (
    "this sudo watches every program that is started (log_subcmds or intercept in sudoers), "
    "so none could be started after sudo has ended"
)
_INSTEAD = "start tmux or screen without sudo, and run the command there without --detach"


class Child(NamedTuple):
    pid: int
    doing: str


def detach(work: Callable[[Started], object]) -> Child:
    """Does the work in a child with no terminal, and returns only in the parent. Raises what made its start fail."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        os.close(reading)
        sys.exit(_work_as_child(work, writing))
    os.close(writing)
    with open(reading) as pipe:
        answer = pipe.readline()
    if not answer:
        raise Failure("the background process ended before it had begun to work")
    status, message, warnings = json.loads(answer)
    if status:
        raise (UsageError if status == UsageError.status else Failure)(message)
    for line in warnings:
        tell(line)
    return Child(pid, message)


def _work_as_child(work: Callable[[Started], object], parent: int) -> int:
    def answer(status: int, message: str, warnings: list[str]) -> None:
        with contextlib.suppress(OSError):  # the parent reads only the first
            os.write(parent, f"{json.dumps([status, message, warnings])}\n".encode())

    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    try:
        work(lambda doing, warnings: answer(0, doing, warnings))
    except Exception as error:
        is_explained = isinstance(error, (Failure, StreamError))
        cause = str(error) if is_explained else f"the background process failed: {error!r}"
        answer(error.status if isinstance(error, Failure) else 1, cause, [])
        return 1
    return 0


def must_leave_sudo() -> bool:
    """Says whether a child would stop working when sudo ends. Raises `Failure` if there is no way around that."""
    if not _is_watched_by_sudo():
        return False
    if os.geteuid() or not (os.path.isdir(_SYSTEMD_FOLDER) and shutil.which("systemd-run")):
        raise Failure(
            f"cannot detach: {_WHY_NOT}, and handing the work over needs root and systemd; {_INSTEAD}"
        )
    return True


def _is_watched_by_sudo() -> bool:
    """sudo preloads a library, or traces under a seccomp filter, which fails each exec once the tracer is gone."""
    if _SUDO_LIBRARY_VARIABLE in os.environ:
        return True
    try:
        status = dict(re.findall(r"^(\w+):\s*(\S*)", Path("/proc/self/status").read_text(), re.MULTILINE))
    except OSError:
        return False
    if status.get("TracerPid", "0") == "0" or status.get("Seccomp") != "2":
        return False
    try:
        return Path("/proc", status["TracerPid"], "comm").read_text().startswith("sudo")
    except OSError:  # /proc hides other users' processes
        return "SUDO_USER" in os.environ


def run_outside_sudo(options: Options, confirmed: bool = False) -> int:
    """Has systemd run the same command, and passes on its output and its exit status.

    `confirmed` says that its warnings have been shown and agreed to.
    """
    words = list(options.arguments)
    if confirmed:
        words.insert(words.index("--") if "--" in words else len(words), "--yes")
    # Beside systemd's own folder, since this session may have a /tmp that systemd does not see.
    with tempfile.TemporaryDirectory(prefix="baytop-", dir=Path(_SYSTEMD_FOLDER).parents[1]) as name:
        script, output, errors, ending = (Path(name, file) for file in ("start", "out", "err", "status"))
        script.write_bytes(os.fsencode(_script(words, output, errors, ending)))
        result = subprocess.run(
            [
                *("systemd-run", "--quiet", "--collect", f"--unit=baytop-{options.command}-{os.getpid()}"),
                *(
                    f"--property={text}"
                    for text in ("Type=forking", "KillMode=mixed", "TimeoutStartSec=infinity")
                ),
                *("/bin/sh", script),
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding=sys.stderr.encoding,
            errors="replace",
        )
        if not ending.exists():
            cause = result.stderr.strip().partition("\n")[0] or f"exit status {result.returncode}"
            raise Failure(f"cannot detach: {_WHY_NOT}, and systemd-run failed ({cause}); {_INSTEAD}")
        status, said = int(ending.read_text()), errors.read_text(errors="replace").splitlines()
        if confirmed:
            said = said[-1:] if status else []
        for line in said:
            tell(line)
        print(output.read_text(errors="replace"), end="")
    return status


def _script(words: list[str], output: Path, errors: Path, ending: Path) -> str:
    """The environment goes in here, because any user can read a unit's properties."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and "sudo_intercept" not in f"{name}={value}".lower()
    }
    umask = os.umask(0)
    os.umask(umask)
    out, err, end = (shlex.quote(str(path)) for path in (output, errors, ending))
    lines = [f"command export {name}={shlex.quote(value)}" for name, value in variables.items()]
    command = f"cd {shlex.quote(os.getcwd())} && {shlex.join([*own_command()[0], *words])}"
    return "\n".join([*lines, f"umask {umask:03o}", f"{{ {command}; }} >{out} 2>{err}", f"echo $? >{end}\n"])
