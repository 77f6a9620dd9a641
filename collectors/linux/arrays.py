"""Puts an md or LVM array into the shape of a pool."""

from collections.abc import Iterator

from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import Pool, Pools, PoolSpace, Scan, ScanKind, Scans, Vdev

Arrays = tuple[list[Pool], list[Scan], list[PoolSpace]]
SCAN_KINDS: dict[str, ScanKind] = {
    "recovery": "rebuild",
    "recover": "rebuild",
    "resync": "resilver",
    "check": "scrub",
    "repair": "scrub",
    "reshape": "expand",
}


def samples_of(arrays: Arrays, family: str, now: float) -> Iterator[Sample]:
    pools, scans, spaces = arrays
    yield from spaces
    yield Pools(family, tuple(pools))
    yield Scans(family, tuple(scans), now if scans else 0.0)


def _tolerance(level: str, slots: int) -> int:
    if level in ("raid1", "mirror", "multipath"):
        return slots - 1
    # RAID 10 may survive more, but only if the right disks fail.
    return 2 if level.startswith("raid6") else 1 if level.startswith(("raid4", "raid5", "raid10")) else 0


def build_pool(
    name: str,
    level: str,
    slots: int,
    whole: list[str],
    rebuilding: list[str],
    failed: list[str],
    spares: list[str],
    stopped: str = "",
) -> Pool:
    """`stopped` is the state of an array that is not running."""
    members = [Vdev(member, "ONLINE") for member in whole]
    lost = [Vdev(member, "FAULTED") for member in failed]
    for slot in range(len(whole), slots):
        old = lost.pop(0) if lost else Vdev("missing", "REMOVED")
        if slot - len(whole) < len(rebuilding):
            new = Vdev(rebuilding[slot - len(whole)], "ONLINE", resilvering=True)
            members.append(Vdev(f"replacing-{slot}", "DEGRADED", children=(old, new)))
        else:
            members.append(old)
    # What is left holds no slot: a copy that is being made of a sound member, or a member already replaced.
    beside = [
        Vdev(member, "INUSE", "spare", resilvering=True)
        for member in rebuilding[max(0, slots - len(whole)) :]
    ]
    beside += [Vdev(member.name, "FAULTED", "spare") for member in lost]
    beside += [Vdev(member, "AVAIL", "spare") for member in spares]
    missing, tolerance = slots - len(whole), _tolerance(level, slots)
    if level.startswith("raid10") and missing <= slots // 2:
        tolerance = max(tolerance, missing)  # it still runs, so the right ones failed
    state = stopped or ("FAULTED" if missing > tolerance else "DEGRADED" if missing > 0 else "ONLINE")
    array = [Vdev(level, state, tolerance=tolerance, children=tuple(members))] if members else []
    return Pool(name, state, "md", Vdev(name, state, children=(*array, *beside)))
