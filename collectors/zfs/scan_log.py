"""A scan's passes, from ZFS's debug log: the only place that tells the size of the blocks that it reads."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable

from baytop.collectors.errors import NeedsRoot, Unavailable
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import Scans
from baytop.engine.samples.scan_work import ScanPass, ScanPasses

_LOG = "/proc/spl/kstat/zfs/dbgmsg"
_TAIL_CHARACTERS = 200_000
_MOST_PASSES = 12
_SHORTEST_PERIOD_S = 3.0
_LONGEST_PERIOD_S = 30.0
_MOST_CPU_SHARE = 0.002
_MOST_EAGER_READS = 10
"""Until the size of the blocks is known, that matters more than the cost."""
# As dsl_scan_sync() writes them, from OpenZFS 0.8 on.
_PASS = re.compile(
    r"^(?P<ended>[0-9]{1,12}) [^\n]{0,80}dsl_scan_sync\(\): scan (?P<verb>visited|issued) "
    r"(?P<blocks>[0-9]{1,18}) blocks(?: (?:of|for) (?P<pool>[^\n(]{1,255}?))?(?: \([0-9]+ segs\))? "
    r"in (?P<ms>[0-9]{1,12})ms \((?:avg_block_size = (?P<size>[0-9]{1,12}))?",
)


def parse_passes(log: str) -> tuple[ScanPass, ...]:
    """Return the latest passes in the text of the log."""
    lines = (line for line in log[-_TAIL_CHARACTERS:].splitlines() if "dsl_scan_sync" in line)
    matches = list(filter(None, map(_PASS.match, lines)))
    return tuple(
        ScanPass(
            int(line["ended"]),
            "metadata" if line["verb"] == "visited" else "data",
            int(line["ms"]),
            int(line["blocks"]),
            line["pool"],
            int(line["size"]) if line["size"] else None,
        )
        for line in matches[-_MOST_PASSES:]
    )


class ScanLog(Source):
    """Reads the log only during a scan. It cannot be followed, so a long one is read less often."""

    name = "scan log"
    period = _SHORTEST_PERIOD_S
    _eager_reads = _MOST_EAGER_READS

    def read(self) -> Iterable[Sample]:
        listed = self.machine.latest_facts.get(Scans, "zfs") or Scans("zfs")
        scans = [
            scan for scan in listed.scans if scan.state == "running" and scan.kind in ("scrub", "resilver")
        ]
        self.period = _SHORTEST_PERIOD_S
        if not scans:
            self._eager_reads = _MOST_EAGER_READS
            return ()
        began = time.thread_time()
        passes = parse_passes(self._text())
        started = max(scan.started or 0.0 for scan in scans)
        has_size = any(done.mean_block_bytes and done.ended >= started for done in passes)
        self._eager_reads -= 1
        if has_size or self._eager_reads < 0:
            affordable_s = (time.thread_time() - began) / _MOST_CPU_SHARE
            self.period = min(_LONGEST_PERIOD_S, max(_SHORTEST_PERIOD_S, affordable_s))
        return (ScanPasses(passes),)

    def _text(self) -> str:
        try:
            return self.machine.read(_LOG)
        except PermissionError:
            raise NeedsRoot("run with sudo to see the size of a scan's blocks", retry_after=60.0) from None
        except OSError as error:
            raise Unavailable(f"{_LOG}: {error.strerror}") from None
