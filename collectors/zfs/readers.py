"""The three ways to read the pools. Each raises `ReaderFailed` when it does not work here."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pkgutil import get_data

from baytop.collectors.errors import Broken, NeedsRoot, Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.programs.loose_json import dig, load_object
from baytop.collectors.programs.running import Output
from baytop.collectors.zfs.libzfs_config import parse_configs
from baytop.collectors.zfs.status_json import needs_guids, parse_json
from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.pools import Pool, Scan

Reading = tuple[list[Pool], list[Scan]]
_SYSTEM_PYTHONS = ("/usr/bin/python3", "/usr/local/bin/python3")
_POLLS_PER_CHILD = 500  # py-libzfs leaks
# What libzfs_error_init says on Linux and on FreeBSD, and what FreeBSD's own ZFS said before 13.
_NO_ZFS = re.compile(
    r"ZFS modules (are not |cannot be auto-)loaded|/dev/zfs and |there is no /dev/zfs"
    r"|[Ff]ailed to (load \w+ module|initialize (the libzfs|ZFS) library)"
)
_DENIED = re.compile(r"[Pp]ermission denied|must be run as root")
_POOLS_TO_IMPORT = "/etc/zfs/zpool.cache"


class ReaderFailed(Exception):
    """This way of reading does not work here."""


class Zpool:
    """Runs zpool, and learns which subcommands lack `-p`."""

    def __init__(self, machine: Machine) -> None:
        self._programs = machine.programs
        self._inexact: set[str] = set()

    def run(self, *arguments: str) -> Output:
        return self._programs.run("zpool", *arguments)

    def exact(self, subcommand: str, *arguments: str) -> Output:
        if subcommand not in self._inexact:
            output = self.run(subcommand, "-p", *arguments)
            if output.status != 2:
                return output
            self._inexact.add(subcommand)
        return self.run(subcommand, *arguments)


class TextReader:
    name = "text"

    def __init__(self, zpool: Zpool) -> None:
        self._zpool = zpool

    def read(self) -> Reading:
        output = self._zpool.exact("status")
        pools, scans = parse_status(output.stdout)
        if output.status < 0 or (output.status and pools):
            how = f"signal {-output.status}" if output.status < 0 else f"exit status {output.status}"
            said = output.stderr_tail if output.stderr.strip() or not pools else "its list is cut short"
            raise ReaderFailed(f"zpool status said: {said} ({how})")
        if not pools and "no pools" not in output.stdout + output.stderr:
            raise ReaderFailed(f"zpool status said: {output.stderr_tail}")
        return pools, scans


class JsonReader:
    name = "json"

    def __init__(self, zpool: Zpool) -> None:
        self._zpool = zpool

    def read(self) -> Reading:
        output = self._zpool.run("status", "-j", "--json-int")
        status = load_object(output.stdout)
        if output.status or status is None or dig(status, dict, "pools") is None:
            said = f"zpool status -j said: {output.stderr_tail}"
            raise ReaderFailed("this zpool has no JSON output" if output.status == 2 else said)
        now = time.time()
        by_guid = self._zpool.run("status", "-j", "--json-int", "-g").stdout if needs_guids(status) else ""
        return parse_json(status, load_object(by_guid), now)


class LibzfsReader:
    """It tries the system's Python too, so an isolated install sees a py-libzfs that it cannot import."""

    name = "libzfs"

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._child: subprocess.Popen[bytes] | None = None
        self._python = ""
        self._polls = 0

    def read(self) -> Reading:
        if not self._machine.path("/dev/zfs").exists():
            raise ReaderFailed("there is no /dev/zfs")
        for python in [self._python] if self._python else dict.fromkeys((sys.executable, *_SYSTEM_PYTHONS)):
            with contextlib.suppress(OSError, ValueError):
                configs = self._ask(python)
                self._python = python
                return parse_configs(configs, time.time())
            self._end_child()
        raise ReaderFailed("py-libzfs cannot be imported, or failed")

    def _ask(self, python: str) -> list[object]:
        self._polls += 1
        if self._polls % _POLLS_PER_CHILD == 0:
            self._end_child()
        if self._child is None:
            source = (get_data("baytop.collectors.zfs", "libzfs_child.py") or b"").decode()
            self._child = subprocess.Popen(
                [python, "-c", f"# baytop's py-libzfs reader\n{source}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={
                    name: value
                    for name, value in os.environ.items()
                    if name != "PYTHONPATH" or python == sys.executable
                },
            )
            self._machine.programs.adopt_helper("the py-libzfs reader", self._child)
        assert self._child.stdin and self._child.stdout
        os.write(self._child.stdin.fileno(), b"\n")
        configs = json.loads(self._child.stdout.readline())
        if not isinstance(configs, list):
            raise ValueError("not a list of pools")
        return configs

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            child.communicate()


class Readers:
    """Tries them best first. One that has failed is given another chance now and then."""

    _RETRY_AFTER_S = 600.0

    def __init__(self, machine: Machine, zpool: Zpool) -> None:
        every = (LibzfsReader(machine), JsonReader(zpool), TextReader(zpool))
        self._readers = [reader for reader in every if machine.settings.pool_reader in ("auto", reader.name)]
        self._machine = machine
        self._failed_at: dict[str, float] = {}
        self.in_use: str | None = None

    def read(self) -> Reading:
        now, last_failure = time.monotonic(), ReaderFailed()
        for reader in self._readers:
            rested = now - self._failed_at.get(reader.name, float("-inf")) > self._RETRY_AFTER_S
            if rested or reader is self._readers[-1]:
                try:
                    reading = reader.read()
                except ReaderFailed as failure:
                    self._failed_at[reader.name], last_failure = now, failure
                else:
                    self.in_use = reader.name
                    return reading
        if self.in_use:
            raise Broken(str(last_failure), retry_after=5.0)
        self._failed_at.clear()  # it is not yet known which of them can work here
        raise self._lack(str(last_failure))

    def _lack(self, said: str) -> Unavailable:
        """Tell a machine that has the tools and no use for them from one whose pools cannot be read."""
        if _DENIED.search(said):
            return NeedsRoot(said, retry_after=30.0)
        if not _NO_ZFS.search(said):
            return Broken(said, retry_after=5.0)
        with contextlib.suppress(OSError):
            if self._machine.path(_POOLS_TO_IMPORT).stat().st_size:
                return Broken(f"{_POOLS_TO_IMPORT} lists pools, but {said}", retry_after=30.0)
        return Unavailable(said, retry_after=30.0)
