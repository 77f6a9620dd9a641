"""Tells when a finding from an earlier run, or from another baytop, has ended, and whether by a cure.

Not seeing it proves nothing until this baytop has read what the other read, for as long as its rule needs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from baytop.engine.findings.analysis.incidents import fading_time
from baytop.engine.findings.catalog import KINDS, kind_named
from baytop.engine.findings.finding import Finding, finding_id
from baytop.engine.findings.kind import Impact, Kind, Tier
from baytop.engine.frozen import frozen
from baytop.engine.model.pools.pool import POOL_SOURCES, PoolState
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.boots import EarlierBoots
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.pools import ThinPools
from baytop.engine.state import State
from baytop.engine.units import listed

_SHORTEST_WARM_UP_S = 1.0
_STALL_WARM_UP_S = 40.0
"""A disk that may be spinning up, and a rebuild, are given 30 s before they are called stuck."""
_SLOWNESS_WARM_UP_S = 120.0
_SLOWNESS_WARM_UP_FRAMES = 60
_FADING_SIGNS = ("errors", "reallocated", "failed_reads")
_AFTER_A_REBOOT_S = 86400.0
_RESET_BY_A_REBOOT = ("vdev_errors", "checksum_spread")


@frozen
class Visibility:
    """What the baytop that saw a finding was able to see."""

    sources: tuple[str, ...] = ()
    smart_disks: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()
    probing: bool = False
    other_ids: tuple[str, ...] = ()
    """The ids of the same finding in a baytop that cannot identify the disk, and so names its pool."""
    pools: tuple[str, ...] = ()
    """Those whose trouble it is."""

    @classmethod
    def of(cls, state: State, settings: Settings, found: Finding) -> Visibility:
        needs, pools = kind_named(found.kind).needs, _pools_of(state, found)
        of_other_pools = set(POOL_SOURCES) - {pool.source_name for pool in pools} if pools else set()
        return cls(
            tuple(name for name in ("disks", *needs) if _answers(state, name) and name not in of_other_pools),
            tuple(disk for disk in found.disks if "smart" in needs and _has_smart(state, disk)),
            tuple(sorted(settings.disks)),
            settings.probe,
            _ids_by_pool(state, found),
            tuple(pool.name for pool in pools),
        )

    def joined(self, later: Visibility) -> Visibility:
        """Add the pools that the trouble has since reached."""
        other_ids, pools = {*self.other_ids, *later.other_ids}, {*self.pools, *later.pools}
        return replace(self, other_ids=tuple(sorted(other_ids)), pools=tuple(sorted(pools)))


class Absences:
    """Times how long each of some findings has been absent while it could have been seen."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._since: dict[str, float] = {}

    def review(
        self, state: State, known: Iterable[tuple[Finding, Visibility]]
    ) -> Iterator[tuple[Finding, bool]]:
        """Yield those that a rule would have found by now, and whether each has also stayed away to its end."""
        before, self._since = self._since, {}
        suspected = {found.id for found in state.findings.suspected}
        for found, viewpoint in known:
            keys = (found.id, *found.explains, *viewpoint.other_ids)
            if any(state.findings.holds(key) or key in suspected for key in keys):
                continue
            if not self.could_see(state, found, viewpoint) or _holds_of_a_disk(state, found):
                continue
            kind = KINDS[found.kind]
            self._since[found.id] = before.get(found.id, state.time)
            beyond_warm_up = state.time - self._since[found.id] - _warm_up(kind, state.host.interval)
            if beyond_warm_up >= 0:
                yield found, beyond_warm_up >= kind.clear_after

    def could_see(
        self, state: State, found: Finding, viewpoint: Visibility, saw_it_end: bool = False
    ) -> bool:
        settings = self._settings
        if found.kind not in KINDS or state.findings.is_undecided(found.id, found.kind):
            return False
        if state.facts.latest(EarlierBoots).are_awaited(state.time) and _fades(KINDS[found.kind], found):
            return False
        # One disk that fails smartctl breaks that source, so each disk is asked for by itself below.
        needed = (name for name in viewpoint.sources if not (name == "smart" and viewpoint.smart_disks))
        if not all(_answers(state, name) or (saw_it_end and _has_no_pool(state, name)) for name in needed):
            return False
        if found.subject_type == "target":
            return any(target.info.name == found.subject for target in state.network.active_targets)
        if found.disks and viewpoint.probing and not settings.probe and _rests_on_probes(found):
            return False
        # Only a baytop that would have watched a disk can tell that it has been taken out.
        is_narrower = settings.disks and viewpoint.selection != tuple(sorted(settings.disks))
        if is_narrower and not (found.disks and all(map(state.disks.get, found.disks))):
            return False
        disks = state.disks.all_of(viewpoint.smart_disks)
        return all(_has_smart(state, disk.id) for disk in disks if disk.gone_since is None)


