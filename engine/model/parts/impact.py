"""How far up the map the trouble of some parts reaches."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.model.parts.part import Part, above
from baytop.engine.model.pools.members import PERHAPS_WHOLE

_USES = ("vm", "container", "export", "file system", "dataset", "zvol", "swap")
_NOT_NEEDED = ("spare", "cache", "log")


def delayed_by(parts: Iterable[Part]) -> list[Part]:
    """Return all that waits when these parts do. Redundancy does not help, since a write goes to every copy."""
    return above(parts, lambda part: part.vdev is None or part.vdev.vdev.role != "spare")


def failing_with(parts: list[Part]) -> list[Part]:
    """Return all whose requests fail when those of these parts do, and the vdevs and arrays that absorb that."""
    failing = set(parts)
    while True:  # an array that fails may be a member of another
        reached = above(parts, lambda part: part in failing or not _is_redundant(part))
        failing.update(part for part in reached if not _is_redundant(part))
        overwhelmed = [part for part in reached if part not in failing and not _survives(part, failing)]
        if not overwhelmed:
            return reached
        failing.update(overwhelmed)


def _is_redundant(part: Part) -> bool:
    return part.vdev is not None or bool(part.layer and part.layer.redundant)


def _survives(part: Part, failing: set[Part]) -> bool:
    if part.vdev is None or part.pool is None:
        return not failing.issuperset(part.rests_on)
    lost = [place.leaf for member in part.rests_on if member in failing for place in member.places]
    is_needed = part.vdev.vdev.role not in _NOT_NEEDED
    return not (is_needed and (part.pool.stopped or part.vdev.redundancy(PERHAPS_WHOLE, without=lost) < 0))


def at_risk(parts: list[Part]) -> list[str]:
    """Name what people use that rests on these parts: guests first, and of a pool's many datasets only the pool."""
    reached = [part for part in delayed_by(parts) if not part.gone or part.type in _USES]
    pools = {part.name for part in reached if part.type == "pool"}
    named = [
        part
        for part in reached
        if part.type == "pool"
        or (
            part.type in _USES
            and not (part.type in ("dataset", "zvol") and part.name.partition("/")[0] in pools)
        )
        or (part.layer and not part.carries and part.type not in ("partition", "multipath"))
    ]
    named.sort(key=lambda part: part.type not in ("vm", "container"))
    return list(dict.fromkeys(part.name for part in named if part not in parts))
