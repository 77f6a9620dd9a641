"""bcache devices whose cache is missing. One that fails while it is in use shows only in the kernel's log."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.samples.session import Severity
from baytop.engine.samples.stack import UncachedDevices

# At boot, a backing device is often found a moment before its cache.
CACHE_MISSING = Kind("cache_missing", Tier.POOL, shows=Harm.FAILS, needs=("bcache",), raise_after=5.0)
_BY_STATE: dict[str, tuple[Severity, str, str]] = {
    "dirty": (
        "critical",
        "cannot start: its cache is missing, and holds writes that it lacks",
        "Reconnect the cache device, and wipe neither. Forcing it to run loses those writes, "
        "and can ruin its file system.",
    ),
    "clean": (
        "critical",
        "cannot start: its cache is missing",
        "Reconnect the cache device. If that is dead, no writes are lost with it: "
        "write 1 to /sys/class/block/{}/bcache/running to start without it.",
    ),
    "inconsistent": (
        "warning",
        "was forced to run without its cache",
        "If the cache held writes, they are lost: check the file system and compare it with a backup. "
        "Then attach a cache again.",
    ),
}


class CacheMissing(Rule):
    kinds = (CACHE_MISSING,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for device in model.facts.latest(UncachedDevices).devices:
            if device.state in _BY_STATE:
                severity, trouble, advice = _BY_STATE[device.state]
                yield Problem(
                    CACHE_MISSING,
                    Subject("bcache", device.name),
                    severity,
                    f"the bcache device on {device.name} {trouble}",
                    (f"bcache gives the state of {device.name} as {device.state}",),
                    Remedy(advice.format(device.name)),
                )