def caveat_of(state: State, found: Finding, viewpoint: Visibility, saw_it_end: bool) -> str:
    """Say why the end of a finding is not known to be a cure. It is empty if it is one."""
    kind = kind_named(found.kind)
    pools = viewpoint.pools or ((found.subject,) if found.subject_type == "pool" else ())
    if gone := [pool for pool in pools if not _is_there(state, pool)]:
        return f"{listed(gone)} is no longer there"
    if any(map(state.findings.holds, viewpoint.other_ids)) or _holds_of_a_disk(state, found):
        return "the trouble goes on as another finding"
    if state.findings.was_cured(found.id):
        return ""
    # A pool that is whole again has done without the disk.
    is_replaced = viewpoint.other_ids and (kind.layer == Tier.POOL or kind.name == "disk_missing")
    disks = found.disks or ((found.subject,) if kind.name == "disk_missing" else ())
    present = {disk.id for disk in state.facts.latest(Inventory).disks if disk.present}
    if not is_replaced and not present.issuperset(disks):
        return "its disk is no longer there"
    if _fades(kind, found):
        return "there has been no new sign of it"
    if kind.name in _RESET_BY_A_REBOOT and not saw_it_end:
        return "its counts have been reset, as they are by a reboot"
    return ""


def outlasts_a_reboot(state: State, found: Finding) -> float:
    """Return the seconds after a boot for which the absence of a finding from before it proves no cure."""
    kind = kind_named(found.kind)
    if "shown_for" in kind.limits:
        return fading_time(state, kind)
    is_reset = _fades(kind, found) or kind.name in _RESET_BY_A_REBOOT or kind.impact == Impact.STOPPED
    return _AFTER_A_REBOOT_S if is_reset else 0.0


def _fades(kind: Kind, found: Finding) -> bool:
    """Say whether it rests on things that happened, and so ends when they are old or their log is lost."""
    if kind.name == "disk_health":
        return any(figure.name in _FADING_SIGNS for figure in found.measurements)
    return "shown_for" in kind.limits or kind.age == "ago" or kind.found_within > 0 or kind.name == "bad_bay"


def _holds_of_a_disk(state: State, found: Finding) -> bool:
    """Say whether what was found of a pool, or of a member whose disk was not known, now holds of one of its disks."""
    pool = state.pools.get(found.subject.partition("/")[0])
    return pool is not None and any(state.findings.holds(finding_id(found.kind, disk)) for disk in pool.disks)


def _pools_of(state: State, found: Finding) -> tuple[PoolState, ...]:
    keys = (key.partition(":") for key in (found.id, *found.explains))
    subjects = {subject for kind, _, subject in keys if kind_named(kind).layer == Tier.POOL}
    names = {subject.partition("/")[0] for subject in subjects}
    return tuple(pool for pool in state.pools.all if pool.name in names or subjects.intersection(pool.disks))


def _ids_by_pool(state: State, found: Finding) -> tuple[str, ...]:
    ids = set()
    for kind, _, subject in (key.partition(":") for key in (found.id, *found.explains)):
        if kind_named(kind).layer == Tier.POOL and (disk := state.disks.get(subject)):
            pools = [disk.pool, *(pool.name for pool in state.pools.all if disk.id in pool.disks)]
            ids |= {finding_id(kind, pool) for pool in pools if pool}
    return tuple(sorted(ids))


def _answers(state: State, name: str) -> bool:
    source = state.source(name)
    return source is not None and source.state == "ok"


def _has_no_pool(state: State, name: str) -> bool:
    """Say whether a source of pools has nothing left to read, since its last one has gone."""
    source = state.source(name) if name in POOL_SOURCES else None
    return source is not None and source.state == "unavailable" and not (source.broken or source.needs_root)


def _is_there(state: State, subject: str) -> bool:
    """Say whether a pool still exists. The subject may be a part of one, such as `tank/special`."""
    thin = [pool.name for pool in state.facts.latest(ThinPools).pools]
    return subject in thin or any(f"{subject}/".startswith(f"{pool.name}/") for pool in state.pools.all)


def _has_smart(state: State, disk_id: str) -> bool:
    smart = state.facts.get(Smart, disk_id)
    return smart is not None and not smart.problem


def _rests_on_probes(found: Finding) -> bool:
    is_timed = KINDS[found.kind].impact in (Impact.SLOW, Impact.STOPPED)
    return is_timed or any(figure.name == "failed_probes" for figure in found.measurements)


def _warm_up(kind: Kind, interval: float) -> float:
    """Return the seconds that a fresh start may need to find trouble that was there all along."""
    by_impact = {
        Impact.SLOW: max(_SLOWNESS_WARM_UP_S, _SLOWNESS_WARM_UP_FRAMES * interval),
        Impact.STOPPED: _STALL_WARM_UP_S,
    }
    return kind.raise_after + max(kind.found_within, by_impact.get(kind.impact, _SHORTEST_WARM_UP_S))
