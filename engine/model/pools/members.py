"""A pool's vdev tree, with the disk behind each member and the redundancy that is left."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from baytop.engine.samples.pools import Vdev

WORKING = ("ONLINE", "DEGRADED")
"""A DEGRADED disk has had many errors, and is still in use."""
_PAIR = re.compile(r"(spare|replacing)-\d+")
_DISTRIBUTED_SPARE = re.compile(r"draid\d-\d+-\d+")


@dataclass(eq=False)
class Member:
    vdev: Vdev
    children: list[Member]
    disks: tuple[str, ...] = ()
    has_all_data: bool = True
    """It holds all of its data, and can be read."""
    can_lose: int | None = None
    """For a top-level vdev: how many more members may fail. Negative if too many have."""

    @property
    def name(self) -> str:
        return self.vdev.name

    @property
    def is_pair(self) -> bool:
        """A member together with the one that is taking its place."""
        return bool(self.children and _PAIR.fullmatch(self.name))

    @property
    def is_distributed_spare(self) -> bool:
        return bool(_DISTRIBUTED_SPARE.fullmatch(self.name))

    @property
    def failed(self) -> bool:
        return not self.children and self.vdev.state not in (*WORKING, "AVAIL", "INUSE")

    @property
    def tolerance(self) -> int:
        if self.vdev.tolerance is not None:
            return self.vdev.tolerance
        if self.children and (parity := re.match(r"(?:raidz|draid)(\d?)", self.name)):
            return int(parity[1] or 1)
        return len(self.children) - 1 if self.name.startswith("mirror") and self.children else 0

    @property
    def slots(self) -> list[Member]:
        """The members that a top-level vdev's redundancy is counted in."""
        return self.children if self.children and not self.is_pair else [self]

    def walk(self) -> Iterator[Member]:
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list[Member]:
        return [member for member in self.walk() if not member.children]


def build_top(vdev: Vdev, resolve: Callable[[Vdev], tuple[str, ...]], repairing: bool) -> Member:
    """`repairing` says that a resilver of the pool, or a rebuild of this vdev, is under way."""
    top = _build(vdev, resolve)
    leaves = top.leaves()
    pairs = [member for member in top.walk() if member.is_pair]
    # "(resilvering)" only means that a disk got repair writes, so it is believed only of a likely target.
    flagged = [leaf for leaf in leaves if leaf.vdev.resilvering or leaf.vdev.deferred]
    newcomers = [leaf for pair in pairs for child in pair.children[1:] for leaf in child.leaves()]
    filling = [leaf for leaf in newcomers if leaf in flagged]
    if not filling and repairing:
        few_enough = len(flagged) <= max(1, top.tolerance) < len(leaves)
        filling = newcomers or (flagged if few_enough else [])
    _judge(top, filling + [leaf for leaf in leaves if leaf.vdev.deferred])  # those surely lack data
    if vdev.role not in ("spare", "cache"):
        top.can_lose = top.tolerance - sum(not slot.has_all_data for slot in top.slots)
    return top


def _build(vdev: Vdev, resolve: Callable[[Vdev], tuple[str, ...]]) -> Member:
    return Member(
        vdev, [_build(child, resolve) for child in vdev.children], () if vdev.children else resolve(vdev)
    )


def _judge(member: Member, filling: list[Member]) -> None:
    for child in member.children:
        _judge(child, filling)
    if member.children:
        member.has_all_data = any(child.has_all_data for child in member.children)
    else:
        member.has_all_data = member.vdev.state in WORKING and member not in filling
