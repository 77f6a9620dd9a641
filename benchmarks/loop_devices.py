"""Loop devices to measure on, and fio to keep them busy. Both need root."""

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOOP_CTL_REMOVE = 0x4C81
_LONGEST_LOAD = 3600  # so that fio ends by itself if its parent is killed


@contextmanager
def loop_devices(count: int, size_bytes: int) -> Iterator[list[str]]:
    """The paths of new loop devices on sparse files, which are detached and removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="baytop-loop-") as folder, ExitStack() as attached:
        paths = []
        for number in range(count):
            backing = Path(folder, f"disk{number}")
            with backing.open("wb") as file:
                file.truncate(size_bytes)
            paths.append(attached.enter_context(loop_device_on(backing)))
        yield paths


@contextmanager
def loop_device_on(backing: Path, *options: str) -> Iterator[str]:
    """The path of a new loop device on a file, which is detached and removed afterwards."""
    existing = set(os.listdir("/sys/block"))
    path = _losetup("--find", "--show", *options, str(backing))
    with ExitStack() as attached:
        if Path(path).name not in existing:
            attached.callback(_remove_node, path)
        attached.callback(_losetup, "--detach", path)
        yield path


@contextmanager
def fio_load(
    paths: Sequence[str], *fio_options: str, threads: bool = True
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs one fio job on each path until the block ends. Without `--rw=...` it reads."""
    command = ["fio", *["--thread"] * threads, "--direct=1", "--time_based", f"--runtime={_LONGEST_LOAD}"]
    command += ["--allow_file_create=0", *fio_options]
    for path in paths:
        command += [f"--name={Path(path).name}", f"--filename={path}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as fio:
        try:
            yield fio
            if fio.poll():
                raise RuntimeError(f"fio failed with status {fio.returncode}, so there was no load")
        finally:
            fio.terminate()  # its forked jobs would outlive a kill


def _remove_node(path: str) -> None:
    """A detached device stays in /proc/diskstats, where it would add to the next run's costs."""
    with suppress(OSError), open("/dev/loop-control", "rb") as control:
        fcntl.ioctl(control, _LOOP_CTL_REMOVE, int(path.removeprefix("/dev/loop")))


def _losetup(*arguments: str) -> str:
    result = subprocess.run(["losetup", *arguments], capture_output=True, text=True)
    if result.returncode:
        raise OSError(result.stderr.strip())
    return result.stdout.strip()
