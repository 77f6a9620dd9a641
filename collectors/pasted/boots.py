"""The kernel's lines of one boot in a paste, in bounded memory however long the log."""

from __future__ import annotations

import re
from collections import deque

from baytop.collectors.kernel_lines.bursts import Named, fold
from baytop.collectors.kernel_lines.log_text import Logged, begins_boot
from baytop.collectors.kernel_lines.reader import LineReader
from baytop.collectors.kernel_lines.table import Line
from baytop.collectors.kernel_lines.tables import FREEBSD, LINUX
from baytop.collectors.linux.boot_log import BootLog
from baytop.collectors.pasted.blocks import Location
from baytop.collectors.pasted.logged_disks import LoggedDisks
from baytop.engine.samples.kernel import KernelLine

BARE_MESSAGE = re.compile(
    r" ?(?:ata\d+[.:]|(?:sd|scsi) ?(?:host)?\d+[: ]|usb \d+-\d|nvme ?(?:nvme)?\d\w*: |mmc(?:blk)?\d\w*: |md[/:]|md\d+: "
    r"|(?:blk_update_request|print_req_error|end_request|device-mapper|bcache|mce|megasas|Solaris|GEOM\w*|BUG|PANIC|RIP): "
    r"|(?:I/O|critical \w+|device offline) error, dev |Buffer I/O error on |EXT[234]-fs |XFS \(|BTRFS[ :]|F2FS-fs |JBD2: "
    r"|mpt\w+: |[\w-]+ [0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|INFO: (?:task|rcu)|EDAC |WARNING: (?:Pool|CPU)"
    r"|VERIFY\w*\(|PANIC at |zio pool=|Linux version \d|Call Trace:|res \w\w/\w\w:|---<<BOOT"
    r"|\((?:(?:a|n)?da|pass)\d+:|(?:a|n)?da\d+(?::| at )|[a-z_]+\d+(?:\.\d+)?: |MCA: "
    r"| *\?? ?[\w.]+\+0x[0-9a-f]+/0x)"
)
"""Tells a kernel's message with no time in front of it from prose."""
_OF_FREEBSD = re.compile(
    r"\(\w+\d:[\w-]+:\d|(?:a|n)?da\d+(?::| at )|(?:ahcich|mp[rs]|mfi|[xeou]hci|umass)\d+: |GEOM|FreeBSD \d|---<<BOOT"
    r"|Solaris: |MCA: |[a-z_]+\d+: <|usbus\d|ugen\d|xhci_interrupt"
    r"|nvme\d+: (?:Resetting controller|Aborting command|Missing interrupt|<)"
)
_BATCH = 5000
_STILL_OPEN = 100
"""A later message may yet change one of the last lines."""
_MOST_OF_A_CATEGORY = 600
_MOST_DISKS_AT_ONCE = 100
_TICK_S = 0.00001
_START = 1e6


_READERS = (LineReader(LINUX), LineReader(FREEBSD))


def is_known_message(text: str) -> bool:
    return any(reader.knows(text) for reader in _READERS)


class PastedBoot:
    """Its clock goes by the gaps between the lines, whichever stamps they have."""

    def __init__(self, first: Location) -> None:
        self.first = self.last = first
        self.disks = LoggedDisks()
        self.time = _START
        self.wall: float | None = None
        """At `time`."""
        self.is_freebsd = self.is_dated = False
        self.count = 0
        self.host = ""
        self.has_faults = False
        self._linux, self._freebsd = BootLog(), LineReader(FREEBSD)
        self._since_boot: float | None = None
        self._pending: list[tuple[Line, Named, Location]] = []
        self._kept: dict[str, deque[tuple[KernelLine, Location]]] = {}

    def has_ended_before(self, logged: Logged) -> bool:
        """Excerpts may come in any order, so only a clock that starts anew tells of a boot."""
        restarts = logged.since_boot is not None and logged.since_boot < 1 and (self._since_boot or 0) > 10
        is_renamed = bool(logged.host and self.host) and logged.host != self.host
        return restarts or is_renamed or (self.count > 3 and begins_boot(logged.text))

    def take(self, logged: Logged, where: Location) -> None:
        self._advance(logged)
        self.last, self.count, text = where, self.count + 1, logged.text
        self.host = logged.host or self.host
        self.is_freebsd = self.is_freebsd or _OF_FREEBSD.match(text) is not None
        if self.is_freebsd:
            line = self._freebsd.take(self.time, text)
        else:
            line = self._linux.take(self.time, logged.since_boot, text, logged.likely_level)
        self.disks.learn(self.time, text, line)
        if line:
            self.has_faults |= line.severity != "info"
            named = self._linux.names.named_by(line.part, self._linux.reader.position)
            self._pending.append((line, tuple((name, self.disks.key_of(name)) for name, _ in named), where))
            if len(self._pending) >= _BATCH:
                self._fold(_BATCH - _STILL_OPEN)

    def _advance(self, logged: Logged) -> None:
        gap = 0.0
        if logged.since_boot is not None and self._since_boot is not None:
            gap = logged.since_boot - self._since_boot
        elif logged.wall is not None and self.wall is not None:
            gap = logged.wall - self.wall
        self.time += max(_TICK_S, gap)
        self._since_boot, self.wall = logged.since_boot, self.wall if logged.wall is None else logged.wall
        self.is_dated |= logged.since_boot is not None or logged.wall is not None

    def _fold(self, count: int) -> None:
        batch, self._pending = self._pending[:count], self._pending[count:]
        places = {line.time: where for line, _, where in batch}
        for line in fold(((line, named) for line, named, _ in batch), _MOST_DISKS_AT_ONCE, self.is_dated)[0]:
            self._kept.setdefault(line.category, deque(maxlen=_MOST_OF_A_CATEGORY)).append(
                (line, places[line.time])
            )

    def lines(self) -> list[tuple[KernelLine, Location]]:
        """Return the lines, oldest first, each with its place in the input. Their `disks` are keys, not yet ids."""
        self._fold(len(self._pending))
        return sorted((each for kept in self._kept.values() for each in kept), key=lambda each: each[0].time)
