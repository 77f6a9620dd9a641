"""Whether a rebuild can be left alone: its end, the margin, the disks to keep, their health, and the alert."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.model.pull import judge_pull
from baytop.engine.model.scan_limits.situation import marked_targets
from baytop.engine.samples.hardware import Smart
from baytop.engine.state import State
from baytop.engine.text.scans import describe_finish
from baytop.engine.times import format_moment
from baytop.engine.units import counted, format_duration, listed

Answer = Literal["yes", "risky", "no"]
NextLoss = Literal["survived", "fatal", "unknown", "lost"]
Survivors = Literal["ok", "no_smart", "troubled", "unknown"]
Alert = Literal["on", "configured", "failing", "off", "unknown"]
Wordings = tuple[str, ...]
"""One fact, from its longest wording to its shortest."""
_ANSWER_ORDER: tuple[Answer, ...] = ("no", "risky", "yes")
_DAY_S = 86400
_POOL_STATES = ("pool_degraded", "pool_suspended")
_HEALTH_WORDS = {"hung": "hung", "slow": "slow", "gone": "gone", "failed": "failing"}
_ALERTS: dict[Alert, Wordings] = {
    "on": ("an alert is set up", "alert on"),
    "configured": ("an alert is set up, and is sent while baytop runs", "alert set up", "alert set"),
    "failing": ("the alert command is failing", "alert fails"),
    "off": ("no alert is set up", "alert off"),
    "unknown": ("it is not known whether an alert is set up", "alert unknown"),
}


class Bedtime(NamedTuple):
    pool: PoolState
    scans: list[Progress]
    next_loss: NextLoss
    keep: list[DiskState]
    """The disks that the pool cannot, or may not, do without."""
    targets: list[DiskState]
    troubled: list[DiskState]
    """The members that findings name, apart from those that the pool has given up."""
    survivors: Survivors
    alert: Alert

    @property
    def is_halted(self) -> bool:
        return any(scan.suspended or scan.stalled_for for scan in self.scans)

    @property
    def answer(self) -> Answer:
        exposed = self.next_loss != "survived"
        if self.is_halted or self.next_loss == "lost" or (exposed and self.troubled):
            return "no"
        is_watched = self.alert in ("on", "configured") and self.survivors in ("ok", "no_smart")
        return "yes" if is_watched and not exposed else "risky"


def rebuilding_pools(state: State) -> list[PoolState]:
    return [pool for pool in state.pools.all if _repairs(pool)]


def worst_bedtime(state: State) -> Bedtime | None:
    """Return that of the rebuilding pool that most needs someone awake."""
    found = filter(None, (judge_bedtime(state, pool) for pool in rebuilding_pools(state)))
    return min(found, key=lambda each: (_ANSWER_ORDER.index(each.answer), not each.keep), default=None)


def judge_bedtime(state: State, pool: PoolState) -> Bedtime | None:
    """Gather what the model and the findings say of a pool; None unless it is being rebuilt."""
    if not (scans := _repairs(pool)):
        return None
    tops = [top for top in pool.top_vdevs if top.vdev.role not in ("spare", "cache", "log")]
    leaves = [leaf for top in tops for leaf in top.leaves() if not (leaf.failed or leaf.is_distributed_spare)]
    members = state.disks.all_of(id_ for leaf in leaves for id_ in leaf.disks)
    named = {
        disk_id
        for found in (*state.findings.active, *state.findings.explained)
        if found.severity != "info" and found.kind not in _POOL_STATES
        for disk_id in found.disks
    }
    troubled = [disk for disk in members if disk.id in named or disk.mark or disk.gone_since is not None]
    # A vdev that can lose a disk needs none in particular, unless another is silent.
    at_stake = {
        disk_id
        for top in tops
        if troubled or pool.stopped or not top.margin or top.margin.at_least < 1
        for leaf in top.leaves()
        for disk_id in leaf.disks
    }
    pulls = ((disk, judge_pull(state, disk)) for disk in members if disk.id in at_stake)
    keep = [disk for disk, pull in pulls if pull and pull.verdict != "can_go"]
    filling = marked_targets(pool)
    return Bedtime(
        pool,
        scans,
        _next_loss(pool),
        sorted(keep, key=lambda disk: (disk.id in filling, disk not in troubled)),
        [disk for disk in members if disk.id in filling],
        troubled,
        "troubled" if troubled else _seen(state, pool, members, all(leaf.disks for leaf in leaves)),
        _alert(state),
    )


def describe_bedtime(state: State, bedtime: Bedtime, width: float = math.inf) -> str:
    """Return the line in the longest words that fit. Every fact stays."""
    name = bedtime.pool.name
    several = len(rebuilding_pools(state)) > 1
    opening = [f"Can I go to bed? {bedtime.answer.capitalize()}:", f"Bed? {bedtime.answer.capitalize()}:"]
    facts = [
        list(wordings)
        for wordings in (
            _ending(state, bedtime, f"{name} " if several else ""),
            _loss(bedtime),
            _keeping(bedtime),
            _survivors(bedtime),
            _ALERTS[bedtime.alert],
        )
    ]
    while len(line := f"{opening[0]} {'; '.join(wordings[0] for wordings in facts)}") > width:
        shorter = [wordings for wordings in (opening, *facts) if len(wordings) > 1]
        if not shorter:
            break
        del max(shorter, key=lambda wordings: (len(wordings), len(wordings[0]) - len(wordings[1])))[0]
    return line if len(line) <= width else line.replace(": done ", ": ")


def _repairs(pool: PoolState) -> list[Progress]:
    return [progress for progress in pool.active_scans if progress.scan.kind in ("resilver", "rebuild")]


def _next_loss(pool: PoolState) -> NextLoss:
    margin = pool.margin
    if margin is None or margin.can_lose is None:
        return "unknown"
    return "survived" if margin.at_least > 0 else "fatal" if margin.at_least == 0 else "lost"


def _seen(state: State, pool: PoolState, members: list[DiskState], all_are_known: bool) -> Survivors:
    """Say how far the lack of a finding can be trusted."""
    if pool.outdated or not (members and all_are_known):
        return "unknown"
    for name in ("disk counters", "kernel log"):
        if (source := state.source(name)) and (source.broken or source.state == "stale"):
            return "unknown"
    readings = [state.facts.get(Smart, disk.id) for disk in members]
    return "ok" if all(smart and smart.passed is not None for smart in readings) else "no_smart"


def _alert(state: State) -> Alert:
    source = state.source("alert command")
    if source and source.state != "ok":
        return "failing"
    return state.host.alerts or "unknown"


def _ending(state: State, bedtime: Bedtime, pool: str) -> Wordings:
    if bedtime.is_halted:
        word = "suspended" if bedtime.pool.suspended else "stalled"
        return f"{bedtime.pool.name} is {word}", f"{pool}{word}", word
    if any(scan.scan.state != "running" for scan in bedtime.scans):
        return f"the {bedtime.scans[0].title} of {bedtime.pool.name} is waiting", f"{pool}waiting", "waiting"
    ranges = [(scan.eta_range.high, scan) for scan in bedtime.scans if scan.eta_range]
    if len(ranges) < len(bedtime.scans):
        return (
            f"the end of {bedtime.pool.name}'s {bedtime.scans[0].title} is not known yet",
            f"{pool}end unknown",
            "end unknown",
        )
    seconds, last = max(ranges, key=lambda pair: pair[0])
    finish = describe_finish(last, state.wall)
    latest = math.ceil((state.wall + seconds) / 60) * 60
    by = (
        f"by {format_moment(latest, latest, seconds=False)}"
        if seconds < _DAY_S - 3600
        else f"in {format_duration(seconds)}"
    )
    return f"{bedtime.pool.name} is {finish}", f"{pool}{finish}", f"{pool}done {by}", f"done {by}"


def _loss(bedtime: Bedtime) -> Wordings:
    name = bedtime.pool.name
    if bedtime.next_loss == "survived":
        spare = bedtime.pool.can_lose or 1
        return (
            f"it would survive {counted(spare, 'more loss', 'more losses')}",
            f"can lose {spare} more",
            f"can lose {spare}",
        )
    if bedtime.next_loss == "fatal":
        return f"one more loss can destroy {name}", "1 more loss is fatal", "next loss fatal"
    if bedtime.next_loss == "lost":
        return "it has lost too many disks", "too many lost"
    return f"one more loss may destroy {name}", "next loss may be fatal", "loss may be fatal"


def _keeping(bedtime: Bedtime) -> Wordings:
    disks = bedtime.keep or bedtime.targets
    if not disks:
        return "pull no disk", "pull none"
    return (
        f"do not pull {listed([disk.title for disk in disks], 3)}",
        f"do not pull {listed([disk.name for disk in disks], 3)}",
        f"keep {disks[0].name} in"
        if len(disks) == 1
        else f"pull no {'more' if bedtime.pool.ailing else 'disk'}",
    )


def _survivors(bedtime: Bedtime) -> Wordings:
    if troubled := bedtime.troubled:
        word = _HEALTH_WORDS.get(troubled[0].health, "suspect")
        if len(troubled) == 1:
            return f"{troubled[0].title} is {word}", f"{troubled[0].name} {word}"
        others = counted(len(troubled) - 1, "other")
        return f"{troubled[0].title} is {word}, and {others} in trouble", f"{len(troubled)} in trouble"
    if bedtime.survivors == "unknown":
        return "the survivors cannot all be seen", "survivors unseen", "disks unseen"
    if bedtime.survivors == "no_smart":
        return "the survivors show no fault, but SMART is not read", "survivors ok, no SMART", "disks seem ok"
    return "the survivors show no fault", "survivors ok", "disks ok"
