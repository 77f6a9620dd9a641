"""Lays slow and hung disks at the door of the fewest causes: a shared part, SMR, or each disk."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from baytop.engine.findings.evidence import (
    Writers,
    describe_part,
    how_slow,
    identities,
    ids,
    slow_evidence,
    titles,
    volumes,
)
from baytop.engine.findings.finding import Detector, Finding
from baytop.engine.findings.pool_advice import pull_advice
from baytop.engine.model.disk import HUNG_AFTER, IDLE_STATUSES, DiskState
from baytop.engine.model.slowness import Slowness
from baytop.engine.model.smr import smr_evidence
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Hop
from baytop.engine.samples.system import Processes
from baytop.engine.units import counted, format_duration, format_ms, listed

if TYPE_CHECKING:
    from baytop.engine.state import State

_SURELY_HUNG = 4.0
_HUNG_THOUGH_SLOW = 15.0
_SPIN_UP = 30.0
_WAIT_FOR_SIBLINGS = 22.0
_MOST = 0.75


class SlowDisks(Detector):
    every = 1

    def __init__(self, slowness: Slowness) -> None:
        self._slowness = slowness
        self._writers = Writers()
        self._idle_at: dict[str, float] = {}
        self._blamed: set[str] = set()

    def observe(self, state: "State", frame: Frame) -> None:
        self._writers.observe(state)

    def detect(self, state: "State") -> Iterable[Finding]:
        verdicts, silent = self._slowness.verdicts, []
        for disk in state.disks:
            if disk.silent_for:
                silent.append(disk)
            elif disk.probe_mode in IDLE_STATUSES:
                self._idle_at[disk.id] = state.time
        if not silent and not verdicts:
            self._blamed.clear()
            return
        hung = [disk for disk in silent if disk.silent_for >= self._patience(state, disk)]
        stopped = set(hung)
        slow = [disk for disk in state.disks if disk.id in verdicts and disk not in stopped]
        shingled = [disk for disk in slow if verdicts[disk.id].under_writes and smr_evidence(state, disk)]
        yield from self._smr(state, shingled)
        troubled = dict.fromkeys(hung + slow)
        for disk in shingled:
            del troubled[disk]
        suspects = self._slowness.suspects | {disk.id for disk in silent}
        for hop, members in _shared_parts(state, self._slowness.measured | suspects):
            affected, explained = [disk for disk in members if disk in troubled], []
            needed = len(members) * (0.5 if hop.name in self._blamed else _MOST)
            if len(affected) >= max(2, needed):
                self._blamed.add(hop.name)
                yield self._shared_path(state, hop, affected, len(members))
                explained = affected
            elif sum(disk.id in suspects for disk in members) >= needed:
                explained = [it for it in affected if self._age(state, it) <= _WAIT_FOR_SIBLINGS]
            for disk in explained:
                del troubled[disk]
        hung = [disk for disk in troubled if disk in stopped]
        if len(hung) > 1 and len(silent) >= _MOST * len(self._slowness.measured | suspects):
            yield self._hung(state, hung, "all")
        else:
            yield from (self._hung(state, [disk], disk.id) for disk in hung)
        shown = {found.subject for found in state.findings.active if found.kind == "slow_disk"}
        for disk in (disk for disk in troubled if disk not in stopped):
            if disk.id in shown or verdicts[disk.id].is_fresh(state):
                yield self._slow(state, disk)

    def _patience(self, state: "State", disk: DiskState) -> float:
        if state.time - disk.silent_for - self._idle_at.get(disk.id, float("-inf")) < 3 * state.host.interval:
            return _SPIN_UP
        if disk.id in self._slowness.verdicts:
            return _HUNG_THOUGH_SLOW
        return _SURELY_HUNG if disk.io_totals.completions else HUNG_AFTER

    def _age(self, state: "State", disk: DiskState) -> float:
        verdict = self._slowness.verdicts.get(disk.id)
        return state.time - verdict.since if verdict else disk.silent_for * 3

    def _start(self, state: "State", disks: list[DiskState]) -> float:
        verdicts = self._slowness.verdicts
        return min(verdicts[it.id].since if it.id in verdicts else state.time - it.silent_for for it in disks)

    def _slow(self, state: "State", disk: DiskState) -> Finding:
        verdict = self._slowness.verdicts[disk.id]
        like_smr = verdict.only_under_writes and disk.info.rotating
        evidence = [slow_evidence(disk, verdict), *identities([disk]), *volumes([disk])]
        if like_smr:
            evidence += ["it answers normally while nothing is written", *self._writers.evidence()]
        advice = "Check its SMART data and cable, then compare it with `baytop stress survey`"
        advice += f"; {pull}." if (pull := pull_advice(state, disk)) else "."
        how = "slow only under writes, which is consistent with SMR" if like_smr else "slow"
        summary = f"{disk.title} is {how}: {how_slow(verdict)}"
        return Finding(
            "slow_disk", disk.id, "warning", summary, tuple(evidence), advice, (disk.id,), verdict.since
        )

    def _hung(self, state: "State", disks: list[DiskState], subject: str) -> Finding:
        evidence = [
            f"{disk.name}: {counted(disk.in_flight, 'request') if disk.in_flight else 'a probe'} waiting, "
            f"and none completed for {format_duration(disk.silent_for)}"
            for disk in disks[:6]
        ]
        stuck = [it for it in (state.facts.get(Processes) or Processes()).processes if it.stuck]
        if stuck:
            evidence.append(f"stuck waiting on I/O: {listed([f'{it.name} (pid {it.pid})' for it in stuck])}")
        advice = "Look for resets in the events (6), then check power and cables"
        advice += f"; {pull}." if len(disks) == 1 and (pull := pull_advice(state, disks[0])) else "."
        summary = f"{titles(disks)} {'has' if len(disks) == 1 else 'have'} stopped answering"
        evidence += [*identities(disks), *volumes(disks)]
        if len(disks) == 1 and state.pools.all and not disks[0].pool:
            evidence.append("it is in no pool")
        return Finding(
            "hung_disk",
            subject,
            "critical",
            summary,
            tuple(evidence),
            advice,
            ids(disks),
            self._start(state, disks),
        )

    def _smr(self, state: "State", shingled: list[DiskState]) -> Iterator[Finding]:
        groups: dict[str, list[DiskState]] = {}
        for disk in shingled:
            groups.setdefault(disk.pool or disk.info.model, []).append(disk)
        for subject, disks in groups.items():
            verdicts = [self._slowness.verdicts[disk.id] for disk in disks]
            pool = state.pools.get(disks[0].pool)
            rebuilding = [it.title for it in pool.active_scans if it.scan.kind != "scrub"] if pool else []
            stall = "is an SMR disk that stalls" if len(disks) == 1 else "are SMR disks that stall"
            yield Finding(
                "smr",
                subject,
                "warning",
                f"{titles(disks)} {stall} under writes{''.join(f', holding back the {it}' for it in rebuilding[:1])}: "
                + how_slow(max(verdicts, key=lambda verdict: verdict.latency_ms), len(disks)),
                (
                    *map(slow_evidence, disks[:6], verdicts),
                    *dict.fromkeys(smr_evidence(state, disk) for disk in disks),
                    *self._writers.evidence(),
                    *volumes(disks),
                    *identities(disks),
                ),
                "Nothing is broken: shingled disks stall once their cache is full. Move the writes to other disks, "
                "or replace these with conventional (CMR) ones.",
                ids(disks),
                self._start(state, disks),
            )

    def _shared_path(self, state: "State", hop: Hop, affected: list[DiskState], total: int) -> Finding:
        verdicts = [verdict for disk in affected if (verdict := self._slowness.verdicts.get(disk.id))]
        hung = sum(disk.status == "hung" for disk in affected) > len(affected) / 2 or not verdicts
        others = len(self._slowness.measured - self._slowness.suspects - set(ids(affected)))
        how = (
            "have stopped answering"
            if hung
            else f"are slow ({format_ms(max(it.latency_ms for it in verdicts))})"
        )
        count = f"all {total}" if len(affected) == total else f"{len(affected)} of the {total}"
        return Finding(
            "shared_path",
            hop.name,
            "critical" if hung else "warning",
            f"{hop.role} {hop.name} is the likely fault: {count} disks behind it {how}",
            (
                f"affected: {listed([disk.title for disk in affected], 12)}",
                f"{counted(others, 'disk')} elsewhere answer normally",
                describe_part(state, hop.name if hop.role == "controller" else affected[0].controller),
            ),
            f"Check the {hop.role}'s cable, power and cooling before you replace any disk.",
            ids(affected),
            self._start(state, affected),
        )


def _shared_parts(state: "State", measured: set[str]) -> list[tuple[Hop, list[DiskState]]]:
    """Parts with enough disks behind them, and others beside them, to be told apart. The widest come first."""
    behind: dict[Hop, list[DiskState]] = {}
    for disk in state.disks:
        if disk.id in measured:
            for hop in dict.fromkeys(
                hop for path in disk.info.paths for hop in path.hops if hop.role != "port"
            ):
                behind.setdefault(hop, []).append(disk)
    parts = [
        (hop, disks)
        for hop, disks in behind.items()
        if (2 if hop.role == "hub" else 3) <= len(disks) < len(measured)
    ]
    return sorted(parts, key=lambda part: (-len(part[1]), part[0].role == "controller"))
