"""Puts an array of md, LVM, Unraid or GEOM into the shape of a pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
EMPTY_SLOT = Vdev("missing", "REMOVED")
_IN_USE = ("ONLINE", "DEGRADED")


def samples_of(arrays: Arrays, family: str, now: float) -> Iterator[Sample]:
    pools, scans, spaces = arrays
    yield from spaces
    yield Pools(family, tuple(pools))
    yield Scans(family, tuple(scans), now if scans else 0.0)


def being_rebuilt(slot: int, old: Vdev, new: Vdev) -> Vdev:
    """Return a slot whose member is still getting its data."""
    return Vdev(f"replacing-{slot}", "DEGRADED", children=(old, replace(new, resilvering=True)))


def near_copy_sets(slots: int, copies: int) -> tuple[tuple[int, ...], ...]:
    """RAID 10's near layout writes each chunk to the next few slots, and wraps round."""
    starts = {chunk * copies % slots for chunk in range(slots)}
    return tuple(tuple((start + copy) % slots for copy in range(copies)) for start in sorted(starts))


def _tolerance(level: str, slots: int, copies: int) -> int:
    if level in ("raid1", "mirror", "multipath"):
        return slots - 1
    if level.startswith("raid10"):
        return copies - 1
    return 2 if level.startswith("raid6") else 1 if level.startswith(("raid4", "raid5")) else 0


def build_pool(
    name: str,
    level: str,
    slots: Sequence[Vdev],
    beside: Sequence[Vdev] = (),
    stopped_as: str | None = None,
    copies: int = 2,
    copy_sets: tuple[tuple[int, ...], ...] = (),
    tolerance: int | None = None,
) -> Pool:
    """Describe an array as a pool.

    `beside` are the members that hold no slot. `copies` and `copy_sets` are for RAID 10, and
    `tolerance` is for a level that md does not have.
    """
    lost = {number for number, slot in enumerate(slots) if slot.children or slot.state not in _IN_USE}
    tolerance = _tolerance(level, len(slots), copies) if tolerance is None else tolerance
    if copy_sets:
        broken = any(lost.issuperset(copy_set) for copy_set in copy_sets)
    else:
        if level.startswith("raid10") and (len(slots) - len(lost)) * copies >= len(slots):
            tolerance = max(tolerance, len(lost))  # md refuses to fail the last copy of anything
        broken = len(lost) > tolerance
    is_whole = all(slot.state == "ONLINE" for slot in slots)
    state = stopped_as or ("FAULTED" if broken else "ONLINE" if is_whole else "DEGRADED")
    array = Vdev(level, state, tolerance=tolerance, children=tuple(slots), copy_sets=copy_sets)
    return Pool(name, state, "md", Vdev(name, state, children=(*([array] if slots else []), *beside)))
